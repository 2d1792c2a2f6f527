/* The steps of `avocet eval`, and the record of where a score came from. */
#include "eval/scores/evaluate.h"

#include <string.h>

#include "common/base/files.h"
#include "eval/scores/folder.h"
#include "eval/scores/results.h"
#include "train/predictor.h"

enum {
    PHOTOS_AT_ONCE = 4 * TRAIN_LARGEST_BATCH /* bounds the logits held */
};

typedef struct {
    const eval_request *request;
    const train_run *run;
    const train_model *model;
    const avo_set *set;
    const eval_samples *samples;
    nn_device *device;
} evaluation;

static eval_results *answer(const evaluation *e, avo_error *err)
{
    int count = (int)e->samples->rows->len;
    size_t classes = e->model->spec.classes;
    g_autoptr(train_predictor) predictor = train_predictor_new(e->device, e->model, TRAIN_WHOLE, count, err);
    if (!predictor)
        return NULL;
    g_autoptr(eval_results) results = eval_results_new(e->model, e->samples);
    g_autofree float *logits = g_new(float, MIN(count, PHOTOS_AT_ONCE) * classes);
    g_autoptr(avo_progress) progress = avo_progress_start("scoring", count, "photos");
    for (int first = 0; first < count; first += PHOTOS_AT_ONCE) {
        int taken = MIN(PHOTOS_AT_ONCE, count - first);
        const avo_row *const *rows = (const avo_row *const *)e->samples->rows->pdata + first;
        if (!train_predict_rows(predictor, e->set, rows, taken, e->request->view, logits, progress, err))
            return NULL;
        for (int i = 0; i < taken; i++)
            if (!eval_results_add(results, first + i, logits + i * classes, err))
                return NULL;
    }
    return g_steal_pointer(&results);
}

/* What a report needs of the run, so that it can be made without it. */
static json_t *training_json(const evaluation *e)
{
    const train_run *run = e->run;
    json_t *limits = json_array();
    for (int i = 0; i < run->stage_count; i++)
        json_array_append_new(limits, json_integer(run->stages[i].epoch_limit));
    return json_pack("{ss sO sO? sO? so si ss sb ss ss ss sI}", "recipe_name", run->recipe_name, "recipe",
                     run->recipe, "regime", json_object_get(run->json, "regime_definition"), "masks",
                     run->masker, "epoch_limits", limits, "size", e->model->framing.photo_size, "fit",
                     avo_fit_names[e->model->fit], "crop_box", e->model->crop_box, "photos", run->data,
                     "device", run->device, "precision", run->precision, "parameters",
                     (json_int_t)run->parameters);
}

/* A run on samples that `augment` wrote has the regime `none`, and must not pass for one on plain photos. */
static char *model_name(const evaluation *e)
{
    const char *drawn =
        json_string_value(json_object_get(json_object_get(e->run->json, "augmented"), "regime"));
    if (e->request->name)
        return g_utf8_make_valid(e->request->name, -1);
    return drawn ? g_strconcat(drawn, ", written out", NULL) : NULL;
}

static json_t *origin_json(const evaluation *e)
{
    const eval_request *request = e->request;
    const train_run *run = e->run;
    g_autofree char *fold = run->folds ? g_strdup_printf("%d/%d", run->fold, run->folds) : NULL;
    g_autofree char *run_path = avo_path_relative(request->output, request->run);
    g_autofree char *set_path = avo_path_relative(request->output, request->set);
    g_autofree char *run_text = g_utf8_make_valid(run_path, -1), *set_text = g_utf8_make_valid(set_path, -1);
    g_autofree char *name = model_name(e);
    const json_t *view_masker = request->view == NN_SHOW_PHOTO ? NULL : e->set->header.masker;
    return json_pack("{ss? ss si ss? sO? si ss ss sO? ss si si ss ss ss so}", "name", name, "regime",
                     run->regime, "seed", run->seed, "fold", fold, "masker",
                     json_object_get(run->masker, "name"), "stage",
                     request->stage ? request->stage : run->stage_count, "split", e->samples->split, "view",
                     augment_view_names[request->view], "view_masker", json_object_get(view_masker, "name"),
                     "samples", eval_samples_digest(e->samples, e->model).hex, "refused",
                     (int)e->samples->refused->len, "classes", e->model->spec.classes, "run", run_text, "set",
                     set_text, "set_digest", e->set->digest.hex, "training", training_json(e));
}

static json_t *score_and_save(const evaluation *e, avo_error *err)
{
    g_autoptr(json_t) origin = origin_json(e);
    g_autoptr(avo_output) output = avo_output_open(e->request->output, "eval", origin, err);
    g_autoptr(eval_results) results = output ? answer(e, err) : NULL;
    if (!results)
        return NULL;
    g_autoptr(json_t) metrics = eval_results_metrics(results);
    json_object_update(metrics, origin);

    g_autofree char *history = train_history_format(e->run->history);
    g_autofree char *history_path = avo_output_path(output, TRAIN_HISTORY_FILE);
    g_autofree char *metrics_path = avo_output_path(output, EVAL_METRICS_FILE);
    if (!eval_results_save(results, output, err) ||
        !avo_file_write(history_path, history, strlen(history), err) ||
        !avo_json_write(metrics_path, metrics, err) || !avo_output_commit(output, err))
        return NULL;
    return g_steal_pointer(&metrics);
}

json_t *eval_evaluate(const eval_request *request, avo_error *err)
{
    g_autoptr(train_run) run = train_run_open(request->run, err);
    g_autoptr(train_model) model = run ? train_run_model(run, request->stage, err) : NULL;
    g_autoptr(avo_set) set = model ? avo_set_open(request->set, err) : NULL;
    g_autoptr(eval_samples) samples = set ? eval_samples_choose(run, model, set, request->split, err) : NULL;
    g_autoptr(nn_device) device = samples ? nn_device_open(&request->device, err) : NULL;
    if (!device)
        return NULL;
    avo_note("%s", nn_device_description(device));
    if (samples->refused->len)
        avo_note(
            "warning: %u photos are exact copies of ones that the run used, and are not scored; see %s/%s",
            samples->refused->len, request->output, EVAL_REFUSED_FILE);
    return score_and_save(&(evaluation){request, run, model, set, samples, device}, err);
}
