/* The gradient of the weights by Winograd's algorithm. It is cut into blocks, a panel of channels each way.
 * For each group of tiles, a thread transforms the panels of x and dy that its own blocks need: that is
 * cheaper than reading them from another core's cache. For each block it then sums over the group at every
 * point, and transforms back. */
#include "nn/cpu/winograd.h"

typedef struct {
    const cpu_winograd_scheme *scheme;
    cpu_tile_product product;
    int panel[2], panels[2]; /* for x and dy: channels in a panel, and how many of those */
    int depth;               /* the most words that a group's tiles fill */
} winograd;

enum {
    X,
    DY
};
enum {
    MOST_WORDS = 128,
    PRODUCT_PLANE = CPU_PANEL * CPU_PANEL + CPU_LANES
};

typedef struct {
    const winograd *w;
    cpu_tiling tilings[2];
    cpu_range panels[2]; /* those that this thread needs */
    cpu_range tiles;
    uint32_t *scratch; /* this thread's */
} group;

static int tiles_in_word(const winograd *w)
{
    return w->scheme->type == NN_F32 ? 1 : 2;
}

static size_t factor_plane(const winograd *w, int side)
{
    return cpu_spread_stride(w->depth * w->panel[side]);
}

/* A thread's scratch space holds the factors of x, then of dy, as [panels][points][depth][panel], and then
 * the products. In words. */
static size_t factor_offset(const winograd *w, int side, int panel)
{
    size_t before = side == DY ? w->panels[X] * factor_plane(w, X) : 0;
    return w->scheme->points * (before + panel * factor_plane(w, side));
}

static size_t thread_words(const winograd *w)
{
    return factor_offset(w, DY, w->panels[DY]) + (size_t)w->scheme->points * PRODUCT_PLANE;
}

static bool prepare(cpu_setup *setup, void **state, G_GNUC_UNUSED avo_error *err)
{
    winograd *w = *state = g_new0(winograd, 1);
    w->scheme = cpu_winograd_scheme_for(setup);
    w->product = cpu_tile_product_for(w->scheme->type);
    for (int side = X; side <= DY; side++) {
        int channels = nn_shape_of(setup->graph, setup->op->in[side]).c;
        w->panel[side] = cpu_even_piece(channels, CPU_PANEL, CPU_LANES);
        w->panels[side] = cpu_divide_up(channels, w->panel[side]);
    }
    int tiles = cpu_winograd_tiles(w->scheme, setup->rows, nn_shape_of(setup->graph, setup->op->in[X]));
    w->depth = cpu_even_piece(cpu_tile_words(w->scheme->type, tiles), MOST_WORDS, 1);
    setup->scratch_size = setup->threads * thread_words(w) * sizeof(uint32_t);
    return true;
}

/* Transforms the one or two tiles that make a word of the sum. */
static void transform_word(const group *g, const cpu_call *call, int side, cpu_range tiles, int word)
{
    const winograd *w = g->w;
    const cpu_winograd_scheme *scheme = w->scheme;
    const cpu_tensor *t = &call->in[side];
    void (*transform)(cpu_scattered, cpu_vectors, int) = side == X ? scheme->from_patch : scheme->from_tile;
    char *room[2][CPU_WINOGRAD_MOST_POINTS];
    cpu_scattered pixels[2] = {0};
    for (int i = 0; i < cpu_range_size(tiles); i++)
        pixels[i] = cpu_tiling_find(&g->tilings[side], (int)tiles.first + i, room[i]);
    for (int panel = (int)g->panels[side].first; panel < (int)g->panels[side].end; panel++) {
        cpu_range channels = cpu_piece(t->shape.c, w->panel[side], panel);
        size_t offset = channels.first * nn_type_size(t->type);
        uint32_t *to = g->scratch + factor_offset(w, side, panel) + word * w->panel[side];
        if (t->type == NN_F32) {
            transform(cpu_scattered_from(pixels[0], offset), cpu_vectors_of(to, factor_plane(w, side)),
                      cpu_range_size(channels));
            continue;
        }
        _Alignas(64) uint16_t pair[CPU_WINOGRAD_MOST_POINTS][2][CPU_PANEL];
        if (cpu_range_size(tiles) < 2)
            memset(pair, 0, sizeof pair);
        for (int i = 0; i < cpu_range_size(tiles); i++)
            transform(cpu_scattered_from(pixels[i], offset), (cpu_vectors){pair[0][i], sizeof pair[0]},
                      cpu_range_size(channels));
        cpu_tile_pack_rows(t->type, pair, CPU_PANEL, 2 * scheme->points, cpu_range_size(channels), to,
                           factor_plane(w, side));
    }
}

