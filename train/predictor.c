#include "train/predictor.h"

#include <math.h>
#include <string.h>

#include "augment/regimes/batch.h"
#include "nn/program.h"

struct train_predictor {
    const train_model *model;
    int threads;
    bool mirror;
    nn_graph *graph;
    nn_program *program;
    nn_tensor features; /* the input of a head */
    nn_tensor output;
    int width;      /* of the output */
    float *results; /* a whole batch of it */
    nn_sample *samples;
};

static void build(train_predictor *predictor, train_part part)
{
    const train_model *model = predictor->model;
    nn_graph *g = predictor->graph;
    nn_tensor result;
    if (part == TRAIN_WHOLE) {
        result = train_model_build(model, g).logits;
    } else if (part == TRAIN_BODY) {
        result = nn_classifier_body(g, &model->spec, NN_TRAIN_NOTHING, train_model_image(model, g)).features;
    } else {
        predictor->features = train_model_features(model, g);
        result = nn_classifier_head(g, &model->spec, NN_TRAIN_NOTHING, predictor->features);
    }
    predictor->output = nn_output(g, result);
    predictor->width = nn_shape_of(g, result).c;
}

/* Enough samples to keep a card, or every core, busy on the smallest maps; fewer where the photos are large.
 * It never depends on free memory, since results may depend on it. */
static int choose_batch(const nn_device *device, const train_model *model, int count)
{
    enum {
        FOR_A_CARD = 128,
        FOR_A_CORE = 16,
        USUAL_AREA = 224 * 224
    };
    int64_t side = model->framing.input_size;
    int64_t wanted = nn_device_memory(device) ? FOR_A_CARD : FOR_A_CORE * nn_device_threads(device);
    int batch =
        (int)CLAMP(TRAIN_LARGEST_BATCH * USUAL_AREA / (side * side), 1, MIN(wanted, TRAIN_LARGEST_BATCH));
    return MIN(batch, count);
}

train_predictor *train_predictor_new(nn_device *device, const train_model *model, train_part part, int count,
                                     avo_error *err)
{
    int batch = choose_batch(device, model, count);
    g_autoptr(train_predictor) predictor = g_new(train_predictor, 1);
    *predictor = (train_predictor){
        .model = model,
        .threads = nn_device_threads(device),
        .mirror = part == TRAIN_WHOLE && model->mirror,
        .graph = nn_graph_new(nn_device_target(device), batch),
        .samples = g_new(nn_sample, batch),
    };
    build(predictor, part);
    predictor->results = g_new(float, (size_t)batch * predictor->width);
    predictor->program = nn_program_new(device, predictor->graph, err);
    bool loaded = predictor->program && nn_program_load(predictor->program, model->weights, err);
    return loaded ? g_steal_pointer(&predictor) : NULL;
}

void train_predictor_free(train_predictor *predictor)
{
    g_clear_pointer(&predictor->program, nn_program_free);
    nn_graph_free(predictor->graph);
    g_free(predictor->results);
    g_free(predictor->samples);
    g_free(predictor);
}

int train_predictor_batch(const train_predictor *predictor)
{
    return predictor->graph->batch;
}

bool train_predictor_borrow(train_predictor *predictor, const train_snapshot *weights, avo_error *err)
{
    return train_snapshot_lend(weights, predictor->graph, predictor->program, predictor->model->weights, err);
}

static bool run(train_predictor *predictor, int rows, avo_error *err)
{
    const nn_sample *samples = predictor->features ? NULL : predictor->samples;
    return nn_program_run(predictor->program, (nn_step){.rows = rows}, samples, err) &&
           nn_program_read(predictor->program, predictor->output, predictor->results, err);
}

/* Runs what has been fed and, for mirrored testing, its mirror image too. */
static bool run_batch(train_predictor *predictor, int rows, float *out, avo_error *err)
{
    size_t values = (size_t)rows * predictor->width;
    if (!run(predictor, rows, err))
        return false;
    memcpy(out, predictor->results, values * sizeof *out);
    if (!predictor->mirror)
        return true;

    nn_warp mirrored = train_model_warp(predictor->model, NN_SHOW_PHOTO, true);
    for (int i = 0; i < rows; i++)
        memcpy(predictor->samples[i].warp.map, mirrored.map, sizeof mirrored.map);
    if (!run(predictor, rows, err))
        return false;
    for (size_t i = 0; i < values; i++)
        out[i] = (out[i] + predictor->results[i]) / 2;
    return true;
}

bool train_predict_photos(train_predictor *predictor, const nn_photo *photos, int count, nn_show show,
                          float *out, avo_error *err)
{
    nn_warp warp = train_model_warp(predictor->model, show, false);
    for (int first = 0; first < count; first += predictor->graph->batch) {
        int rows = MIN(predictor->graph->batch, count - first);
        for (int i = 0; i < rows; i++)
            predictor->samples[i] = (nn_sample){.photo = photos[first + i], .backdrop.id = -1, .warp = warp};
        if (!run_batch(predictor, rows, out + (size_t)first * predictor->width, err))
            return false;
    }
    return true;
}

bool train_predict_warped(train_predictor *predictor, const avo_set *set, const avo_row *const *rows,
                          int count, nn_warp warp, float *out, avo_progress *progress, avo_error *err)
{
    g_assert(set->header.size == predictor->model->framing.photo_size);
    int capacity = predictor->graph->batch;
    g_autoptr(augment_batch) batch = augment_batch_new(set, capacity, false, predictor->threads);
    g_autofree augment_draw *draws = g_new(augment_draw, capacity);
    for (int first = 0; first < count; first += capacity) {
        int taken = MIN(capacity, count - first);
        for (int i = 0; i < taken; i++)
            draws[i] = (augment_draw){.row = rows[first + i], .warp = warp};
        const nn_sample *samples = augment_batch_load(batch, draws, taken, err);
        if (!samples)
            return false;
        memcpy(predictor->samples, samples, taken * sizeof *samples);
        if (!run_batch(predictor, taken, out + (size_t)first * predictor->width, err))
            return false;
        if (progress)
            avo_progress_add(progress, taken);
    }
    return true;
}

bool train_predict_rows(train_predictor *predictor, const avo_set *set, const avo_row *const *rows, int count,
                        nn_show show, float *out, avo_progress *progress, avo_error *err)
{
    nn_warp warp = train_model_warp(predictor->model, show, false);
    return train_predict_warped(predictor, set, rows, count, warp, out, progress, err);
}

bool train_predict_features(train_predictor *predictor, const float *const *features, int count, float *out,
                            avo_error *err)
{
    int capacity = predictor->graph->batch;
    size_t width = nn_shape_of(predictor->graph, predictor->features).c;
    g_autofree float *input = g_new0(float, capacity *width);
    for (int first = 0; first < count; first += capacity) {
        int rows = MIN(capacity, count - first);
        for (int i = 0; i < rows; i++)
            memcpy(input + i * width, features[first + i], width * sizeof *input);
        if (!nn_program_write(predictor->program, predictor->features, input, err) ||
            !run_batch(predictor, rows, out + (size_t)first * predictor->width, err))
            return false;
    }
    return true;
}

double train_log_sum_exp(const float *logits, int classes)
{
    double highest = logits[train_best_class(logits, classes)], sum = 0;
    for (int i = 0; i < classes; i++)
        sum += exp(logits[i] - highest);
    return highest + log(sum);
}

int train_best_class(const float *logits, int classes)
{
    int best = 0;
    for (int i = 1; i < classes; i++)
        if (logits[i] > logits[best])
            best = i;
    return best;
}
