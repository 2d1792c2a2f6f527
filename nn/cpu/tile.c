/* The register tile for each instruction set, and its operands' layout. */
#include "nn/cpu/tile.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "nn/cpu/processor.h"

#ifdef __x86_64__
typedef float floats __attribute__((vector_size(32), aligned(4), may_alias));
#else
typedef float floats __attribute__((vector_size(16), aligned(4), may_alias));
#endif
typedef float wide_floats __attribute__((vector_size(64), aligned(4), may_alias));
typedef float word __attribute__((may_alias));

/* Walks through tile.ahead, one step for each turn of the innermost loop. */
typedef struct {
    const char *at;
    size_t step;
} fetcher;

AVO_INLINE fetcher fetcher_for(const cpu_tile *t, int strip)
{
    if (!t->ahead)
        return (fetcher){t->b, 0};
    int turns = cpu_divide_up(t->rows, CPU_TILE_ROWS) * cpu_divide_up(t->columns, strip) * t->depth;
    return (fetcher){t->ahead, MIN(cpu_divide_up((int)t->ahead_size, turns), 64)};
}

#define ADD_PRODUCT(sum, a, b) ((sum) + (a) * (b))

#define PRODUCT product_f32
#define TARGET
#define VECTOR floats
#define WIDEST (sizeof(floats) == 32 ? 2 : 4) /* AVX2 has 16 registers, and Arm 32 */
#define MULTIPLY_ADD ADD_PRODUCT
#include "nn/cpu/tile_product-impl.h"

#ifdef __x86_64__
#define PRODUCT product_f32_wide
#define TARGET __attribute__((target("avx512f")))
#define VECTOR wide_floats
#define WIDEST 4
#define MULTIPLY_ADD ADD_PRODUCT
#include "nn/cpu/tile_product-impl.h"

#define PRODUCT product_bf16
#define TARGET CPU_BF16_TARGET
#define VECTOR wide_floats
#define WIDEST 4
#define MULTIPLY_ADD(sum, a, b) _mm512_dpbf16_ps(sum, (__m512bh)_mm512_set1_ps(a), (__m512bh)(b))
#include "nn/cpu/tile_product-impl.h"
#endif

cpu_tile_product cpu_tile_product_for(nn_type type)
{
#ifdef __x86_64__
    if (type == NN_BF16) /* the back end offers bf16 only where these instructions exist */
        return product_bf16;
    if (cpu_has(CPU_AVX512))
        return product_f32_wide;
#endif
    g_assert(type == NN_F32);
    return product_f32;
}

CPU_VECTORISED void cpu_tile_pack_rows(nn_type type, const void *rows, size_t stride, int count, int columns,
                                       void *words, size_t word_stride)
{
    uint32_t *restrict to = words;
    if (type == NN_F32) {
        for (int row = 0; row < count; row++, to += word_stride)
            memcpy(to, (const float *)rows + row * stride, columns * sizeof *to);
        return;
    }
    const uint16_t *even = rows;
    for (int row = 0; row + 1 < count; row += 2, even += 2 * stride, to += word_stride)
#pragma omp simd
        for (int i = 0; i < columns; i++)
            to[i] = even[i] | (uint32_t)even[stride + i] << 16;
    for (int i = 0; count % 2 && i < columns; i++)
        to[i] = even[i];
}
