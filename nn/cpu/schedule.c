/* Large maps go through a stretch a few samples at a time, so that they stay in one core's cache and no
 * thread waits for another. Small maps need more samples at once, to make each pass over their large weights
 * pay. */
#include "nn/cpu/plan.h"

enum {
    SLICE_PIXELS = 768, /* aimed at */
    FEWEST_PIXELS = 96,
    LARGE_GRADIENT = 2 << 20 /* bytes */
};

static bool mixes_samples(const nn_op *op)
{
    return op->kind == NN_OP_BATCH_NORM || op->kind == NN_OP_BATCH_NORM_GRAD || op->kind == NN_OP_LOSS ||
           op->kind == NN_OP_UPDATE;
}

static int sample_pixels(const nn_graph *g, nn_tensor t)
{
    const nn_tensor_info *info = nn_info(g, t);
    return info->batched ? info->shape.h * info->shape.w : 0;
}

/* Rows in each slice, or 0 if no slices that are large enough keep every lane busy. */
static int slice_rows(int pixels, int batch, int threads)
{
    int rows = 1;
    while (rows * pixels < SLICE_PIXELS)
        rows *= 2;
    for (; rows * pixels >= FEWEST_PIXELS; rows /= 2)
        if (cpu_shares_evenly(batch, rows * threads))
            return rows;
    return 0;
}

/* Each lane sums its own copy of a gradient. Where that is larger than the slice, the threads had better
 * share out the gradient than the samples. */
static bool outweighs_slice(const nn_graph *g, const nn_op *op, int rows)
{
    if (op->kind != NN_OP_CONV_WEIGHT_GRAD)
        return false;
    size_t sample = nn_tensor_bytes(nn_info(g, op->in[0])) + nn_tensor_bytes(nn_info(g, op->in[1]));
    return nn_tensor_bytes(nn_info(g, op->out[0])) >= MAX(sample / g->batch * rows, LARGE_GRADIENT);
}

void cpu_plan_schedule(cpu_plan *plan)
{
    const nn_graph *g = plan->graph;
    plan->stretches = g_array_new(FALSE, FALSE, sizeof(cpu_stretch));
    int rows = 0, threads = plan->device->threads;
    for (int i = 0; i < (int)g->ops->len; i++) {
        const nn_op *op = nn_op_at(g, i);
        int pixels =
            MAX(MAX(sample_pixels(g, op->in[0]), sample_pixels(g, op->in[1])), sample_pixels(g, op->out[0]));
        int before = rows;
        if (mixes_samples(op))
            rows = 0;
        else if (pixels > 1) { /* an operation on vectors, such as a gate's, stays with its neighbours */
            rows = slice_rows(pixels, g->batch, threads);
            if (threads > 1 && outweighs_slice(g, op, rows))
                rows = 0;
        }
        if (i == 0 || rows != before) {
            cpu_stretch stretch = {.first = i, .sliced = rows > 0, .rows = rows ? rows : g->batch};
            g_array_append_val(plan->stretches, stretch);
        }
        plan->tasks[i].stretch = (int)plan->stretches->len - 1;
        g_array_index(plan->stretches, cpu_stretch, plan->tasks[i].stretch).end = i + 1;
    }
}
