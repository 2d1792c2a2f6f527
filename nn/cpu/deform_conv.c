/* NN_OP_DEFORM_CONV: for a block of pixels, gather the samples of one kernel row and multiply them while they
 * are in cache. */
#include "nn/cpu/tile.h"

enum {
    PIXELS = 16 * CPU_TILE_ROWS,
    PANEL = CPU_PANEL /* channels that are sampled, or outputs that are summed, together */
};

typedef struct {
    cpu_tile_product product;
    nn_type type;
    int side, inputs, outputs;
    void *weights; /* [kernel row][panel][word of that row][output of the panel] */
} deform_plan;

/* One tap of every pixel of a block: the four neighbours, as pixels of the sample. */
typedef struct {
    int at[4][PIXELS];
    float weight[4][PIXELS];
} neighbours;

static int row_length(const deform_plan *plan)
{
    return plan->side * plan->inputs;
}

/* The sums, and then the samples. */
static size_t thread_scratch_count(const deform_plan *plan)
{
    return (size_t)PIXELS * (plan->outputs + row_length(plan));
}

static bool prepare(cpu_setup *setup, void **state, G_GNUC_UNUSED avo_error *err)
{
    nn_type type = nn_info(setup->graph, setup->op->in[0])->type;
    nn_shape w = nn_shape_of(setup->graph, setup->op->in[2]);
    deform_plan plan = {cpu_tile_product_for(type), type, w.h, w.c, w.n, NULL};

    plan.weights = g_aligned_alloc(nn_shape_size(w), nn_type_size(type), 64);
    setup->scratch_size = setup->threads * thread_scratch_count(&plan) * sizeof(float);
    *state = g_memdup2(&plan, sizeof plan);
    return true;
}

static void release(void *state)
{
    g_aligned_free(((deform_plan *)state)->weights);
    g_free(state);
}

static uint32_t *panel_weights(const deform_plan *plan, int row, int output)
{
    size_t words = cpu_tile_words(plan->type, row_length(plan));
    return (uint32_t *)plan->weights + ((size_t)row * plan->outputs + output) * words;
}

static bool pack(void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    const deform_plan *plan = state;
    int length = row_length(plan), words = cpu_tile_words(plan->type, length);
    g_autofree uint32_t *line = g_new(uint32_t, words);
    const float *w = call->in[2].data;
    for (int output = 0; output < plan->outputs; output++) {
        for (int row = 0; row < plan->side; row++, w += length) {
            cpu_store(plan->type, line, 0, length, w);
            uint32_t *panel = panel_weights(plan, row, output - output % PANEL);
            for (int i = 0; i < words; i++)
                panel[i * PANEL + output % PANEL] = line[i];
        }
    }
    return true;
}

AVO_INLINE void locate(const cpu_tensor *offsets, int side, int tap, int sample, int first, int count,
                       neighbours *restrict found)
{
    const int height = offsets->shape.h, width = offsets->shape.w, stride = offsets->shape.c;
    const float *own = (const float *)offsets->data + ((size_t)sample * height * width + first) * stride;
    float rows[PIXELS], columns[PIXELS], logits[PIXELS];
    int y = first / width + tap / side - side / 2, x = first % width, across = tap % side - side / 2;
    for (int p = 0; p < count; p++, own += stride) {
        rows[p] = (float)y + own[2 * tap];
        columns[p] = (float)(x + across) + own[2 * tap + 1];
        logits[p] = own[2 * side * side + tap];
        if (++x == width) {
            x = 0;
            y++;
        }
    }
#pragma omp simd
    for (int p = 0; p < count; p++) {
        nn_deform_tap row = nn_deform_locate(rows[p], height), column = nn_deform_locate(columns[p], width);
        float gain = 2.0F * nn_sigmoid(logits[p]);
        found->at[0][p] = row.low * width + column.low;
        found->at[1][p] = row.low * width + column.high;
        found->at[2][p] = row.high * width + column.low;
        found->at[3][p] = row.high * width + column.high;
        found->weight[0][p] = gain * row.low_weight * column.low_weight;
        found->weight[1][p] = gain * row.low_weight * column.high_weight;
        found->weight[2][p] = gain * row.high_weight * column.low_weight;
        found->weight[3][p] = gain * row.high_weight * column.high_weight;
    }
}

typedef uint32_t word __attribute__((may_alias));

