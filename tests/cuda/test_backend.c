/* What the back end promises besides its arithmetic, on the doubles. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "common/base/random.h"
#include "nn/cuda/launch.h"
#include "nn/device-impl.h"
#include "nn/doctor/check.h"
#include "nn/layers.h"
#include "nn/training.h"
#include "tests/cuda/doubles/doubles.h"
#include "tests/nn/state.h"

extern const nn_backend nn_cuda_backend;

enum {
    BATCH = 6,
    SIDE = 16,
    CLASSES = 5,
    PHOTO_BYTES = 4 * SIDE * SIDE
};

static avo_error err;
static double_card original_card;

static void assert_ok(bool ok)
{
    if (!ok)
        fail_msg("%s", err.message);
}

static bool open_card(nn_device *device, nn_backend_request request)
{
    *device = (nn_device){.backend = &nn_cuda_backend};
    return (device->handle = nn_cuda_backend.open(&request, &device->traits, &err)) != NULL;
}

static int restore_card(G_GNUC_UNUSED void **state)
{
    *double_the_card() = original_card;
    return 0;
}

/* A small classifier with every kind of parameter. */
typedef struct {
    nn_graph *g;
    nn_program *program;
    nn_loss loss;
} learner;

static learner start_learner(nn_device *device, int batch, int side, int64_t photos)
{
    learner l = {.g = nn_graph_new(device->traits.target, batch)};
    l.g->photo_count = photos;
    l.g->mode = (nn_mode){.trained = true, .batch_stats = true};
    nn_tensor x = nn_image(l.g, side, side, side, side);
    x = nn_conv(l.g, x,
                (nn_conv_spec){.name = "a",
                               .channels = 16,
                               .size = 3,
                               .norm_name = "n",
                               .norm = {1e-5F, 0.1F, true},
                               .activation = NN_SILU});
    x = nn_conv(
        l.g, x,
        (nn_conv_spec){.name = "b", .size = 3, .depthwise = true, .bias = true, .activation = NN_SILU});
    x = nn_conv(l.g, nn_mean(l.g, x, NN_OVER_HW),
                (nn_conv_spec){.name = "c", .channels = CLASSES, .bias = true, .f32 = true});
    l.loss = nn_add_loss(l.g, x, 0);
    nn_add_optimiser(l.g,
                     (nn_optimiser){.update = {NN_ADAM, 0.9F, 0.999F, 1e-7F, 0, 1}, .pretrained_rate = 1});
    l.program = nn_program_new(device, l.g, &err);
    g_autoptr(nn_weights) weights = nn_weights_new();
    nn_weights_invent(weights, l.g, 1);
    if (l.program)
        assert_ok(nn_program_load(l.program, weights, &err));
    return l;
}

static void stop_learner(learner l)
{
    nn_program_free(l.program);
    nn_graph_free(l.g);
}

static void learn(learner l, int number, float loss_weight)
{
    int32_t labels[BATCH];
    g_autofree nn_sample *samples = doctor_samples(BATCH, SIDE, SIDE, number);
    for (int i = 0; i < BATCH; i++) {
        labels[i] = (i + number) % CLASSES;
        samples[i].photo.id = l.g->photo_count ? i : -1;
        samples[i].backdrop.id = l.g->photo_count ? (i + 1) % BATCH : -1;
    }
    nn_step step = {
        .rows = BATCH, .loss_weight = loss_weight, .update = true, .number = number, .learning_rate = 0.01F};
    assert_ok(nn_program_write(l.program, l.loss.labels, labels, &err) &&
              nn_program_run(l.program, step, samples, &err));
}

