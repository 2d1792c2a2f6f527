/* The one table of operation cases. The tests run it on the doubles of NVIDIA's libraries.
 * Maps are not square and some channel counts are odd, so that a swapped axis or a wrong tail shows. */
#include "nn/doctor/operation.h"

/* clang-format off */
#define CASE(name) {"op " name, doctor_run_operation, DOCTOR_ALWAYS}, 3
/* At a real network's size, where the libraries choose their fast kernels and sums fill the card. */
#define LARGE(name) {"op " name ", large", doctor_run_operation, DOCTOR_FULL_ONLY}, 8

#define NONE {0}
#define MAP(h, w, c) {DOCTOR_ACTIVATION, {0, h, w, c}}
#define WIDE(h, w, c) {DOCTOR_WIDE, {0, h, w, c}}
#define COARSE(h, w, c) {DOCTOR_COARSE, {0, h, w, c}}
#define POOLED(h, w, c) {DOCTOR_POOLED, {0, h, w, c}}
#define WEIGHT(o, h, w, i) {DOCTOR_PARAMETER, {o, h, w, i}}
#define VECTOR(c) WEIGHT(1, 1, 1, c)
#define SCALE(c) {DOCTOR_POSITIVE, {1, 1, 1, c}}
#define STATISTICS(c) {DOCTOR_POSITIVE, {1, 1, 2, c}}
#define LABELS {.content = DOCTOR_LABELS}
#define KEYS {.content = DOCTOR_KEYS}

#define CONV(function, ...) {NN_OP_CONV, .activation = NN_##function, .window = {__VA_ARGS__}}
#define INPUT_GRAD(...) {NN_OP_CONV_INPUT_GRAD, .window = {__VA_ARGS__}}
#define WEIGHT_GRAD(...) {NN_OP_CONV_WEIGHT_GRAD, .window = {__VA_ARGS__}}
#define COMBINE(function, factor) {NN_OP_COMBINE, .activation = NN_##function, .combine = {factor}}
#define REDUCE(factor) {NN_OP_REDUCE, .reduce = {factor}}
#define BATCH_NORM(function, unbiased) {NN_OP_BATCH_NORM, .activation = NN_##function, .norm = {1e-3F, 0.3F, unbiased}}
#define WARP(height, width) {NN_OP_WARP, .warp = {height, width, {0.017F, 0.018F, 0.019F}, {-2.1F, -2.0F, -1.8F}}}
#define TRANSFORMER(kind, ...) {NN_OP_##kind, .transformer = {__VA_ARGS__}}
#define WITH_RELU(kind, size) {NN_OP_##kind, .activation = NN_RELU, .transformer = {.side = (size)}}

/* Height, width, stride, top, left, depthwise. */
#define POINT 1, 1, 1, 0, 0, false
#define POINT_BY_2 1, 1, 2, 0, 0, false
#define SQUARE 3, 3, 1, 1, 1, false
#define SQUARE_BY_2 3, 3, 2, 1, 1, false
#define ONE_SIDED 3, 3, 2, 0, 1, false /* TensorFlow's padding of an even height and an odd width */
#define STEM 7, 7, 2, 3, 3, false
#define DEPTHWISE 3, 3, 1, 1, 1, true
#define DEPTHWISE_ONE_SIDED 3, 3, 2, 0, 1, true
#define DEPTHWISE_STRIP 1, 5, 1, 0, 2, true

