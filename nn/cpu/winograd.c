/* Where a map's tiles lie, and whether they pay. */
#include "nn/cpu/winograd.h"

#include "nn/cpu/choices.h"

enum {
    FEWEST_BYTES = 64, /* in a pixel. Below this, the transforms cost more than is saved */
    FEWEST_TILES = 32  /* below this, reading the larger weights costs more than is saved */
};

const cpu_winograd_scheme *cpu_winograd_scheme_for(const cpu_setup *setup)
{
    return setup->graph->target.precision == NN_F32 ? &cpu_winograd_f32 : &cpu_winograd_bf16;
}

int cpu_winograd_tiles(const cpu_winograd_scheme *scheme, int rows, nn_shape map)
{
    return rows * cpu_divide_up(map.h, scheme->tile) * cpu_divide_up(map.w, scheme->tile);
}

static void point_at_square(const cpu_tiling *g, char *sample, int top, int left, char **pixels)
{
    const size_t height = g->t->shape.h, width = g->t->shape.w, size = g->pixel_size, side = g->side;
    char *outside = g->outside;
    for (size_t i = 0, y = top; i < side; i++, y++) /* a negative place wraps round to a large one */
        for (size_t j = 0, x = left; j < side; j++, x++)
            *pixels++ = y < height && x < width ? sample + (y * width + x) * size : outside;
}

void cpu_tiling_init(cpu_tiling *tiling, const cpu_winograd_scheme *scheme, const cpu_tensor *t, int side,
                     char *outside)
{
    static float zeros[CPU_WINOGRAD_MOST_CHANNELS];
    *tiling = (cpu_tiling){.t = t,
                           .tile = scheme->tile,
                           .side = side,
                           .across = cpu_divide_up(t->shape.w, scheme->tile),
                           .down = cpu_divide_up(t->shape.h, scheme->tile),
                           .pixel_size = t->shape.c * nn_type_size(t->type)};
    tiling->outside = outside ? outside : (char *)zeros;
    point_at_square(tiling, t->data, 0, 0, tiling->corner);
}

cpu_scattered cpu_tiling_find(const cpu_tiling *tiling, int index, char **room)
{
    const nn_shape s = tiling->t->shape;
    int line = index / tiling->across, side = tiling->side, margin = (side - tiling->tile) / 2;
    int top = line % tiling->down * tiling->tile - margin,
        left = index % tiling->across * tiling->tile - margin;
    size_t sample = (size_t)(line / tiling->down) * s.h * s.w * tiling->pixel_size;
    if (top >= 0 && left >= 0 && top + side <= s.h && left + side <= s.w)
        return (cpu_scattered){tiling->corner, sample + (top * s.w + left) * tiling->pixel_size};
    point_at_square(tiling, (char *)tiling->t->data + sample, top, left, room);
    return (cpu_scattered){room, 0};
}

static bool suits(const cpu_setup *setup, nn_tensor t)
{
    const cpu_winograd_scheme *scheme = cpu_winograd_scheme_for(setup);
    nn_shape shape = nn_shape_of(setup->graph, t);
    int64_t tiles = cpu_winograd_tiles(scheme, setup->rows, shape);
    int64_t direct = (int64_t)CPU_WINOGRAD_TAPS * setup->rows * shape.h * shape.w;
    return nn_info(setup->graph, t)->type == scheme->type && shape.c % CPU_LANES == 0 &&
           shape.c >= FEWEST_BYTES / (int)nn_type_size(scheme->type) &&
           shape.c <= CPU_WINOGRAD_MOST_CHANNELS && tiles >= FEWEST_TILES &&
           3 * tiles * scheme->points <= 2 * direct;
}

const cpu_kernel *cpu_winograd_for(const cpu_setup *setup)
{
    const nn_op *op = setup->op;
    bool of_weights = op->kind == NN_OP_CONV_WEIGHT_GRAD;
    nn_tensor from = op->in[0], to = of_weights ? op->in[1] : op->out[0];
    nn_shape in = nn_shape_of(setup->graph, from), out = nn_shape_of(setup->graph, to);
    nn_window w = op->window;
    bool same_3x3 = w.height == 3 && w.width == 3 && w.stride == 1 && w.top == 1 && w.left == 1 &&
                    in.h == out.h && in.w == out.w;
    if (!same_3x3 || !suits(setup, from) || !suits(setup, to))
        return NULL;
    if (!of_weights)
        return &cpu_winograd_conv;
    int blocks = cpu_divide_up(in.c, CPU_PANEL) * cpu_divide_up(out.c, CPU_PANEL);
    return cpu_shares_evenly(blocks, setup->threads) ? &cpu_winograd_weight_grad : NULL;
}
