/* Batch norm over the batch's own statistics, and its gradient. Each is a pass that sums and a pass that
 * writes. */
#include "nn/cpu/combine.h"

enum {
    RUN = 32
}; /* pixels summed in f32 before they join the f64 totals */
enum {
    SUMS = 2,
    VECTORS = 3
};
enum {
    GRAD_X,
    GRAD_DY,
    GRAD_GAMMA,
    GRAD_STATISTICS
};

static size_t thread_size(int channels)
{
    return cpu_aligned((size_t)SUMS * channels * sizeof(double)) +
           cpu_aligned((size_t)SUMS * channels * sizeof(float));
}

static bool prepare(cpu_setup *setup, G_GNUC_UNUSED void **state, G_GNUC_UNUSED avo_error *err)
{
    int channels = nn_shape_of(setup->graph, setup->op->in[0]).c;
    setup->scratch_size = setup->threads * thread_size(channels) + (size_t)VECTORS * channels * sizeof(float);
    return true;
}

static double *thread_totals(const cpu_call *call, int thread)
{
    return (double *)((char *)call->scratch + thread * thread_size(call->in[0].shape.c));
}

/* Room for VECTORS values for each channel. */
static float *vectors(const cpu_call *call)
{
    return (float *)thread_totals(call, call->threads);
}

/* Totals a term and its product with x - centre. Forward, the term is x - centre; backward, it is dy. */
static void total(const cpu_call *call, int c, double *terms, double *products)
{
    *terms = *products = 0;
    for (int thread = 0; thread < call->threads; thread++) {
        *terms += thread_totals(call, thread)[c];
        *products += thread_totals(call, thread)[call->in[0].shape.c + c];
    }
}

typedef enum {
    CENTRED_X,
    DY,
    MASKED_DY
} term_kind;

AVO_INLINE float term_at(nn_type type, term_kind kind, const void *dy, const void *mask, size_t at,
                         float centred)
{
    float term = kind == CENTRED_X ? centred : cpu_get(type, dy, at);
    return kind != MASKED_DY || cpu_get(type, mask, at) > 0 ? term : 0;
}

static term_kind term_of(const cpu_call *call)
{
    return call->op->kind == NN_OP_BATCH_NORM       ? CENTRED_X
           : call->in[NN_BATCH_NORM_GRAD_MASK].data ? MASKED_DY
                                                    : DY;
}

AVO_INLINE void sum_as(nn_type type, term_kind kind, const cpu_call *call, const float *centre,
                       cpu_range pixels, double *totals)
{
    int channels = call->in[0].shape.c;
    const void *x = call->in[GRAD_X].data, *dy = call->in[GRAD_DY].data,
               *mask = call->in[NN_BATCH_NORM_GRAD_MASK].data;
    float *sums = (float *)((char *)totals + cpu_aligned((size_t)SUMS * channels * sizeof *totals));
    memset(totals, 0, (size_t)SUMS * channels * sizeof *totals);
    for (size_t first = pixels.first; first < pixels.end; first += RUN) {
        memset(sums, 0, (size_t)SUMS * channels * sizeof *sums);
        for (size_t at = first * channels; at < MIN(first + RUN, pixels.end) * channels; at += channels)
#pragma omp simd
            for (int c = 0; c < channels; c++) {
                float centred = cpu_get(type, x, at + c) - centre[c];
                float term = term_at(type, kind, dy, mask, at + c, centred);
                sums[c] += term;
                sums[channels + c] += term * centred;
            }
        for (int i = 0; i < SUMS * channels; i++)
            totals[i] += sums[i];
    }
}

CPU_VECTORISED static void sum_pixels(const cpu_call *call, const void *centre, cpu_range pixels, int thread)
{
    nn_type type = call->in[0].type;
    double *totals = thread_totals(call, thread);
    if (term_of(call) == CENTRED_X)
        CPU_BY_TYPE(type, sum_as, CENTRED_X, call, centre, pixels, totals);
    else if (term_of(call) == DY)
        CPU_BY_TYPE(type, sum_as, DY, call, centre, pixels, totals);
    else
        CPU_BY_TYPE(type, sum_as, MASKED_DY, call, centre, pixels, totals);
}