/* One word of a sample. Working on both halves of a bf16 word where they lie saves widening and narrowing. */
AVO_INLINE uint32_t mix_words(nn_type type, const word *const from[4], const float weight[4], int i)
{
    float whole = 0, low = 0;
#pragma GCC unroll 4
    for (int n = 0; n < 4; n++) {
        whole += weight[n] * nn_float_from_bits(type == NN_F32 ? from[n][i] : from[n][i] & 0xffff0000U);
        low += weight[n] * nn_float_from_bits(from[n][i] << 16);
    }
    if (type == NN_F32)
        return nn_float_bits(whole);
    return ((nn_float_bits(whole) + 0x8000U) & 0xffff0000U) | (nn_float_bits(low) + 0x8000U) >> 16;
}

AVO_INLINE void sample_tap(nn_type type, const word *x, int words, const neighbours *found, int count,
                           word *restrict samples, int stride)
{
    const int panel = cpu_tile_words(type, PANEL);
    for (int p = 0; p < count; p++, samples += stride) {
        const float weight[4] = {found->weight[0][p], found->weight[1][p], found->weight[2][p],
                                 found->weight[3][p]};
        for (int at = 0; at < words; at += panel) {
            const word *const from[4] = {
                x + (size_t)found->at[0][p] * words + at, x + (size_t)found->at[1][p] * words + at,
                x + (size_t)found->at[2][p] * words + at, x + (size_t)found->at[3][p] * words + at};
#pragma omp simd
            for (int i = 0; i < panel; i++)
                samples[at + i] = mix_words(type, from, weight, i);
        }
    }
}

CPU_VECTORISED static void gather_row(const deform_plan *plan, const cpu_call *call, int row, int sample,
                                      int first, int count, word *samples)
{
    nn_shape shape = call->in[0].shape;
    int words = cpu_tile_words(plan->type, plan->inputs);
    const word *x = (const word *)call->in[0].data + (size_t)sample * shape.h * shape.w * words;
    for (int j = 0; j < plan->side; j++) {
        neighbours found;
        locate(&call->in[1], plan->side, row * plan->side + j, sample, first, count, &found);
        CPU_BY_TYPE(plan->type, sample_tap, x, words, &found, count, samples + j * words, plan->side * words);
    }
}

CPU_VECTORISED static void store_block(const cpu_call *call, size_t first, int count, float *sums)
{
    const int outputs = call->out[0].shape.c;
    const float *bias = call->in[3].data;
    for (int p = 0; p < count; p++) {
#pragma omp simd
        for (int i = 0; i < outputs; i++)
            sums[p * outputs + i] += bias[i];
        cpu_rectify(call->op->activation, sums + p * outputs, outputs);
        cpu_store(call->out[0].type, call->out[0].data, (first + p) * outputs, outputs, sums + p * outputs);
    }
}

static void convolve_block(const deform_plan *plan, const cpu_call *call, int sample, int first, int count,
                           float *sums)
{
    int words = cpu_tile_words(plan->type, row_length(plan));
    word *samples = (word *)(sums + PIXELS * plan->outputs);
    for (int row = 0; row < plan->side; row++) {
        gather_row(plan, call, row, sample, first, count, samples);
        for (int output = 0; output < plan->outputs; output += PANEL) {
            plan->product(&(cpu_tile){.a = samples,
                                      .b = panel_weights(plan, row, output),
                                      .c = sums + output,
                                      .a_stride = words,
                                      .b_stride = PANEL,
                                      .c_stride = plan->outputs,
                                      .rows = count,
                                      .columns = PANEL,
                                      .depth = words,
                                      .accumulate = row > 0});
        }
    }
}

static void convolve_pixels(const cpu_call *call, const void *state, cpu_range pixels, int thread)
{
    float *sums = (float *)call->scratch + thread * thread_scratch_count(state);
    size_t area = (size_t)call->in[0].shape.h * call->in[0].shape.w, count = 0;
    for (size_t first = pixels.first; first < pixels.end; first += count) {
        count = MIN(PIXELS, MIN(pixels.end - first, area - first % area));
        convolve_block(state, call, (int)(first / area), (int)(first % area), (int)count, sums);
        store_block(call, first, (int)count, sums);
    }
}

static bool run(const void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    cpu_parallel(call, cpu_pixels(&call->in[0]), convolve_pixels, state);
    return true;
}

const cpu_kernel cpu_deform_conv = {
    .prepare = prepare, .release = release, .run = run, .pack = pack, .packed_inputs = 1U << 2};
