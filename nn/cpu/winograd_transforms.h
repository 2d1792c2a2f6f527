/* Winograd's transforms for 3x3 kernels (Lavin and Gray, 2016). With a patch d and a kernel g, a tile of the
 * result is A' [(G g G') * (B' d B)] A. The product in the middle has one factor at each "point".
 *
 * Each transform takes a square of `channels`-long vectors to another, in row-major order. `channels` is a
 * multiple of CPU_LANES. Pixels and the factors have the scheme's type; taps and products are f32. */
#pragma once

#include "nn/cpu/kernel.h"

enum {
    CPU_WINOGRAD_TAPS = 9,
    CPU_WINOGRAD_MOST_POINTS = 36,
};

/* Vectors that lie `stride` bytes apart. */
typedef struct {
    void *first;
    size_t stride;
} cpu_vectors;

AVO_INLINE cpu_vectors cpu_vectors_of(void *first, size_t words_apart)
{
    return (cpu_vectors){first, words_apart * sizeof(uint32_t)};
}

/* Vectors that each lie `offset` bytes after a pointer. */
typedef struct {
    char *const *at;
    size_t offset;
} cpu_scattered;

AVO_INLINE cpu_scattered cpu_scattered_from(cpu_scattered vectors, size_t offset)
{
    return (cpu_scattered){vectors.at, vectors.offset + offset};
}

typedef struct {
    nn_type type;
    int tile, patch, points; /* two sides, and the square of the second */
    void (*from_patch)(cpu_scattered pixels, cpu_vectors factors, int channels);
    void (*from_kernel)(cpu_vectors taps, cpu_vectors factors, int channels);
    void (*to_tile)(cpu_vectors products, const float *bias, cpu_scattered pixels, int channels);
    /* The adjoints of the last two, for the kernel's gradient. The second adds `gain` times its result. */
    void (*from_tile)(cpu_scattered pixels, cpu_vectors factors, int channels);
    void (*add_to_kernel)(cpu_vectors products, float gain, cpu_vectors taps, int channels);
} cpu_winograd_scheme;

/* F(4x4, 3x3) needs a quarter of the multiplications. bf16 has too few bits for it, and takes F(2x2, 3x3),
 * which needs four ninths. */
extern const cpu_winograd_scheme cpu_winograd_f32, cpu_winograd_bf16;
