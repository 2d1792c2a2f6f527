/* The gradient of a convolution's weights as dy' times the matrix of patches. The sum runs over pixels, so
 * neither operand needs the transposing that oneDNN's kernels spend a third of their time on.
 *
 * The gradient is cut into blocks. A thread takes a block through all the pixels, a chunk at a time. */
#include "nn/cpu/choices.h"
#include "nn/cpu/patches.h"
#include "nn/cpu/tile.h"

enum {
    MOST_OUTPUTS = 256, /* the sides of a block, which stays in the second-level cache */
    MOST_COLUMNS = 256,
    FEWEST_OUTPUTS = 32, /* that repay the gathering of patches */
    MOST_WORDS = 128,    /* the depth of a chunk */
    STRIDE = MOST_COLUMNS + CPU_LANES,
};

typedef struct {
    float sums[MOST_OUTPUTS * STRIDE];
    uint32_t dy[MOST_WORDS * STRIDE], x[MOST_WORDS * STRIDE];
    char gathered[MOST_WORDS * STRIDE * sizeof(uint32_t)];
} workspace;

typedef struct {
    cpu_tile_product product;
    int outputs, columns; /* of a block */
    int down, across;     /* blocks */
} blocking;

/* Smaller blocks where the threads need more of them. */
static blocking blocking_for(const cpu_setup *setup)
{
    nn_shape w = nn_shape_of(setup->graph, setup->op->out[0]);
    blocking b = {.product = cpu_tile_product_for(setup->graph->target.precision)};
    for (int shrink = 1; shrink <= 4 && !cpu_shares_evenly(b.down * b.across, setup->threads); shrink *= 2) {
        b.outputs = cpu_even_piece(w.n, MOST_OUTPUTS / shrink, CPU_LANES);
        b.columns = cpu_even_piece(w.h * w.w * w.c, MOST_COLUMNS / shrink, CPU_LANES);
        b.down = cpu_divide_up(w.n, b.outputs);
        b.across = cpu_divide_up(w.h * w.w * w.c, b.columns);
    }
    return b;
}

static bool prepare(cpu_setup *setup, void **state, G_GNUC_UNUSED avo_error *err)
{
    blocking b = blocking_for(setup);
    *state = g_memdup2(&b, sizeof b);
    setup->scratch_size = setup->threads * sizeof(workspace);
    return true;
}

static void pack_patches(const cpu_patches *p, cpu_range pixels, cpu_range columns, workspace *s, int stride)
{
    const cpu_tensor *x = p->x;
    int count = cpu_range_size(pixels), width = cpu_range_size(columns);
    if (cpu_window_is_point(p->window)) {
        cpu_tile_pack_rows(x->type, cpu_at(x, pixels.first * x->shape.c + columns.first), x->shape.c, count,
                           width, s->x, stride);
    } else if (x->type == NN_F32) {
        cpu_patches_gather(p, pixels, columns, (char *)s->x, stride * sizeof(float));
    } else {
        cpu_patches_gather(p, pixels, columns, s->gathered, stride * sizeof(uint16_t));
        cpu_tile_pack_rows(x->type, s->gathered, stride, count, cpu_round_up(width, CPU_LANES), s->x, stride);
    }
}

/* Has the larger tensor's share of the next chunk fetched during this one's product. */
static void look_ahead(const cpu_call *call, cpu_range next, cpu_tile *tile)
{
    const cpu_tensor *t = &call->in[nn_shape_size(call->in[1].shape) > nn_shape_size(call->in[0].shape)];
    size_t pixels = cpu_pixels(&call->in[1]), size = nn_shape_size(t->shape);
    size_t first = size * next.first / pixels, end = size * next.end / pixels;
    tile->ahead = first < end ? cpu_at(t, first) : NULL;
    tile->ahead_size = (end - first) * nn_type_size(t->type);
}