/* Every trained value. */
static GBytes *weights_of(learner l)
{
    GByteArray *all = g_byte_array_new();
    for (int i = 0; i < (int)l.g->parameters->len; i++) {
        const nn_parameter *parameter = nn_parameter_at(l.g, i);
        size_t bytes = parameter->trained ? nn_tensor_bytes(nn_info(l.g, parameter->tensor)) : 0;
        g_byte_array_set_size(all, all->len + bytes);
        if (bytes)
            assert_ok(nn_program_read(l.program, parameter->tensor, all->data + all->len - bytes, &err));
    }
    return g_byte_array_free_to_bytes(all);
}

static void a_step_is_one_graph_with_no_wait_and_no_pixels(G_GNUC_UNUSED void **state)
{
    nn_device device;
    assert_ok(open_card(&device, (nn_backend_request){.automatic_precision = true}));
    learner l = start_learner(&device, BATCH, SIDE, BATCH);
    learn(l, 1, 0.2F);
    learn(l, 2, 0.2F);
    double_counts before = double_seen;
    for (int number = 3; number <= 10; number++)
        learn(l, number, 0.2F);
    assert_int_equal(double_seen.graphs - before.graphs, 8);
    assert_int_equal(double_seen.kernels, before.kernels);
    assert_int_equal(double_seen.waits, before.waits);
    assert_true(double_seen.uploaded - before.uploaded < 8 * PHOTO_BYTES);
    stop_learner(l);
    nn_cuda_backend.close(device.handle);
}

/* Leaves `room` bytes free for the first run. Half-way, asks for a block that only the photos' memory can
 * give. */
static GBytes *train_with_room(int64_t photos, size_t room, bool crowded)
{
    nn_device device;
    restore_card(NULL);
    assert_ok(open_card(&device, (nn_backend_request){.automatic_precision = true}));
    learner l = start_learner(&device, BATCH, SIDE, photos);
    double_the_card()->memory = double_seen.allocated + room;
    for (int number = 1; number <= 6; number++) {
        learn(l, number, 0.2F);
        if (crowded && number == 3) {
            void *block = cuda_allocate(device.handle, room, &err);
            assert_ok(block);
            cudaFree(block);
        }
    }
    GBytes *weights = weights_of(l);
    stop_learner(l);
    nn_cuda_backend.close(device.handle);
    return weights;
}

static void where_the_photos_live_changes_no_bit(G_GNUC_UNUSED void **state)
{
    g_autoptr(GBytes) streamed = train_with_room(0, 1 << 20, false);
    g_autoptr(GBytes) kept = train_with_room(BATCH, 1 << 20, false);
    g_autoptr(GBytes) half_kept = train_with_room(BATCH, BATCH * PHOTO_BYTES, false);
    g_autoptr(GBytes) evicted = train_with_room(BATCH, 1 << 20, true);
    assert_true(g_bytes_equal(streamed, kept));
    assert_true(g_bytes_equal(streamed, half_kept));
    assert_true(g_bytes_equal(streamed, evicted));
}

static void an_overflow_in_f16_skips_the_update_and_lowers_the_scale(G_GNUC_UNUSED void **state)
{
    nn_device device;
    assert_ok(open_card(&device, (nn_backend_request){.precision = NN_F16}));
    learner l = start_learner(&device, BATCH, SIDE, 0);
    g_autoptr(GBytes) start = weights_of(l);
    const float overflows_at_first = 100; /* times the first scale, 1024, it passes f16's 65504 */
    learn(l, 1, overflows_at_first);
    g_autoptr(GBytes) skipped = weights_of(l);
    assert_true(g_bytes_equal(start, skipped));
    for (int number = 2; number <= 6; number++)
        learn(l, number, overflows_at_first);
    g_autoptr(GBytes) recovered = weights_of(l);
    assert_false(g_bytes_equal(start, recovered));
    const float *values = g_bytes_get_data(recovered, NULL);
    for (size_t i = 0; i < g_bytes_get_size(recovered) / sizeof *values; i++)
        assert_true(isfinite(values[i]));

    /* The scale is part of the state: a resumed run goes on exactly, and does not overflow again. */
    g_autoptr(nn_weights) saved = nn_weights_new();
    learner resumed = start_learner(&device, BATCH, SIDE, 0);
    assert_ok(move_state(l.g, l.program, saved, false, &err) &&
              move_state(resumed.g, resumed.program, saved, true, &err));
    learn(l, 7, overflows_at_first);
    learn(resumed, 7, overflows_at_first);
    g_autoptr(GBytes) direct = weights_of(l);
    g_autoptr(GBytes) again = weights_of(resumed);
    assert_true(g_bytes_equal(direct, again));
    assert_false(g_bytes_equal(direct, recovered));
    stop_learner(resumed);
    stop_learner(l);
    nn_cuda_backend.close(device.handle);
}

