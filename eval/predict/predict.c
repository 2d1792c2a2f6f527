/* Decodes a group of files in parallel, as `ingest` would, and then runs the model on it. */
#include "eval/predict/predict.h"

#include <math.h>
#include <stdio.h>

#include "common/base/files.h"
#include "common/csv/csv.h"
#include "common/image/files.h"
#include "common/parallel/parallel.h"
#include "eval/scores/metrics.h"
#include "train/predictor.h"
#include "train/run.h"

typedef struct {
    const eval_prediction *request;
    const train_model *model;
    train_predictor *predictor;
    int threads;
    json_t *answers; /* gathered only for --json */
    int failures;

    /* The group in hand. */
    avo_image_file *const *files;
    uint8_t *pixels;
    char **errors; /* NULL for each file that was read */
} session;

static uint8_t *pixels_of(const session *s, int64_t index)
{
    size_t size = s->model->framing.photo_size;
    return s->pixels + index * size * size * 3;
}

static bool decode(const train_model *model, const char *path, uint8_t *pixels, avo_error *err)
{
    size_t size;
    g_autofree char *bytes = avo_file_read(path, AVO_IMAGE_MAX_BYTES, &size, err);
    if (!bytes)
        return false;
    avo_image_info info;
    if (!avo_image_probe(bytes, size, &info, err))
        return avo_fail_within(err, "%s", path);
    avo_frame frame = avo_frame_make(info.width, info.height, NULL, model->fit, model->framing.photo_size);
    return avo_image_decode_fit(bytes, size, &info, &frame, pixels, err) || avo_fail_within(err, "%s", path);
}

static bool decode_step(void *context, int64_t index, G_GNUC_UNUSED int worker, G_GNUC_UNUSED avo_error *err)
{
    session *s = context;
    avo_error cause = {0};
    bool read = decode(s->model, s->files[index]->path, pixels_of(s, index), &cause);
    s->errors[index] = read ? NULL : g_strdup(cause.message);
    return true;
}

static bool report(session *s, const char *path, const float *logits, avo_error *err)
{
    int classes = s->model->spec.classes;
    double normaliser = train_log_sum_exp(logits, classes);
    if (!isfinite(normaliser))
        return avo_fail(err, "%s: the model's answer is not a number; try --precision f32", path);
    g_autoptr(GString) csv = g_string_new(NULL);
    g_autoptr(json_t) top = json_array();
    for (int rank = 1, best = -1; rank <= MIN(s->request->top, classes); rank++) {
        best = eval_next_best(logits, classes, best);
        double probability = exp(logits[best] - normaliser);
        json_array_append_new(
            top, json_pack("{ss sf}", "class", s->model->classes[best], "probability", probability));
        avo_csv_add_text(csv, path);
        avo_csv_add_integer(csv, rank);
        avo_csv_add_text(csv, s->model->classes[best]);
        avo_csv_add_real(csv, round(probability * 1e6) / 1e6);
        avo_csv_end_row(csv);
    }
    g_autofree char *text = g_utf8_make_valid(path, -1);
    if (s->request->json)
        json_array_append_new(s->answers, json_pack("{ss sO}", "file", text, "top", top));
    else
        fputs(csv->str, stdout);
    return true;
}

static bool classify_group(session *s, int count, avo_error *err)
{
    if (!avo_parallel_on_team(count, s->threads, decode_step, s, err))
        return false;
    g_autofree nn_photo *photos = g_new(nn_photo, count);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (int i = 0; i < count; i++) {
        g_autofree char *error = s->errors[i];
        if (error) {
            fprintf(stderr, "avocet predict: %s\n", error);
            s->failures++;
        } else {
            photos[paths->len] = (nn_photo){.pixels = pixels_of(s, i), .id = -1};
            g_ptr_array_add(paths, s->files[i]->path);
        }
    }
    size_t classes = s->model->spec.classes;
    g_autofree float *logits = g_new(float, count *classes);
    if (!train_predict_photos(s->predictor, photos, (int)paths->len, NN_SHOW_PHOTO, logits, err))
        return false;
    for (guint i = 0; i < paths->len; i++)
        if (!report(s, paths->pdata[i], logits + i * classes, err))
            return false;
    fflush(stdout);
    return true;
}

static bool classify_files(session *s, const GPtrArray *files, avo_error *err)
{
    /* Whole batches, with two files or more for each decoding thread. */
    int batch = train_predictor_batch(s->predictor), batches = (2 * s->threads + batch - 1) / batch;
    int group = MIN((int)files->len, batches * batch), size = s->model->framing.photo_size;
    g_autofree uint8_t *pixels = s->pixels = g_malloc_n(group, (size_t)size * size * 3);
    g_autofree char **errors = s->errors = g_new(char *, group);
    g_autoptr(json_t) answers = s->answers = json_array();
    if (!s->request->json)
        puts("file,rank,class,probability");
    for (int first = 0; first < (int)files->len; first += group) {
        s->files = (avo_image_file *const *)files->pdata + first;
        if (!classify_group(s, MIN(group, (int)files->len - first), err))
            return false;
    }
    if (s->request->json)
        avo_json_print(answers);
    return s->failures == 0 || avo_fail(err, "%d of %u files could not be read", s->failures, files->len);
}

bool eval_predict(const eval_prediction *request, avo_error *err)
{
    g_autoptr(train_run) run = NULL;
    g_autoptr(train_model) model = train_model_find(request->run, &run, err);
    g_autoptr(GPtrArray) files = model ? avo_image_list(request->paths, request->path_count, err) : NULL;
    g_autoptr(nn_device) device = files ? nn_device_open(&request->device, err) : NULL;
    if (!device)
        return false;
    avo_note("%s", nn_device_description(device));
    if (model->crop_box)
        avo_note("warning: %s was trained on box crops, so crop each photo to its subject first",
                 request->run);
    g_autoptr(train_predictor) predictor =
        train_predictor_new(device, model, TRAIN_WHOLE, (int)files->len, err);
    session s = {
        .request = request, .model = model, .predictor = predictor, .threads = nn_device_threads(device)};
    return predictor && classify_files(&s, files, err);
}
