/* A convolution's input as a matrix: a row for each pixel of the output, holding the patch under its window
 * in the weights' order. */
#pragma once

#include "nn/cpu/kernel.h"

enum {
    CPU_PATCH_SPILL = 32 /* bytes after each gathered row that may be overwritten */
};

typedef struct {
    const cpu_tensor *x;
    nn_window window;
    nn_shape out;
} cpu_patches;

/* True if the matrix is x itself. */
AVO_INLINE bool cpu_window_is_point(nn_window w)
{
    return w.height == 1 && w.width == 1 && w.stride == 1;
}

/* False if these columns lie in the padding for every pixel, as most do on a map one pixel thick. */
bool cpu_patches_reach(const cpu_patches *p, cpu_range columns);
/* Copies a block of the matrix to rows that are `stride` bytes apart. */
void cpu_patches_gather(const cpu_patches *p, cpu_range pixels, cpu_range columns, char *to, size_t stride);
