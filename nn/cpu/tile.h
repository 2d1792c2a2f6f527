/* Small matrix products on the calling thread, for kernels that keep their operands in cache. One such
 * product may take less time than a call into oneDNN does.
 *
 * Operands are made of 32-bit words. A word holds one f32, or two bf16 that are neighbours along the sum. */
#pragma once

#include "nn/cpu/kernel.h"

enum {
    CPU_TILE_ROWS = 6,
    CPU_LANES = 16,
    CPU_PANEL = 64 /* columns that the widest register tile covers */
};

/* c [rows,columns] = a [rows,depth] b [depth,columns]. The depth and the strides count words. */
typedef struct {
    const void *a, *b;
    float *c;
    int a_stride, b_stride, c_stride;
    int rows;    /* rounded up to an even number: a and c must have room */
    int columns; /* a multiple of CPU_LANES */
    int depth;
    bool accumulate;   /* c += */
    bool transposed;   /* a is stored as [depth,rows] */
    const void *ahead; /* `ahead_size` bytes that the caller reads next, to fetch into the cache meanwhile */
    size_t ahead_size;
} cpu_tile;

typedef void (*cpu_tile_product)(const cpu_tile *tile);

/* The widest product that oneDNN's instruction set allows. */
cpu_tile_product cpu_tile_product_for(nn_type type);

/* Turns `count` rows of elements into rows of words, for a sum over those rows. Strides count elements and
 * words. An odd last row of bf16 is paired with zeros. */
void cpu_tile_pack_rows(nn_type type, const void *rows, size_t stride, int count, int columns, void *words,
                        size_t word_stride);

AVO_INLINE int cpu_tile_words(nn_type type, int elements)
{
    return type == NN_F32 ? elements : (elements + 1) / 2;
}

/* A stride for rows of `words`: an odd number of cache lines, so that a column falls on all of a cache's
 * sets. */
AVO_INLINE int cpu_spread_stride(int words)
{
    return (cpu_divide_up(words, CPU_LANES) | 1) * CPU_LANES;
}

/* The size of each of the fewest equal pieces of `total` that are no larger than `most`, itself a multiple.
 */
AVO_INLINE int cpu_even_piece(int total, int most, int multiple)
{
    return cpu_round_up(cpu_divide_up(total, cpu_divide_up(total, most)), multiple);
}

/* Folds lanes by halves, which the compiler turns into shuffles; `omp simd reduction` goes lane by lane. */
AVO_INLINE float cpu_fold_lanes(float *lanes, bool maximum)
{
#pragma GCC unroll 4
    for (int half = CPU_LANES / 2; half > 0; half /= 2) {
#pragma omp simd
        for (int i = 0; i < half; i++)
            lanes[i] = maximum ? MAX(lanes[i], lanes[i + half]) : lanes[i] + lanes[i + half];
    }
    return lanes[0];
}

/* The resize and the deformable convolution end in this or in nothing. */
AVO_INLINE void cpu_rectify(nn_activation activation, float *values, int count)
{
    if (activation == NN_RELU) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            values[i] = nn_activate_value(NN_RELU, values[i]);
    }
}
