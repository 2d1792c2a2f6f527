/* What Winograd's convolution and its weights' gradient share: a map cut into tiles. */
#pragma once

#include "nn/cpu/tile.h"
#include "nn/cpu/winograd_transforms.h"

enum {
    CPU_WINOGRAD_MOST_CHANNELS = 1024
};

extern const cpu_kernel cpu_winograd_conv, cpu_winograd_weight_grad;

const cpu_winograd_scheme *cpu_winograd_scheme_for(const cpu_setup *setup);
int cpu_winograd_tiles(const cpu_winograd_scheme *scheme, int rows, nn_shape map);

/* Finds the pixels of a tensor's tiles, or of the patches round them. */
typedef struct {
    const cpu_tensor *t;
    int tile, side;
    int across, down; /* tiles in a sample */
    size_t pixel_size;
    char *outside;
    char *corner[CPU_WINOGRAD_MOST_POINTS]; /* the square at the first pixel, if the map holds one */
} cpu_tiling;

/* `side` is the scheme's tile or patch. `outside` stands for pixels beyond the map; NULL means zeros. */
void cpu_tiling_init(cpu_tiling *tiling, const cpu_winograd_scheme *scheme, const cpu_tensor *t, int side,
                     char *outside);
/* A square that crosses the map's edge keeps its pointers in `room`. */
cpu_scattered cpu_tiling_find(const cpu_tiling *tiling, int index, char **room);
