/* What the CPU back end's operations look like, and what they share.
 *
 * The executor cuts a batch into slices, and gives each thread whole slices to take through a stretch of the
 * graph while they are in its cache. A kernel therefore sees only some rows, and must be safe to call from
 * several threads at once. Where the executor cannot slice, it calls the kernel once with call->threads
 * above 1. Write loops as `#pragma omp parallel for num_threads(call->threads)`, which suits both. */
#pragma once

#include <dnnl_types.h>

#include "common/base/error.h"
#include "nn/arithmetic.h"
#include "nn/graph.h"
#include "nn/warp.h"

/* Compiles a function for AVX-512 as well, and picks at run time. An OpenMP region is not cloned with its
 * function, so put this on the function that the parallel loop calls. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(AVOCET_BASELINE_ONLY)
#define CPU_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "default"), flatten))
#else
#define CPU_VECTORISED
#endif

typedef struct {
    void *data; /* NULL for none */
    nn_type type;
    nn_shape shape; /* if batched, n is the rows of this call */
} cpu_tensor;

typedef struct {
    const nn_op *op;
    cpu_tensor in[NN_MAX_INPUTS], out[NN_MAX_OUTPUTS];
    int threads;
    const nn_step *step;
    const nn_sample *samples; /* of these rows */
    void *scratch;            /* this call's own, of the size that `prepare` asked for; 64-byte aligned */
    dnnl_stream_t stream;
} cpu_call;

/* What `prepare` learns and asks for. */
typedef struct {
    const nn_graph *graph;
    const nn_op *op;
    dnnl_engine_t engine;
    int rows;            /* the most that one call will see */
    int threads;         /* of each call */
    size_t scratch_size; /* set by `prepare` */
} cpu_setup;

typedef struct {
    /* All but `run` may be NULL. `state` is what `prepare` left in *state; `run` may not change it. */
    bool (*prepare)(cpu_setup *setup, void **state, avo_error *err);
    void (*release)(void *state);
    bool (*run)(const void *state, const cpu_call *call, avo_error *err);
    /* Copies the parameters into the kernel's own layout, before the first run after they change. Only the
     * parameters of `call` have data, and `scratch` is not set. */
    bool (*pack)(void *state, const cpu_call *call, avo_error *err);
    unsigned packed_inputs; /* bit i: `run` never reads in[i], so a constant there is freed once packed */
} cpu_kernel;

enum {
    CPU_CONV_PACKED = 1U << NN_CONV_WEIGHT | 1U << NN_CONV_SCALE
};

AVO_INLINE int cpu_divide_up(int value, int divisor)
{
    return (value + divisor - 1) / divisor;
}

AVO_INLINE int cpu_round_up(int value, int multiple)
{
    return cpu_divide_up(value, multiple) * multiple;
}

AVO_INLINE size_t cpu_aligned(size_t bytes)
{
    return (bytes + 63) / 64 * 64;
}

/* One element. In a loop, `type` should be a constant, so that the loop vectorises. */
AVO_INLINE float cpu_get(nn_type type, const void *data, size_t index)
{
    return type == NN_F32 ? ((const float *)data)[index] : nn_bf16_decode(((const uint16_t *)data)[index]);
}

AVO_INLINE void cpu_set(nn_type type, void *data, size_t index, float value)
{
    if (type == NN_F32)
        ((float *)data)[index] = value;
    else
        ((uint16_t *)data)[index] = nn_bf16_round(value);
}

/* Elements 2 * pair and the next. Two bf16 values are one 32-bit word, so a loop over pairs needs no
 * shuffles. */
typedef struct {
    float even, odd;
} cpu_pair;

AVO_INLINE cpu_pair cpu_get_pair(nn_type type, const void *data, size_t pair)
{
    if (type == NN_F32)
        return (cpu_pair){cpu_get(type, data, 2 * pair), cpu_get(type, data, 2 * pair + 1)};
    uint32_t word;
    memcpy(&word, (const char *)data + pair * sizeof word, sizeof word);
    return (cpu_pair){nn_float_from_bits(word << 16), nn_float_from_bits(word & 0xffff0000U)};
}

