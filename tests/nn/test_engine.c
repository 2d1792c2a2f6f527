/* Properties of the memory plan, the shared arithmetic and fusion. */
#include "nn/arena.h"
#include "nn/arithmetic.h"
#include "nn/cpu/processor.h"
#include "nn/cpu/silu_bf16.h"
#include "nn/fuse.h"
#include "nn/layers.h"
#include "nn/models/backbone.h"
#include "nn/training.h"
#include "tests/unit.h"

static void live_blocks_never_overlap(G_GNUC_UNUSED void **state)
{
    for (avo_key seed = 0; seed < 200; seed++) {
        nn_block blocks[40];
        size_t sum = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++) {
            int first = (int)(avo_random(seed, 3 * i) % 50);
            blocks[i] = (nn_block){1 + avo_random(seed, 3 * i + 1) % 5000, first,
                                   .last = first + (int)(avo_random(seed, 3 * i + 2) % 9)};
            sum += blocks[i].size;
        }
        size_t total = nn_arena_place(blocks, G_N_ELEMENTS(blocks));
        assert_true(total < sum * 2 / 3);
        for (const nn_block *a = blocks; a < blocks + G_N_ELEMENTS(blocks); a++) {
            assert_true(a->offset % NN_ALIGNMENT == 0 && a->offset + a->size <= total);
            for (const nn_block *b = blocks; b < a; b++)
                assert_true(a->last < b->first || b->last < a->first || a->offset + a->size <= b->offset ||
                            b->offset + b->size <= a->offset);
        }
    }
}

static void arithmetic_matches_the_c_library(G_GNUC_UNUSED void **state)
{
    for (int i = -8000; i <= 8000; i++) {
        float x = (float)i / 100;
        double sigmoid = 1 / (1 + exp(-(double)x));
        assert_true(fabs(nn_exp(x) / exp((double)x) - 1) < 3e-7);
        assert_true(fabs(nn_gelu(x) - 0.5 * x * erfc(-x / M_SQRT2)) < 1e-6);
        assert_true(fabs(nn_activation_slope(NN_SILU, x) - sigmoid * (1 + x * (1 - sigmoid))) < 2e-6);
    }
    assert_true(nn_sigmoid(1e30F) == 1 && nn_sigmoid(-1e30F) < 1e-30F &&
                isnan(nn_activate_value(NN_SILU, NAN)));
}

static void bf16_rounds_ties_to_even(G_GNUC_UNUSED void **state)
{
    assert_true(nn_bf16_decode(nn_bf16_encode(257)) == 256 && nn_bf16_decode(nn_bf16_encode(259)) == 260);
    assert_true(isnan(nn_bf16_decode(nn_bf16_encode(nn_float_from_bits(0x7fffffffU)))));
}

static void silu_tables_hold_for_every_bf16(G_GNUC_UNUSED void **state)
{
    if (!cpu_has(CPU_BF16))
        skip();
#ifdef __x86_64__
    enum {
        COUNT = 0x10000
    };
    static uint16_t x[COUNT], ones[COUNT], y[COUNT], slope[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = (uint16_t)i;
        ones[i] = nn_bf16_encode(1);
    }
    cpu_silu_bf16(x, y, COUNT - 1);
    cpu_silu_slope_bf16(&(cpu_silu_gradient){.dy = ones, .x = x, .dx = slope}, COUNT);
    assert_int_equal(y[COUNT - 1], 0);
    for (int i = 0; i < COUNT - 1; i++) {
        double at = nn_bf16_decode(x[i]), sigmoid = 1 / (1 + exp(-at));
        if (!isfinite(at)) {
            assert_false(isfinite(nn_bf16_decode(y[i])));
            continue;
        }
        assert_true(fabs(nn_bf16_decode(y[i]) - at * sigmoid) < 0.005 * fabs(at * sigmoid) + 7e-4);
        assert_true(fabs(nn_bf16_decode(slope[i]) - sigmoid * (1 + at * (1 - sigmoid))) < 0.005);
    }
#endif
}

static void dropout_keeps_the_mean(G_GNUC_UNUSED void **state)
{
    int dropped = 0;
    double sum = 0;
    for (int i = 0; i < 100000; i++) {
        float gain = nn_dropout_gain(i / 100, 1, i % 100, 0.3F);
        dropped += gain == 0;
        sum += gain;
    }
    assert_true(dropped > 29400 && dropped < 30600 && fabs(sum / 100000 - 1) < 0.01);
}

static int passes_after_fusion(const nn_backbone *backbone, bool trained)
{
    g_autoptr(nn_graph) g = nn_graph_new((nn_target){NN_BF16, 3}, 2);
    g->mode.trained = trained;
    nn_tensor features = backbone->build(g, nn_image(g, 64, 64, 64, 64), 0).features;
    nn_tensor logits = nn_conv(g, features, (nn_conv_spec){"head", 5, .f32 = true});
    if (trained)
        nn_add_loss(g, logits, 0);
    nn_fuse(g);
    int passes = 0;
    for (int i = 0; i < (int)g->ops->len; i++)
        passes += nn_op_at(g, i)->kind == NN_OP_COMBINE && nn_shape_of(g, nn_op_at(g, i)->out[0]).h > 1;
    return passes;
}

static void fusion_leaves_only_the_passes_that_must_be(G_GNUC_UNUSED void **state)
{
    enum {
        GATES = 16,
        SILUS = 39
    };
    assert_int_equal(passes_after_fusion(&nn_resnet50, false), 0);
    assert_int_equal(passes_after_fusion(&nn_efficientnetv2_b0, false), GATES);
    assert_int_equal(passes_after_fusion(&nn_efficientnetv2_b0, true), GATES + 2 * SILUS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(live_blocks_never_overlap),
                                       cmocka_unit_test(arithmetic_matches_the_c_library),
                                       cmocka_unit_test(bf16_rounds_ties_to_even),
                                       cmocka_unit_test(dropout_keeps_the_mean),
                                       cmocka_unit_test(silu_tables_hold_for_every_bf16),
                                       cmocka_unit_test(fusion_leaves_only_the_passes_that_must_be)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