/* From the totals to the statistics, and to the gain and shift that follow the centre in the vectors. */
static void settle_statistics(const cpu_call *call, G_GNUC_UNUSED const void *context, cpu_range own,
                              G_GNUC_UNUSED int thread)
{
    int channels = call->in[0].shape.c;
    double count = (double)cpu_pixels(&call->in[0]);
    const float *gamma = call->in[1].data, *beta = call->in[2].data;
    float *statistics = call->out[1].data, *running_mean = call->out[2].data,
          *running_variance = call->out[3].data;
    float *centre = vectors(call), *gain = centre + channels, *shift = gain + channels;
    for (int c = (int)own.first; c < (int)own.end; c++) {
        double sum, squares;
        total(call, c, &sum, &squares);
        double mean = centre[c] + sum / count, variance = MAX(squares - sum * sum / count, 0) / count;
        statistics[c] = (float)mean;
        statistics[channels + c] = (float)(1 / sqrt(variance + call->op->norm.epsilon));
        gain[c] = gamma[c] * statistics[channels + c];
        shift[c] = (float)(beta[c] - mean * gain[c]);
        if (call->op->norm.unbiased && count > 1)
            variance *= count / (count - 1);
        running_mean[c] += call->op->norm.momentum * ((float)mean - running_mean[c]);
        running_variance[c] += call->op->norm.momentum * ((float)variance - running_variance[c]);
    }
}

static bool run_forward(G_GNUC_UNUSED const void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    const cpu_tensor *x = &call->in[0];
    int channels = x->shape.c;
    float *centre = vectors(call), *gain = centre + channels, *shift = gain + channels;
    /* Sums about a value of the data keep the variance from cancelling away under a large mean. */
    cpu_load(x->type, x->data, cpu_pixels(x) / 2 * channels, channels, centre);
    cpu_parallel(call, cpu_pixels(x), sum_pixels, centre);
    cpu_parallel(call, channels, settle_statistics, NULL);
    nn_shape vector = {1, 1, 1, channels};
    cpu_combination apply = {
        {*x, {gain, NN_F32, vector}, {shift, NN_F32, vector}, call->in[NN_BATCH_NORM_ADDEND]},
        call->out[0],
        call->op->activation,
        1};
    cpu_combine_tensors(call, &apply);
    return true;
}

AVO_INLINE void write_gradient_as(nn_type type, term_kind kind, const cpu_call *call, cpu_range pixels)
{
    int channels = call->in[0].shape.c;
    const void *x = call->in[GRAD_X].data, *dy = call->in[GRAD_DY].data,
               *mask = call->in[NN_BATCH_NORM_GRAD_MASK].data;
    void *dx = call->out[0].data;
    const float *mean = call->in[GRAD_STATISTICS].data;
    const float *of_dy = vectors(call), *of_x = of_dy + channels, *constant = of_x + channels;
    for (size_t at = pixels.first * channels; at < pixels.end * channels; at += channels)
#pragma omp simd
        for (int c = 0; c < channels; c++)
            cpu_set(type, dx, at + c,
                    of_dy[c] * term_at(type, kind, dy, mask, at + c, 0) +
                        of_x[c] * (cpu_get(type, x, at + c) - mean[c]) + constant[c]);
}

CPU_VECTORISED static void write_gradient(const cpu_call *call, G_GNUC_UNUSED const void *context,
                                          cpu_range pixels, G_GNUC_UNUSED int thread)
{
    if (term_of(call) == DY)
        CPU_BY_TYPE(call->in[0].type, write_gradient_as, DY, call, pixels);
    else
        CPU_BY_TYPE(call->in[0].type, write_gradient_as, MASKED_DY, call, pixels);
}

/* From the totals to the parameters' gradients, and to the three factors of dx in the vectors. */
static void settle_gradients(const cpu_call *call, G_GNUC_UNUSED const void *context, cpu_range own,
                             G_GNUC_UNUSED int thread)
{
    int channels = call->in[0].shape.c;
    size_t pixels = cpu_pixels(&call->in[0]);
    const float *gamma = call->in[GRAD_GAMMA].data, *mean = call->in[GRAD_STATISTICS].data,
                *rstd = mean + channels;
    float *dgamma = call->out[1].data, *dbeta = call->out[2].data;
    float *of_dy = vectors(call), *of_x = of_dy + channels, *constant = of_x + channels;
    for (int c = (int)own.first; c < (int)own.end; c++) {
        double sum, product;
        total(call, c, &sum, &product);
        dgamma[c] += (float)(product * rstd[c]);
        dbeta[c] += (float)sum;
        of_dy[c] = gamma[c] * rstd[c];
        of_x[c] = (float)(-product / (double)pixels * rstd[c] * rstd[c] * of_dy[c]);
        constant[c] = (float)(-sum / (double)pixels * of_dy[c]);
    }
}

static bool run_backward(G_GNUC_UNUSED const void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    g_assert(call->in[GRAD_DY].type == call->in[GRAD_X].type);
    size_t pixels = cpu_pixels(&call->in[0]);
    cpu_parallel(call, pixels, sum_pixels, call->in[GRAD_STATISTICS].data);
    cpu_parallel(call, call->in[0].shape.c, settle_gradients, NULL);
    cpu_parallel(call, pixels, write_gradient, NULL);
    return true;
}

const cpu_kernel cpu_batch_norm = {.prepare = prepare, .run = run_forward};
const cpu_kernel cpu_batch_norm_grad = {.prepare = prepare, .run = run_backward};