CPU_VECTORISED static void add_block(const cpu_call *call, const cpu_tile *tile, cpu_range outputs,
                                     cpu_range columns)
{
    const float *scale = call->in[NN_CONV_SCALE].data, *sums = tile->c;
    size_t length = nn_shape_size(call->out[0].shape) / call->out[0].shape.n;
    for (size_t o = outputs.first; o < outputs.end; o++, sums += tile->c_stride) {
        float *gradient = cpu_at(&call->out[0], o * length + columns.first), factor = scale ? scale[o] : 1;
#pragma omp simd
        for (int i = 0; i < cpu_range_size(columns); i++)
            gradient[i] += factor * sums[i];
    }
}

/* The padding's products are never used, but stray bits there could be denormal numbers, which are slow. */
static void clear_padding(const cpu_tile *tile, int depth, workspace *s)
{
    for (int k = 0; k < depth; k++) {
        s->dy[k * tile->a_stride + cpu_round_up(tile->rows, 2) - 1] = 0;
        memset(&s->x[k * tile->b_stride + tile->columns - CPU_LANES], 0, CPU_LANES * sizeof *s->x);
    }
}

static void sum_block(const blocking *b, const cpu_call *call, cpu_range outputs, cpu_range columns,
                      workspace *s)
{
    const cpu_tensor *dy = &call->in[1];
    const cpu_patches patches = {&call->in[0], call->op->window, dy->shape};
    if (!cpu_patches_reach(&patches, columns))
        return;
    cpu_tile tile = {.a = s->dy,
                     .b = s->x,
                     .c = s->sums,
                     .a_stride = cpu_spread_stride(b->outputs),
                     .b_stride = cpu_spread_stride(b->columns + 1), /* with room for the spill */
                     .c_stride = cpu_spread_stride(b->columns),
                     .rows = cpu_range_size(outputs),
                     .columns = cpu_round_up(cpu_range_size(columns), CPU_LANES),
                     .transposed = true};
    int count = (int)cpu_pixels(dy),
        chunk = cpu_even_piece(count, MOST_WORDS * (dy->type == NN_F32 ? 1 : 2), 2);
    if (tile.rows % 2 || cpu_range_size(columns) % CPU_LANES)
        clear_padding(&tile, cpu_tile_words(dy->type, chunk), s);
    for (int i = 0; i * chunk < count; i++, tile.accumulate = true) {
        cpu_range pixels = cpu_piece(count, chunk, i);
        cpu_tile_pack_rows(dy->type, cpu_at(dy, pixels.first * dy->shape.c + outputs.first), dy->shape.c,
                           cpu_range_size(pixels), tile.rows, s->dy, tile.a_stride);
        pack_patches(&patches, pixels, columns, s, tile.b_stride);
        tile.depth = cpu_tile_words(dy->type, cpu_range_size(pixels));
        if (outputs.first == 0 && columns.first == 0)
            look_ahead(call, cpu_piece(count, chunk, i + 1), &tile);
        b->product(&tile);
    }
    add_block(call, &tile, outputs, columns);
}

static void sum_blocks(const cpu_call *call, const void *state, cpu_range blocks, int thread)
{
    const blocking *b = state;
    nn_shape w = call->out[0].shape;
    for (int i = (int)blocks.first; i < (int)blocks.end; i++)
        sum_block(b, call, cpu_piece(w.n, b->outputs, i / b->across),
                  cpu_piece(w.h * w.w * w.c, b->columns, i % b->across), (workspace *)call->scratch + thread);
}

static bool run(const void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    const blocking *b = state;
    cpu_parallel(call, (size_t)b->down * b->across, sum_blocks, b);
    return true;
}

const cpu_kernel *cpu_patch_weight_grad_for(const cpu_setup *setup)
{
    static const cpu_kernel kernel = {.prepare = prepare, .release = g_free, .run = run};
    if (setup->op->kind != NN_OP_CONV_WEIGHT_GRAD)
        return NULL;
    if (!cpu_window_is_point(setup->op->window) &&
        nn_shape_of(setup->graph, setup->op->out[0]).n < FEWEST_OUTPUTS)
        return NULL;
    blocking b = blocking_for(setup);
    return cpu_shares_evenly(b.down * b.across, setup->threads) ? &kernel : NULL;
}
