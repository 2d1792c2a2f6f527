#include "train/run.h"

#include "train/record.h"

#define SUMMARY_FORMAT "{s:i, s:i, s:i, s:b}"

char *train_model_file(const char *folder, int stage, int stage_count)
{
    if (stage == stage_count)
        return g_build_filename(folder, "model.safetensors", NULL);
    return g_strdup_printf("%s/stage%d.safetensors", folder, stage);
}

json_t *train_stage_summary_json(const train_stage_summary *summary)
{
    return json_pack(SUMMARY_FORMAT, "epoch_limit", summary->epoch_limit, "epochs", summary->epochs,
                     "kept_epoch", summary->kept_epoch, "stopped_early", summary->stopped_early);
}

static bool parse_stages(train_run *run, const json_t *stages, avo_error *err)
{
    if (json_array_size(stages) == 0 || json_array_size(stages) > TRAIN_MAX_STAGES)
        return avo_fail(err, "it lists no stages, or too many");
    run->stage_count = (int)json_array_size(stages);
    for (int i = 0; i < run->stage_count; i++) {
        train_stage_summary *summary = &run->stages[i];
        int stopped_early;
        json_error_t cause;
        if (json_unpack_ex(json_array_get(stages, i), &cause, 0, SUMMARY_FORMAT, "epoch_limit",
                           &summary->epoch_limit, "epochs", &summary->epochs, "kept_epoch",
                           &summary->kept_epoch, "stopped_early", &stopped_early))
            return avo_fail(err, "%s", cause.text);
        summary->stopped_early = stopped_early;
    }
    return true;
}

static bool parse_record(train_run *run, avo_error *err)
{
    json_t *stages;
    json_int_t parameters;
    json_error_t cause;
    if (json_unpack_ex(run->json, &cause, 0,
                       "{s:s, s:o, s:s, s:i, s:i, s:i, s?o, s:s, s:s, s:s, s:s, s:I, s:o}", "recipe_name",
                       &run->recipe_name, "recipe", &run->recipe, "regime", &run->regime, "seed", &run->seed,
                       "fold", &run->fold, "folds", &run->folds, "masker", &run->masker, "set", &run->set,
                       "data", &run->data, "device", &run->device, "precision", &run->precision, "parameters",
                       &parameters, "stages", &stages))
        return avo_fail(err, "%s", cause.text);
    run->parameters = parameters;
    return parse_stages(run, stages, err);
}

static bool read_record(train_run *run, avo_error *err)
{
    g_autofree char *path = g_build_filename(run->folder, TRAIN_RUN_FILE, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return avo_fail(err,
                        "%s is not a finished run: it has no " TRAIN_RUN_FILE "; `avocet train` makes one",
                        run->folder);
    run->json = avo_json_read(path, err);
    if (!run->json)
        return false;
    if (json_integer_value(json_object_get(run->json, "format_version")) > TRAIN_RUN_FORMAT_VERSION)
        return avo_fail(err, "%s comes from a newer avocet; upgrade to open it", path);
    return parse_record(run, err) || avo_fail_within(err, "%s is damaged; restore it, or train again", path);
}

static bool read_history(train_run *run, avo_error *err)
{
    run->history = train_history_read(run->folder, err);
    for (guint i = 0; run->history && i < run->history->len; i++)
        if (g_array_index(run->history, train_epoch, i).stage > run->stage_count)
            return avo_fail(
                err, "%s/" TRAIN_HISTORY_FILE " has a stage that the run lacks; restore it, or train again",
                run->folder);
    return run->history;
}

train_run *train_run_open(const char *folder, avo_error *err)
{
    g_autoptr(train_run) run = g_new0(train_run, 1);
    run->folder = g_strdup(folder);
    return read_record(run, err) && read_history(run, err) ? g_steal_pointer(&run) : NULL;
}

void train_run_close(train_run *run)
{
    g_free(run->folder);
    json_decref(run->json);
    g_clear_pointer(&run->history, g_array_unref);
    g_free(run);
}

train_model *train_run_model(const train_run *run, int stage, avo_error *err)
{
    if (stage < 0 || stage > run->stage_count) {
        avo_fail_call(err, "%s has no stage %d; its stages are numbered from 1 to %d", run->folder, stage,
                      run->stage_count);
        return NULL;
    }
    g_autofree char *path = train_model_file(run->folder, stage ? stage : run->stage_count, run->stage_count);
    return train_model_open(path, err);
}

train_model *train_model_find(const char *path, train_run **run, avo_error *err)
{
    *run = NULL;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return train_model_open(path, err);
    *run = train_run_open(path, err);
    return *run ? train_run_model(*run, 0, err) : NULL;
}
