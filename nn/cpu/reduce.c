/* Sums over any of the axes. */
#include "nn/cpu/kernel.h"

enum {
    BLOCK = 512
};

typedef struct {
    bool accumulates;
} reduction;

static bool prepare(cpu_setup *setup, void **state, G_GNUC_UNUSED avo_error *err)
{
    reduction r = {!nn_info(setup->graph, setup->op->out[0])->batched};
    *state = g_memdup2(&r, sizeof r);
    return true;
}

AVO_INLINE void add_pixel(nn_type type, const cpu_call *call, size_t at, int count, float *restrict sum)
{
    const cpu_tensor *x = &call->in[0], *weight = &call->in[1];
    if (!weight->data) {
#pragma omp simd
        for (int c = 0; c < count; c++)
            sum[c] += cpu_get(type, x->data, at + c);
    } else if (weight->type == type) {
#pragma omp simd
        for (int c = 0; c < count; c++)
            sum[c] += cpu_get(type, x->data, at + c) * cpu_get(type, weight->data, at + c);
    } else {
        for (int c = 0; c < count; c++)
            sum[c] += cpu_get(type, x->data, at + c) * cpu_get(weight->type, weight->data, at + c);
    }
}

/* The input places along one axis that make output place `at`. */
AVO_INLINE cpu_range sources(size_t at, int in, int out)
{
    return out == 1 ? (cpu_range){0, in} : (cpu_range){at, at + 1};
}

AVO_INLINE void sum_block(nn_type type, const cpu_call *call, size_t pixel, int channel, int count,
                          float *sum)
{
    nn_shape in = call->in[0].shape, out = call->out[0].shape;
    cpu_range samples = sources(pixel / out.w / out.h, in.n, out.n);
    cpu_range rows = sources(pixel / out.w % out.h, in.h, out.h),
              columns = sources(pixel % out.w, in.w, out.w);
    for (size_t n = samples.first; n < samples.end; n++)
        for (size_t y = rows.first; y < rows.end; y++)
            for (size_t x = columns.first; x < columns.end; x++)
                add_pixel(type, call, ((n * in.h + y) * in.w + x) * in.c + channel, count, sum);
}

static int block_count(const cpu_call *call)
{
    return cpu_divide_up(call->out[0].shape.c, BLOCK);
}

CPU_VECTORISED static void reduce_range(const cpu_call *call, const void *context, cpu_range range,
                                        G_GNUC_UNUSED int thread)
{
    const reduction *r = context;
    const cpu_tensor *x = &call->in[0], *y = &call->out[0];
    for (size_t item = range.first; item < range.end; item++) {
        size_t pixel = item / block_count(call);
        int first = (int)(item % block_count(call)) * BLOCK, count = MIN(BLOCK, y->shape.c - first);
        _Alignas(64) float sum[BLOCK] = {0};
        int end = y->shape.c == 1 ? x->shape.c : first + count;
        for (int channel = first; channel < end; channel += BLOCK)
            CPU_BY_TYPE(x->type, sum_block, call, pixel, channel, MIN(BLOCK, end - channel), sum);
        for (int c = 1; y->shape.c == 1 && c < BLOCK; c++)
            sum[0] += sum[c];
        size_t at = pixel * y->shape.c + first;
        for (int c = 0; c < count; c++)
            sum[c] =
                sum[c] * call->op->reduce.factor + (r->accumulates ? cpu_get(NN_F32, y->data, at + c) : 0);
        cpu_store(y->type, y->data, at, count, sum);
    }
}

static bool run(const void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    cpu_parallel(call, cpu_pixels(&call->out[0]) * block_count(call), reduce_range, state);
    return true;
}

const cpu_kernel cpu_reduce = {.prepare = prepare, .release = g_free, .run = run};
