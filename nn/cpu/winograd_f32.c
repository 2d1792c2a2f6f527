/* F(4x4, 3x3) on the points 0, 1, -1, 2, -1/2 and infinity, which round less than the usual ones. */
#include "nn/cpu/winograd_transforms.h"

enum {
    TILE = 4,
    PATCH = 6,
    LANES = 8
};

#define TARGET

typedef float element;
typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

static const float b_transposed[][PATCH] = {
    {1, 1.5F, -2, -1.5F, 1, 0}, {0, -1, -2.5F, -0.5F, 1, 0}, {0, 1, 0.5F, -2.5F, 1, 0},
    {0, -0.5F, -1, 0.5F, 1, 0}, {0, 2, -1, -2, 1, 0},        {0, 1, 1.5F, -2, -1.5F, 1},
};
static const float g[][PATCH] = {
    {1, 0, 0},
    {-1.0F / 3, -1.0F / 3, -1.0F / 3},
    {1.0F / 3, -1.0F / 3, 1.0F / 3},
    {1.0F / 15, 2.0F / 15, 4.0F / 15},
    {-16.0F / 15, 8.0F / 15, -4.0F / 15},
    {0, 0, 1},
};
static const float a[][PATCH] = {
    {1, 0, 0, 0}, {1, 1, 1, 1}, {1, -1, 1, -1}, {1, 2, 4, 8}, {1, -0.5F, 0.25F, -0.125F}, {0, 0, 0, 1},
};

AVO_INLINE lanes load(const element *from)
{
    return *(const lanes *)from;
}

AVO_INLINE void store(element *to, lanes value)
{
    *(lanes *)to = value;
}

#include "nn/cpu/winograd_transforms-impl.h"

const cpu_winograd_scheme cpu_winograd_f32 = SCHEME(NN_F32);
