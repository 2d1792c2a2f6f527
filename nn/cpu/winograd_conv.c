/* Winograd's convolution, and its input's gradient. Tiles go in groups that fit the cache. A group is
 * transformed once; then, for each panel of output channels, multiplied at every point and transformed back.
 */
#include "nn/cpu/combine.h"
#include "nn/cpu/winograd.h"

enum {
    MOST_TILES = 11 * CPU_TILE_ROWS /* in a group */
};

typedef struct {
    const cpu_winograd_scheme *scheme;
    cpu_tile_product product;
    int inputs, outputs;   /* channels */
    int panel;             /* output channels at a time */
    int depth, row_stride; /* words of one tile's inputs at one point */
    uint32_t *weights;     /* [panels][points][depth][panel] */
} winograd;

/* One point's share of a group, in words. */
static size_t factor_plane(const winograd *w)
{
    return cpu_spread_stride(MOST_TILES * w->row_stride);
}

static size_t product_plane(const winograd *w)
{
    return cpu_spread_stride(MOST_TILES * w->panel);
}

static size_t weight_plane(const winograd *w)
{
    return (size_t)w->depth * w->panel;
}

/* The factors, the products, and a pixel for results that lie outside the map. */
static size_t thread_words(const winograd *w)
{
    return w->scheme->points * (factor_plane(w) + product_plane(w)) + w->outputs;
}

static uint32_t *panel_weights(const winograd *w, int panel)
{
    return w->weights + panel * w->scheme->points * weight_plane(w);
}

static void release(void *state)
{
    winograd *w = state;
    g_aligned_free(w->weights);
    g_free(w);
}

static bool prepare(cpu_setup *setup, void **state, G_GNUC_UNUSED avo_error *err)
{
    winograd *w = *state = g_new0(winograd, 1);
    w->scheme = cpu_winograd_scheme_for(setup);
    w->product = cpu_tile_product_for(w->scheme->type);
    w->inputs = nn_shape_of(setup->graph, setup->op->in[0]).c;
    w->outputs = nn_shape_of(setup->graph, setup->op->out[0]).c;
    w->panel = cpu_even_piece(w->outputs, CPU_PANEL, CPU_LANES);
    w->depth = cpu_tile_words(w->scheme->type, w->inputs);
    w->row_stride = cpu_spread_stride(w->depth);
    size_t words = cpu_divide_up(w->outputs, w->panel) * w->scheme->points * weight_plane(w);
    w->weights = g_aligned_alloc(words, sizeof(uint32_t), 64);
    setup->scratch_size = setup->threads * thread_words(w) * sizeof(uint32_t);
    return true;
}

/* Copies the taps from one word of inputs to a panel's outputs, as [taps][outputs][inputs in a word]. The
 * input's gradient is the convolution with the kernel turned half round and its channels swapped. */
AVO_INLINE void collect_taps(nn_type type, bool forward, const winograd *w, const cpu_call *call, int word,
                             cpu_range outputs, float *restrict taps)
{
    const int in_word = type == NN_F32 ? 1 : 2, count = cpu_range_size(outputs), first = word * in_word;
    const float *values = call->in[NN_CONV_WEIGHT].data, *scale = call->in[NN_CONV_SCALE].data;
    const size_t across = forward ? w->inputs : w->outputs, down = CPU_WINOGRAD_TAPS * across;
    values += forward ? outputs.first * down + first : first * down + outputs.first;
    for (int tap = 0; tap < CPU_WINOGRAD_TAPS; tap++, values += across) {
        float *to = taps + (forward ? tap : CPU_WINOGRAD_TAPS - 1 - tap) * count * in_word;
        for (int o = 0; o < count; o++)
            for (int i = 0; i < in_word; i++) {
                float factor = !scale ? 1 : scale[forward ? outputs.first + o : (size_t)first + i];
                to[o * in_word + i] = values[forward ? o * down + i : i * down + o] * factor;
            }
    }
}

CPU_VECTORISED static void pack_word(const winograd *w, const cpu_call *call, int panel, int word)
{
    nn_type type = w->scheme->type;
    cpu_range outputs = cpu_piece(w->outputs, w->panel, panel);
    int count = cpu_range_size(outputs) * (type == NN_F32 ? 1 : 2);
    float taps[CPU_WINOGRAD_TAPS * 2 * CPU_PANEL];
    if (call->op->kind == NN_OP_CONV)
        CPU_BY_TYPE(type, collect_taps, true, w, call, word, outputs, taps);
    else
        CPU_BY_TYPE(type, collect_taps, false, w, call, word, outputs, taps);
    w->scheme->from_kernel(cpu_vectors_of(taps, count),
                           cpu_vectors_of(panel_weights(w, panel) + word * w->panel, weight_plane(w)), count);
}

