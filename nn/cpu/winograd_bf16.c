/* F(2x2, 3x3) on the points 0, 1, -1 and infinity. */
#include "nn/cpu/winograd_transforms.h"

#ifdef __x86_64__
#include <immintrin.h>

#include "nn/cpu/processor.h"

enum {
    TILE = 2,
    PATCH = 4,
    LANES = 16
};

#define TARGET CPU_BF16_TARGET

typedef uint16_t element;
typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

static const float b_transposed[][PATCH] = {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}};
static const float g[][PATCH] = {{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}};
static const float a[][PATCH] = {{1, 0}, {1, 1}, {1, -1}, {0, 1}};

TARGET AVO_INLINE lanes load(const element *from)
{
    return (lanes)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_epi16(from)), 16);
}

TARGET AVO_INLINE void store(element *to, lanes value)
{
    _mm256_storeu_epi16(to, (__m256i)_mm512_cvtneps_pbh(value));
}

#include "nn/cpu/winograd_transforms-impl.h"

const cpu_winograd_scheme cpu_winograd_bf16 = SCHEME(NN_BF16);
#else
const cpu_winograd_scheme cpu_winograd_bf16; /* no other processor is offered bf16 */
#endif