static const doctor_operation operations[] = {
    {CASE("warp"), WARP(23, 19), {NONE}, {{DOCTOR_IMAGE, {0, 20, 17, 3}}}},

    {CASE("conv 1x1"), CONV(IDENTITY, POINT), {MAP(5, 3, 16), WEIGHT(24, 1, 1, 16)}, {MAP(5, 3, 24)}},
    {CASE("conv 1x1, fused ReLU"), CONV(RELU, POINT),
     {MAP(5, 3, 16), WEIGHT(24, 1, 1, 16), SCALE(24), VECTOR(24), MAP(5, 3, 24)}, {MAP(5, 3, 24)}},
    {CASE("conv 1x1, ReLU alone"), CONV(RELU, POINT), {MAP(2, 3, 16), WEIGHT(8, 1, 1, 16)}, {MAP(2, 3, 8)}},
    {CASE("conv 1x1, 12 channels"), CONV(SILU, POINT), {MAP(1, 1, 28), WEIGHT(12, 1, 1, 28), NONE, VECTOR(12)}, {MAP(1, 1, 12)}},
    {CASE("conv 1x1, 1 channel"), CONV(SIGMOID, POINT), {MAP(4, 3, 16), WEIGHT(1, 1, 1, 16), NONE, VECTOR(1)}, {MAP(4, 3, 1)}},
    {CASE("conv 1x1, GELU"), CONV(GELU, POINT), {MAP(1, 9, 32), WEIGHT(64, 1, 1, 32), NONE, VECTOR(64)}, {MAP(1, 9, 64)}},
    {CASE("conv 1x1, f32 residual"), CONV(IDENTITY, POINT),
     {MAP(1, 9, 32), WEIGHT(16, 1, 1, 32), NONE, VECTOR(16), WIDE(1, 9, 16)}, {WIDE(1, 9, 16)}},
    {CASE("conv 1x1, 525 logits"), CONV(IDENTITY, POINT), {MAP(1, 1, 32), WEIGHT(525, 1, 1, 32), NONE, VECTOR(525)}, {WIDE(1, 1, 525)}},
    {CASE("conv 1x1, stride 2"), CONV(IDENTITY, POINT_BY_2), {MAP(6, 5, 16), WEIGHT(8, 1, 1, 16), SCALE(8), VECTOR(8)}, {MAP(3, 3, 8)}},
    {CASE("conv 3x3"), CONV(IDENTITY, SQUARE), {MAP(6, 5, 16), WEIGHT(24, 3, 3, 16)}, {MAP(6, 5, 24)}},
    {CASE("conv 3x3, fused ReLU"), CONV(RELU, SQUARE_BY_2), {MAP(8, 7, 16), WEIGHT(24, 3, 3, 16), SCALE(24), VECTOR(24)}, {MAP(4, 4, 24)}},
    {CASE("conv 3x3, fused addend"), CONV(RELU, SQUARE),
     {MAP(6, 5, 16), WEIGHT(16, 3, 3, 16), SCALE(16), VECTOR(16), MAP(6, 5, 16)}, {MAP(6, 5, 16)}},
    {CASE("conv 3x3, one-sided padding"), CONV(SILU, ONE_SIDED),
     {MAP(8, 5, 8), WEIGHT(16, 3, 3, 8), SCALE(16), VECTOR(16), MAP(4, 3, 16)}, {MAP(4, 3, 16)}},
    {CASE("conv 3x3, f32 result"), CONV(IDENTITY, SQUARE), {MAP(6, 5, 8), WEIGHT(9, 3, 3, 8), NONE, VECTOR(9)}, {WIDE(6, 5, 9)}},
    {CASE("conv 3x3, 1 channel"), CONV(RELU, SQUARE), {MAP(6, 5, 64), WEIGHT(1, 3, 3, 64), NONE, VECTOR(1)}, {MAP(6, 5, 1)}},
    {CASE("conv 1x3"), CONV(IDENTITY, 1, 3, 1, 0, 1, false), {MAP(1, 7, 16), WEIGHT(8, 1, 3, 16)}, {MAP(1, 7, 8)}},
    {CASE("conv 7x7"), CONV(RELU, STEM), {MAP(12, 10, 8), WEIGHT(16, 7, 7, 8), SCALE(16), VECTOR(16)}, {MAP(6, 5, 16)}},
    {CASE("conv 14x14 patches"), CONV(IDENTITY, 14, 14, 14, 0, 0, false),
     {MAP(28, 14, 8), WEIGHT(16, 14, 14, 8), NONE, VECTOR(16)}, {WIDE(2, 1, 16)}},
    {CASE("conv depthwise"), CONV(SILU, DEPTHWISE),
     {MAP(6, 5, 24), WEIGHT(1, 3, 3, 24), SCALE(24), VECTOR(24), MAP(6, 5, 24)}, {MAP(6, 5, 24)}},
    {CASE("conv depthwise, one-sided padding"), CONV(IDENTITY, DEPTHWISE_ONE_SIDED), {MAP(8, 5, 16), WEIGHT(1, 3, 3, 16)}, {MAP(4, 3, 16)}},
    {CASE("conv depthwise strip"), CONV(RELU, DEPTHWISE_STRIP), {MAP(2, 7, 12), WEIGHT(1, 1, 5, 12), NONE, VECTOR(12)}, {MAP(2, 7, 12)}},
    {LARGE("conv 1x1"), CONV(RELU, POINT),
     {MAP(56, 56, 64), WEIGHT(256, 1, 1, 64), SCALE(256), VECTOR(256), MAP(56, 56, 256)}, {MAP(56, 56, 256)}},
    {LARGE("conv 3x3"), CONV(RELU, SQUARE), {MAP(56, 56, 64), WEIGHT(64, 3, 3, 64), SCALE(64), VECTOR(64)}, {MAP(56, 56, 64)}},

    {CASE("input gradient 1x1"), INPUT_GRAD(POINT), {MAP(5, 3, 24), WEIGHT(24, 1, 1, 16), SCALE(24), NONE, MAP(5, 3, 16)}, {MAP(5, 3, 16)}},
    {CASE("input gradient 1x1, 525 logits"), INPUT_GRAD(POINT), {MAP(1, 1, 525), WEIGHT(525, 1, 1, 12)}, {MAP(1, 1, 12)}},
    {CASE("input gradient 1x1, stride 2"), INPUT_GRAD(POINT_BY_2),
     {MAP(3, 3, 8), WEIGHT(8, 1, 1, 16), NONE, NONE, MAP(6, 5, 16)}, {MAP(6, 5, 16)}},
    {CASE("input gradient 3x3"), INPUT_GRAD(SQUARE_BY_2), {MAP(4, 4, 24), WEIGHT(24, 3, 3, 16)}, {MAP(8, 7, 16)}},
    {CASE("input gradient 3x3, one-sided padding"), INPUT_GRAD(ONE_SIDED), {MAP(4, 3, 16), WEIGHT(16, 3, 3, 8), SCALE(16)}, {MAP(8, 5, 8)}},
    {CASE("input gradient depthwise"), INPUT_GRAD(DEPTHWISE_ONE_SIDED),
     {MAP(4, 3, 16), WEIGHT(1, 3, 3, 16), SCALE(16), NONE, MAP(8, 5, 16)}, {MAP(8, 5, 16)}},
    {CASE("input gradient depthwise strip"), INPUT_GRAD(DEPTHWISE_STRIP), {MAP(2, 7, 12), WEIGHT(1, 1, 5, 12)}, {MAP(2, 7, 12)}},
    {LARGE("input gradient 3x3"), INPUT_GRAD(SQUARE_BY_2), {MAP(28, 28, 128), WEIGHT(128, 3, 3, 128)}, {MAP(56, 56, 128)}},

    {CASE("weight gradient 1x1"), WEIGHT_GRAD(POINT), {MAP(5, 3, 16), MAP(5, 3, 24)}, {WEIGHT(24, 1, 1, 16)}},
    {CASE("weight gradient 1x1, scaled"), WEIGHT_GRAD(POINT), {MAP(2, 1, 12), MAP(2, 1, 525), SCALE(525)}, {WEIGHT(525, 1, 1, 12)}},
    {CASE("weight gradient 1x1, stride 2"), WEIGHT_GRAD(POINT_BY_2), {MAP(6, 5, 16), MAP(3, 3, 8)}, {WEIGHT(8, 1, 1, 16)}},
    {CASE("weight gradient 3x3, one-sided padding"), WEIGHT_GRAD(ONE_SIDED), {MAP(8, 5, 8), MAP(4, 3, 16), SCALE(16)}, {WEIGHT(16, 3, 3, 8)}},
    {CASE("weight gradient 7x7"), WEIGHT_GRAD(STEM), {MAP(12, 10, 8), MAP(6, 5, 16)}, {WEIGHT(16, 7, 7, 8)}},
    {CASE("weight gradient depthwise"), WEIGHT_GRAD(DEPTHWISE_ONE_SIDED), {MAP(18, 13, 72), MAP(9, 7, 72), SCALE(72)}, {WEIGHT(1, 3, 3, 72)}},
    {CASE("weight gradient depthwise strip"), WEIGHT_GRAD(DEPTHWISE_STRIP), {MAP(2, 7, 12), MAP(2, 7, 12)}, {WEIGHT(1, 1, 5, 12)}},
    {LARGE("weight gradient 1x1"), WEIGHT_GRAD(POINT), {MAP(56, 56, 64), MAP(56, 56, 32)}, {WEIGHT(32, 1, 1, 64)}},
    {LARGE("weight gradient 3x3"), WEIGHT_GRAD(SQUARE), {MAP(56, 56, 64), MAP(56, 56, 64)}, {WEIGHT(64, 3, 3, 64)}},
    {LARGE("weight gradient depthwise"), WEIGHT_GRAD(DEPTHWISE), {MAP(14, 14, 672), MAP(14, 14, 672)}, {WEIGHT(1, 3, 3, 672)}},

    {CASE("combine, all inputs"), COMBINE(SILU, 0.5F), {MAP(5, 3, 16), MAP(1, 1, 16), VECTOR(16), MAP(5, 3, 16)}, {MAP(5, 3, 16)}},
    {CASE("combine, one gain a pixel"), COMBINE(RELU, 0), {MAP(5, 3, 16), MAP(5, 3, 1)}, {MAP(5, 3, 16)}},
    {CASE("combine, rows and columns"), COMBINE(SIGMOID, 0), {MAP(5, 1, 8), NONE, NONE, MAP(1, 3, 8)}, {MAP(5, 3, 8)}},
    {CASE("combine, spread"), COMBINE(IDENTITY, 0.25F), {NONE, NONE, MAP(1, 1, 16)}, {MAP(5, 3, 16)}},
    {CASE("combine, to f32"), COMBINE(GELU, 0), {MAP(5, 3, 8), NONE, NONE, MAP(5, 3, 1)}, {WIDE(5, 3, 8)}},
    {CASE("combine, SiLU's slope"), COMBINE(SILU, 0.1F), {MAP(5, 3, 16), MAP(1, 1, 16), MAP(1, 1, 16), NONE, MAP(5, 3, 16)}, {MAP(5, 3, 16)}},
    {CASE("combine, ReLU's slope"), COMBINE(RELU, 0), {MAP(5, 3, 8), NONE, NONE, MAP(5, 3, 8), COARSE(5, 3, 8)}, {MAP(5, 3, 8)}},
    {CASE("combine, the sigmoid's slope"), COMBINE(SIGMOID, 0), {MAP(1, 1, 12), NONE, NONE, NONE, MAP(1, 1, 12)}, {MAP(1, 1, 12)}},

    {CASE("reduce over the map"), REDUCE(0.1F), {MAP(17, 9, 72), MAP(17, 9, 72)}, {MAP(1, 1, 72)}},
    {CASE("reduce over rows"), REDUCE(0.2F), {MAP(5, 3, 16)}, {MAP(1, 3, 16)}},
    {CASE("reduce over columns"), REDUCE(0.3F), {WIDE(5, 3, 16)}, {WIDE(5, 1, 16)}},
    {CASE("reduce over channels"), REDUCE(1), {MAP(5, 3, 16), MAP(5, 3, 16)}, {MAP(5, 3, 1)}},
    {CASE("reduce into a parameter"), REDUCE(1), {MAP(9, 7, 37)}, {VECTOR(37)}},

    {CASE("batch norm"), BATCH_NORM(RELU, true),
     {MAP(9, 7, 72), SCALE(72), VECTOR(72), MAP(9, 7, 72)}, {MAP(9, 7, 72), STATISTICS(72), VECTOR(72), SCALE(72)}},
    {CASE("batch norm, 12 channels"), BATCH_NORM(IDENTITY, false),
     {COARSE(3, 2, 12), SCALE(12), VECTOR(12)}, {MAP(3, 2, 12), STATISTICS(12), VECTOR(12), SCALE(12)}},
    {CASE("batch norm gradient"), {.kind = NN_OP_BATCH_NORM_GRAD},
     {MAP(9, 7, 72), MAP(9, 7, 72), SCALE(72), STATISTICS(72), COARSE(9, 7, 72)}, {MAP(9, 7, 72), VECTOR(72), VECTOR(72)}},
    {CASE("batch norm gradient, 12 channels"), {.kind = NN_OP_BATCH_NORM_GRAD},
     {MAP(3, 2, 12), MAP(3, 2, 12), SCALE(12), STATISTICS(12)}, {MAP(3, 2, 12), VECTOR(12), VECTOR(12)}},
    {LARGE("batch norm"), BATCH_NORM(RELU, true),
     {MAP(112, 112, 64), SCALE(64), VECTOR(64)}, {MAP(112, 112, 64), STATISTICS(64), VECTOR(64), SCALE(64)}},

    {CASE("max pool"), {NN_OP_MAX_POOL, .window = {SQUARE_BY_2}}, {COARSE(8, 7, 16)}, {MAP(4, 4, 16)}},
    {CASE("max pool gradient"), {NN_OP_MAX_POOL_GRAD, .window = {SQUARE_BY_2}},
     {COARSE(8, 7, 16), POOLED(4, 4, 16), MAP(4, 4, 16)}, {MAP(8, 7, 16)}},
    {CASE("max pool gradient, 5 channels"), {NN_OP_MAX_POOL_GRAD, .window = {SQUARE_BY_2}},
     {COARSE(5, 6, 5), POOLED(3, 3, 5), MAP(3, 3, 5)}, {MAP(5, 6, 5)}},
    {CASE("max pool gradient, whole map"), {NN_OP_MAX_POOL_GRAD, .window = {5, 6, 1, 0, 0, false}},
     {COARSE(5, 6, 16), POOLED(1, 1, 16), MAP(1, 1, 16)}, {MAP(5, 6, 16)}},
    {CASE("dropout"), {NN_OP_DROPOUT, .dropout = {0.3F, 2, false}}, {MAP(3, 2, 16), KEYS}, {MAP(3, 2, 16)}},
    {CASE("dropout of whole samples"), {NN_OP_DROPOUT, .dropout = {0.4F, 5, true}}, {MAP(3, 2, 12), KEYS}, {MAP(3, 2, 12)}},
    {CASE("concat"), {.kind = NN_OP_CONCAT}, {MAP(3, 2, 8), MAP(3, 2, 5), MAP(3, 2, 8), MAP(3, 2, 3), MAP(3, 2, 16)}, {MAP(3, 2, 40)}},
    {CASE("slice"), {NN_OP_SLICE, .origin = {1, 2, 8}}, {MAP(5, 6, 24)}, {MAP(3, 4, 16)}},
    {CASE("slice, odd origin"), {NN_OP_SLICE, .origin = {0, 1, 3}}, {WIDE(1, 6, 16)}, {WIDE(1, 1, 8)}},

    {CASE("loss, 525 classes"), {NN_OP_LOSS, .loss = {0.1F}}, {WIDE(1, 1, 525), LABELS}, {MAP(1, 1, 525), VECTOR(NN_TOTALS)}},
    {CASE("loss without a gradient"), {.kind = NN_OP_LOSS}, {WIDE(1, 1, 2), LABELS}, {NONE, VECTOR(NN_TOTALS)}},
    {CASE("update, Adam"), {NN_OP_UPDATE, .update = {NN_ADAM, 0.9F, 0.999F, 1e-7F, 0.05F, 0.5F}}, {NONE},
     {VECTOR(320), VECTOR(320), VECTOR(320), SCALE(320), VECTOR(320)}},
    {CASE("update, SGD"), {NN_OP_UPDATE, .update = {NN_SGD, 0.9F, 0, 0, 0.05F, 2}}, {NONE}, {VECTOR(320), VECTOR(320), VECTOR(320)}},

    {CASE("layer norm, from f32"), {NN_OP_LAYER_NORM, .norm = {1e-5F, 0, false}}, {WIDE(1, 7, 384), SCALE(384), VECTOR(384)}, {MAP(1, 7, 384)}},
    {CASE("layer norm, to f32"), {NN_OP_LAYER_NORM, .norm = {1e-2F, 0, false}}, {MAP(3, 5, 96), SCALE(96), VECTOR(96)}, {WIDE(3, 5, 96)}},
    {CASE("attention"), TRANSFORMER(ATTENTION, .heads = 2), {MAP(1, 37, 384)}, {MAP(1, 37, 128), WIDE(1, 2, 37)}},
    {LARGE("attention"), TRANSFORMER(ATTENTION, .heads = 6), {MAP(1, 1025, 1152)}, {MAP(1, 1025, 384)}},
    {CASE("window attention, side 7"), TRANSFORMER(WINDOW_ATTENTION, .heads = 2, .side = 7, .shift = 3, .maps = {{9, 8}, {5, 4}}),
     {MAP(1, 92, 192), VECTOR(192), WEIGHT(1, 1, 169, 2)}, {MAP(1, 92, 64)}},
    {CASE("window attention, side 12"), TRANSFORMER(WINDOW_ATTENTION, .heads = 1, .side = 12, .maps = {{6, 13}, {3, 7}}),
     {MAP(1, 99, 96), VECTOR(96), WEIGHT(1, 1, 529, 1)}, {MAP(1, 99, 32)}},
    {CASE("resize"), TRANSFORMER(RESIZE, .side = 1), {MAP(9, 4, 8)}, {MAP(5, 7, 8)}},
    {CASE("resize of nine taps"), WITH_RELU(RESIZE, 3), {MAP(3, 2, 144), MAP(6, 4, 16)}, {MAP(6, 4, 16)}},
    {CASE("resize of nine taps, 1 channel"), TRANSFORMER(RESIZE, .side = 3), {WIDE(3, 4, 9), WIDE(12, 16, 1)}, {WIDE(12, 16, 1)}},
    {CASE("deformable conv 1x1"), WITH_RELU(DEFORM_CONV, 1),
     {MAP(5, 4, 64), WIDE(5, 4, 8), WEIGHT(64, 1, 1, 64), VECTOR(64)}, {MAP(5, 4, 64)}},
    {CASE("deformable conv 3x3"), TRANSFORMER(DEFORM_CONV, .side = 3),
     {MAP(5, 4, 64), WIDE(5, 4, 32), WEIGHT(128, 3, 3, 64), VECTOR(128)}, {MAP(5, 4, 128)}},
    {LARGE("deformable conv 7x7"), WITH_RELU(DEFORM_CONV, 7),
     {MAP(28, 27, 64), WIDE(28, 27, 152), WEIGHT(64, 7, 7, 64), VECTOR(64)}, {MAP(28, 27, 64)}},
    {CASE("rearrange to tokens"), TRANSFORMER(REARRANGE, .first = 1, .arrangement = NN_TO_TOKENS), {MAP(4, 3, 16), MAP(2, 2, 16)}, {MAP(1, 17, 16)}},
    {CASE("rearrange to a map"), TRANSFORMER(REARRANGE, .first = 5, .arrangement = NN_TO_MAP), {WIDE(1, 20, 8)}, {WIDE(4, 3, 8)}},
    {CASE("rearrange to cells"), TRANSFORMER(REARRANGE, .arrangement = NN_TO_CELLS, .maps = {{5, 4}, {3, 2}}), {WIDE(1, 26, 8)}, {WIDE(1, 8, 32)}},
    {CASE("rearrange to tiles by colour"), TRANSFORMER(REARRANGE, .side = 4, .arrangement = NN_TO_TILES_BY_COLOUR), {MAP(8, 12, 8)}, {MAP(2, 3, 48)}},
    {CASE("rearrange to tiles by column"), TRANSFORMER(REARRANGE, .side = 2, .arrangement = NN_TO_TILES_BY_COLUMN), {MAP(4, 6, 3)}, {MAP(2, 3, 12)}},
};
/* clang-format on */

void doctor_add_operations(GPtrArray *checks)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        g_ptr_array_add(checks, (void *)&operations[i].check);
}