static void transform_group(const group *g, const cpu_call *call)
{
    size_t step = tiles_in_word(g->w);
    for (int side = X; side <= DY; side++)
        for (size_t first = g->tiles.first, word = 0; first < g->tiles.end; first += step, word++)
            transform_word(g, call, side, (cpu_range){first, MIN(first + step, g->tiles.end)}, (int)word);
}

static void sum_block(const group *g, const cpu_call *call, int x_panel, int dy_panel)
{
    const winograd *w = g->w;
    const uint32_t *scratch = g->scratch;
    float *products = (float *)g->scratch + factor_offset(w, DY, w->panels[DY]);
    int channels = call->in[X].shape.c;
    cpu_range inputs = cpu_piece(channels, w->panel[X], x_panel);
    cpu_range outputs = cpu_piece(call->in[DY].shape.c, w->panel[DY], dy_panel);
    for (int point = 0; point < w->scheme->points; point++) {
        const uint32_t *x = scratch + factor_offset(w, X, x_panel) + point * factor_plane(w, X);
        w->product(&(cpu_tile){.a = scratch + factor_offset(w, DY, dy_panel) + point * factor_plane(w, DY),
                               .b = x,
                               .c = products + point * PRODUCT_PLANE,
                               .a_stride = w->panel[DY],
                               .b_stride = w->panel[X],
                               .c_stride = w->panel[X],
                               .rows = cpu_range_size(outputs),
                               .columns = cpu_range_size(inputs),
                               .depth = cpu_tile_words(w->scheme->type, cpu_range_size(g->tiles)),
                               .transposed = true,
                               .ahead = x + factor_plane(w, X),
                               .ahead_size = factor_plane(w, X) * sizeof *x});
    }
    const float *scale = call->in[NN_CONV_SCALE].data;
    for (size_t o = outputs.first; o < outputs.end; o++, products += w->panel[X]) {
        float *gradient = cpu_at(&call->out[0], o * CPU_WINOGRAD_TAPS * channels + inputs.first);
        w->scheme->add_to_kernel(cpu_vectors_of(products, PRODUCT_PLANE), scale ? scale[o] : 1,
                                 cpu_vectors_of(gradient, channels), cpu_range_size(inputs));
    }
}

static void sum_blocks(const cpu_call *call, const void *state, cpu_range blocks, int thread)
{
    const winograd *w = state;
    size_t across = w->panels[X];
    group g = {.w = w, .scratch = (uint32_t *)call->scratch + thread * thread_words(w)};
    g.panels[DY] = (cpu_range){blocks.first / across, (blocks.end + across - 1) / across};
    size_t skipped = g.panels[DY].first * across;
    g.panels[X] = cpu_range_size(g.panels[DY]) > 1
                      ? (cpu_range){0, across}
                      : (cpu_range){blocks.first - skipped, blocks.end - skipped};
    cpu_tiling_init(&g.tilings[X], w->scheme, &call->in[X], w->scheme->patch, NULL);
    cpu_tiling_init(&g.tilings[DY], w->scheme, &call->in[DY], w->scheme->tile, NULL);
    int tiles = cpu_winograd_tiles(w->scheme, call->in[X].shape.n, call->in[X].shape);
    int size = w->depth * tiles_in_word(w);
    for (int i = 0; i * size < tiles && blocks.first < blocks.end; i++) {
        g.tiles = cpu_piece(tiles, size, i);
        transform_group(&g, call);
        for (size_t block = blocks.first; block < blocks.end; block++)
            sum_block(&g, call, (int)(block % across), (int)(block / across));
    }
}

static bool run(const void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    const winograd *w = state;
    cpu_parallel(call, (size_t)w->panels[X] * w->panels[DY], sum_blocks, w);
    return true;
}

const cpu_kernel cpu_winograd_weight_grad = {.prepare = prepare, .release = g_free, .run = run};