static int batch_that_would_fit(nn_device *device, int batch)
{
    learner l = start_learner(device, batch, 512, 0);
    int fits = batch;
    if (!l.program) {
        const char *advice = strrchr(err.message, ';');
        assert_true(advice && sscanf(advice, "; %d at once would fit", &fits) == 1);
    }
    stop_learner(l);
    return fits;
}

static void running_out_of_memory_says_what_would_fit(G_GNUC_UNUSED void **state)
{
    double_the_card()->idle = true;
    double_the_card()->memory = 2ULL << 30;
    nn_device device;
    assert_ok(open_card(&device, (nn_backend_request){.automatic_precision = true}));
    int fits = batch_that_would_fit(&device, 200);
    assert_non_null(strstr(err.message, "out of memory"));
    assert_true(fits >= 2 && fits < 200);
    assert_int_equal(batch_that_would_fit(&device, fits), fits);
    assert_true(batch_that_would_fit(&device, fits * 5 / 4) < fits * 5 / 4);

    assert_int_equal(batch_that_would_fit(&device, 600), 511);
    assert_non_null(strstr(err.message, "2^31"));
    nn_cuda_backend.close(device.handle);
}

static void assert_refused(nn_backend_request request, const char *reason)
{
    nn_device device;
    assert_false(open_card(&device, request));
    assert_non_null(strstr(err.message, reason));
}

static void an_unusable_card_is_refused_with_the_reason(G_GNUC_UNUSED void **state)
{
    assert_refused((nn_backend_request){.index = 1}, "no card 1");
    double_the_card()->major = 7;
    double_the_card()->minor = 5;
    assert_refused((nn_backend_request){.precision = NN_BF16}, "no bf16; use --precision f16");
    double_the_card()->minor = 0;
    assert_refused((nn_backend_request){0}, "needs 7.5");
    double_the_card()->driver = 11080;
    assert_refused((nn_backend_request){0}, "update the driver");
    double_the_card()->driver = 0;
    assert_refused((nn_backend_request){0}, "no NVIDIA driver");
}

static void division_by_multiplication_is_exact(G_GNUC_UNUSED void **state)
{
    for (uint64_t i = 0; i < 200000; i++) {
        uint32_t value = MAX(1, (uint32_t)(avo_random(1, i) >> (33 + i % 31)));
        uint32_t dividend = i % 3 ? (uint32_t)(avo_random(2, i) >> 33) : G_MAXINT / value * value - i % 2;
        cuda_divisor by = cuda_divisor_of((int)value);
        assert_int_equal((uint32_t)(((uint64_t)dividend * by.multiplier >> 32) + dividend) >> by.shift,
                         dividend / value);
    }
}

int main(void)
{
    original_card = *double_the_card();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_is_one_graph_with_no_wait_and_no_pixels),
        cmocka_unit_test_teardown(where_the_photos_live_changes_no_bit, restore_card),
        cmocka_unit_test(an_overflow_in_f16_skips_the_update_and_lowers_the_scale),
        cmocka_unit_test_teardown(running_out_of_memory_says_what_would_fit, restore_card),
        cmocka_unit_test_teardown(an_unusable_card_is_refused_with_the_reason, restore_card),
        cmocka_unit_test(division_by_multiplication_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