static bool pack(void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    const winograd *w = state;
    for (int panel = 0; panel * w->panel < w->outputs; panel++)
        for (int word = 0; word < w->depth; word++)
            pack_word(w, call, panel, word);
    return true;
}

static void multiply_panel(const winograd *w, int panel, int tiles, const uint32_t *factors, float *products)
{
    for (int point = 0; point < w->scheme->points; point++) {
        const uint32_t *weights = panel_weights(w, panel) + point * weight_plane(w);
        bool last = point + 1 == w->scheme->points && (panel + 1) * w->panel >= w->outputs;
        w->product(&(cpu_tile){.a = factors + point * factor_plane(w),
                               .b = weights,
                               .c = products + point * product_plane(w),
                               .a_stride = w->row_stride,
                               .b_stride = w->panel,
                               .c_stride = w->panel,
                               .rows = tiles,
                               .columns = cpu_range_size(cpu_piece(w->outputs, w->panel, panel)),
                               .depth = w->depth,
                               .ahead = last ? w->weights : weights + weight_plane(w),
                               .ahead_size = weight_plane(w) * sizeof *weights});
    }
}

typedef struct {
    cpu_tiling patches, results;
    uint32_t *factors;
    float *products;
    const float *bias;
} workspace;

static void convolve_group(const winograd *w, const workspace *s, int first, int tiles)
{
    const cpu_winograd_scheme *scheme = w->scheme;
    const size_t factor_stride = factor_plane(w), product_stride = product_plane(w);
    char *room[MOST_TILES][CPU_WINOGRAD_MOST_POINTS];
    cpu_scattered results[MOST_TILES];
    for (int i = 0; i < tiles; i++) {
        scheme->from_patch(cpu_tiling_find(&s->patches, first + i, room[i]),
                           cpu_vectors_of(s->factors + i * w->row_stride, factor_stride), w->inputs);
        results[i] = cpu_tiling_find(&s->results, first + i, room[i]);
    }
    for (int point = 0; tiles % 2 && point < scheme->points; point++) /* the product reads an even number */
        memset(s->factors + point * factor_stride + tiles * w->row_stride, 0, w->depth * sizeof *s->factors);
    for (int panel = 0; panel * w->panel < w->outputs; panel++) {
        cpu_range outputs = cpu_piece(w->outputs, w->panel, panel);
        size_t offset = outputs.first * nn_type_size(scheme->type);
        multiply_panel(w, panel, tiles, s->factors, s->products);
        for (int i = 0; i < tiles; i++)
            scheme->to_tile(cpu_vectors_of(s->products + i * w->panel, product_stride),
                            s->bias ? s->bias + outputs.first : NULL, cpu_scattered_from(results[i], offset),
                            cpu_range_size(outputs));
    }
}

static void convolve_tiles(const cpu_call *call, const void *state, cpu_range tiles, int thread)
{
    const winograd *w = state;
    const cpu_winograd_scheme *scheme = w->scheme;
    workspace s = {.factors = (uint32_t *)call->scratch + thread * thread_words(w),
                   .bias = call->in[NN_CONV_BIAS].data};
    s.products = (float *)s.factors + scheme->points * factor_plane(w);
    cpu_tiling_init(&s.patches, scheme, &call->in[0], scheme->patch, NULL);
    cpu_tiling_init(&s.results, scheme, &call->out[0], scheme->tile,
                    (char *)(s.products + scheme->points * product_plane(w)));
    int count = cpu_range_size(tiles), group = count ? cpu_even_piece(count, MOST_TILES, CPU_TILE_ROWS) : 0;
    for (int done = 0; done < count; done += group)
        convolve_group(w, &s, (int)tiles.first + done, MIN(group, count - done));
}

static bool run(const void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    const winograd *w = state;
    nn_shape in = call->in[0].shape;
    cpu_parallel(call, cpu_winograd_tiles(w->scheme, in.n, in), convolve_tiles, w);
    cpu_finish_tensor(call, call->in[NN_CONV_ADDEND], call->op->activation);
    return true;
}

const cpu_kernel cpu_winograd_conv = {prepare, release, run, pack, CPU_CONV_PACKED};