/* Ties round away from zero unless `to_even`, which costs more, and matters only where ties are common. */
AVO_INLINE void cpu_set_bf16_pair(void *data, size_t pair, cpu_pair value, bool to_even)
{
    uint32_t even = nn_float_bits(value.even), odd = nn_float_bits(value.odd);
    even += to_even ? 0x7fffU + (even >> 16 & 1U) : 0x8000U;
    odd += to_even ? 0x7fffU + (odd >> 16 & 1U) : 0x8000U;
    uint32_t word = even >> 16 | (odd & 0xffff0000U);
    memcpy((char *)data + pair * sizeof word, &word, sizeof word);
}

/* Calls the inline `function` with `type` as a constant first argument. */
#define CPU_BY_TYPE(type, function, ...) \
    ((type) == NN_F32 ? function(NN_F32, __VA_ARGS__) : function(NN_BF16, __VA_ARGS__))

AVO_INLINE void *cpu_at(const cpu_tensor *t, size_t index)
{
    return (char *)t->data + index * (t->type == NN_F32 ? 4 : 2);
}

AVO_INLINE void cpu_copy(nn_type from_type, const void *from, size_t from_offset, nn_type to_type, void *to,
                         size_t to_offset, int count)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        cpu_set(to_type, to, to_offset + i, cpu_get(from_type, from, from_offset + i));
}

/* One row of floats from or to a tensor's data, `offset` elements in. */
AVO_INLINE void cpu_load(nn_type type, const void *data, size_t offset, int count, float *to)
{
    CPU_BY_TYPE(type, cpu_copy, data, offset, NN_F32, to, 0, count);
}

AVO_INLINE void cpu_store(nn_type type, void *data, size_t offset, int count, const float *from)
{
    if (type == NN_F32)
        cpu_copy(NN_F32, from, 0, NN_F32, data, offset, count);
    else
        cpu_copy(NN_F32, from, 0, NN_BF16, data, offset, count);
}

/* The share of `count` items that falls to `part` of `parts`. */
typedef struct {
    size_t first, end;
} cpu_range;

AVO_INLINE cpu_range cpu_share(size_t count, int part, int parts)
{
    return (cpu_range){count * part / parts, count * (part + 1) / parts};
}

/* Piece `index` of `count` items in pieces of `size`. The last may be short, and later ones are empty. */
AVO_INLINE cpu_range cpu_piece(size_t count, size_t size, size_t index)
{
    return (cpu_range){MIN(index * size, count), MIN((index + 1) * size, count)};
}

AVO_INLINE int cpu_range_size(cpu_range range)
{
    return (int)(range.end - range.first);
}

/* True if threads that share `count` equal items are busy for at least four fifths of the time. */
AVO_INLINE bool cpu_shares_evenly(int count, int threads)
{
    return count > 0 && 5 * count >= 4 * cpu_round_up(count, threads);
}

/* The output places along one axis from which tap `tap` of a window lands inside the input. */
AVO_INLINE cpu_range cpu_tap_reach(int tap, int before, int stride, int in, int out)
{
    int first = MAX(before - tap + stride - 1, 0) / stride, end = (in + before - tap + stride - 1) / stride;
    return (cpu_range){first, CLAMP(end, first, MAX(out, first))};
}

AVO_INLINE size_t cpu_pixels(const cpu_tensor *t)
{
    return (size_t)t->shape.n * t->shape.h * t->shape.w;
}

/* Runs `work` on each thread's share of `count` items. */
typedef void (*cpu_work)(const cpu_call *call, const void *context, cpu_range range, int thread);
void cpu_parallel(const cpu_call *call, size_t count, cpu_work work, const void *context);

const cpu_kernel *cpu_kernel_for(const cpu_setup *setup);
