#include "train/train.h"

#include <string.h>

#include "common/base/files.h"
#include "common/cli/output.h"
#include "common/cli/progress.h"
#include "common/net/hub.h"
#include "train/record.h"
#include "train/schedule.h"
#include "train/stage.h"

typedef struct {
    const train_job *job;
    train_session session;
    char *pretrained; /* the file */
    char *roles;      /* the text of photos.csv */
    json_t *record;   /* run.json; until training ends, only what decides the result */
    avo_output *output;
} training;

static void training_clear(training *t)
{
    train_session *session = &t->session;
    g_clear_pointer(&t->output, avo_output_close);
    json_decref(t->record);
    g_free(t->roles);
    g_free(t->pretrained);
    g_free(session->checkpoint);
    g_array_unref(session->history);
    g_clear_pointer(&session->model, train_model_free);
    g_clear_pointer(&session->sampler, augment_sampler_free);
    g_clear_pointer(&session->photos, train_photos_free);
    g_clear_pointer(&session->device, nn_device_close);
    g_clear_pointer(&session->set, avo_set_close);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(training, training_clear)

static bool choose_photos(training *t, avo_error *err)
{
    const train_job *job = t->job;
    train_session *session = &t->session;
    session->set = avo_set_open(job->set, err);
    session->sampling =
        (augment_sampling){.regime = job->regime, .equal_steps = job->recipe->equal_steps, .seed = job->seed};
    if (!session->set || !train_recipe_framing(job->recipe, session->set, &session->sampling.framing, err) ||
        !augment_sampling_check(&session->sampling, session->set, err))
        return false;

    g_autoptr(avo_findings) findings = job->audit ? avo_findings_read(job->audit, session->set, err) : NULL;
    if (job->audit && !findings)
        return false;
    train_division division = {job->fold, job->folds, train_recipe_validates(job->recipe),
                               job->recipe->validation, findings};
    session->photos = train_photos_divide(session->set, &division, err);
    if (session->photos)
        t->roles = train_photos_format(session->photos);
    return session->photos;
}

static const json_t *masker_of(const avo_set *set)
{
    return set->header.augmented ? json_object_get(set->header.augmented, "masker") : set->header.masker;
}

static bool describe(training *t, avo_error *err)
{
    const train_job *job = t->job;
    const train_session *session = &t->session;
    const train_photos *photos = session->photos;
    g_autofree char *source = train_recipe_weights(job->recipe);
    avo_digest weights;
    t->pretrained = avo_hub_fetch(source, err);
    /* Opened first, so that a large file of another kind is refused before it is read through. */
    g_autoptr(nn_weights) opened = t->pretrained ? nn_weights_open(t->pretrained, err) : NULL;
    if (!opened || !avo_digest_file(t->pretrained, &weights, err))
        return false;

    json_t *recipe = train_recipe_json(job->recipe);
    json_object_set_new(recipe, "weights", json_string(weights.hex));
    json_object_set_new(recipe, "size", json_integer(session->sampling.framing.input_size));
    t->record = json_pack(
        "{s:i, s:s, s:s, s:i, s:i, s:i, s:O*, s:O*, s:s, s:s, s:{s:i, s:i, s:i}, s:s, s:s, s:i, s:o, s:o}",
        "format_version", TRAIN_RUN_FORMAT_VERSION, "recipe_name", job->recipe->name, "regime",
        job->regime.name, "seed", job->seed, "fold", job->fold, "folds", job->folds, "masker",
        masker_of(session->set), "augmented", session->set->header.augmented, "set", session->set->digest.hex,
        "data", avo_digest_bytes(t->roles, strlen(t->roles)).hex, "photos", "trained",
        (int)photos->trained->len, "validation", (int)photos->validation->len, "held_out",
        (int)photos->held_out->len, "device", nn_device_kind(session->device), "precision",
        nn_type_name(nn_device_target(session->device).precision), "threads",
        nn_device_threads(session->device), "regime_definition", augment_regime_json(&job->regime), "recipe",
        recipe);
    return true;
}

static bool load_photos(training *t, avo_error *err)
{
    train_session *session = &t->session;
    const GPtrArray *trained = session->photos->trained;
    int threads = nn_device_threads(session->device);
    if (!avo_set_load(session->set, AVO_TRAIN, threads, err) ||
        !avo_set_load(session->set, AVO_VALID, threads, err))
        return false;
    session->sampler =
        augment_sampler_new(&session->sampling, session->set, (const avo_row *const *)trained->pdata,
                            (int)trained->len, threads, err);
    return session->sampler;
}

static train_model *blank_model(const train_session *session)
{
    const avo_set_header *header = &session->set->header;
    train_model *model = g_new(train_model, 1);
    *model = (train_model){
        .spec = session->recipe->spec,
        .classes = g_strdupv(header->classes),
        .fit = header->fit,
        .crop_box = header->crop_box,
        .framing = augment_framing_whole(header->size),
        .mirror = session->recipe->test_mirror,
    };
    model->spec.classes = header->class_count;
    model->framing.input_size = session->sampling.framing.input_size;
    model->framing.crop = session->sampling.framing.crop;
    return model;
}

/* The model as `stage` starts. */
static bool load_model(training *t, int stage, avo_error *err)
{
    train_session *session = &t->session;
    train_model *model = session->model = blank_model(session);
    g_autoptr(nn_graph) g = nn_graph_new(nn_device_target(session->device), 1);
    train_model_build(model, g);
    json_object_set_new(t->record, "parameters", json_integer((json_int_t)nn_graph_stored_values(g)));

    g_autofree char *path =
        stage > 1 ? train_model_file(avo_output_folder(t->output), stage - 1, session->recipe->stage_count)
                  : g_strdup(t->pretrained);
    model->weights = nn_weights_open(path, err);
    if (!model->weights)
        return false;
    if (stage == 1) {
        /* The file may be another run's model, of which only the backbone is wanted. */
        for (const char *const *added = nn_classifier_added; *added; added++)
            nn_weights_drop(model->weights, *added);
        nn_weights_start_fresh(model->weights, g, t->job->seed);
    }
    return nn_weights_match(model->weights, g, model->spec.backbone->unused, err);
}

static bool find_position(training *t, train_checkpoint *position, avo_error *err)
{
    train_session *session = &t->session;
    if (!g_file_test(session->checkpoint, G_FILE_TEST_EXISTS))
        return true;
    if (!train_checkpoint_read(session->checkpoint, position, &session->history, err))
        return avo_fail_within(err, "cannot resume; remove %s to start again", avo_output_folder(t->output));
    int stage = position->stage;
    if (stage <= session->recipe->stage_count)
        avo_note("Resuming stage %d after step %d of epoch %d", stage, position->step,
                 train_stage_summarise(&session->recipe->stages[stage - 1], stage, session->history).epochs +
                     1);
    return true;
}

static bool run_stages(training *t, avo_error *err)
{
    train_session *session = &t->session;
    int count = session->recipe->stage_count;
    g_auto(train_checkpoint) position = {.stage = 1};
    if (!find_position(t, &position, err) || !load_model(t, position.stage, err) || !load_photos(t, err))
        return false;
    avo_note("Training %s, regime %s, on %u photos with %u for validation; %s", session->recipe->name,
             t->job->regime.name, session->photos->trained->len, session->photos->validation->len,
             nn_device_description(session->device));
    while (position.stage <= count) {
        g_autofree char *path = train_model_file(avo_output_folder(t->output), position.stage, count);
        if (!train_stage_run(session, &position, err) || !train_model_save(session->model, path, err))
            return false;
        train_checkpoint_clear(&position);
        position = (train_checkpoint){.stage = position.stage + 1};
        if (!train_checkpoint_write(session->checkpoint, &position, session->history, err))
            return false;
    }
    return true;
}

static bool write_text(const training *t, const char *name, const char *text, avo_error *err)
{
    g_autofree char *path = avo_output_path(t->output, name);
    return avo_file_write(path, text, strlen(text), err);
}

static bool write_record(training *t, const char *path, avo_error *err)
{
    const train_recipe *recipe = t->job->recipe;
    json_t *stages = json_array();
    for (int i = 0; i < recipe->stage_count; i++) {
        train_stage_summary summary = train_stage_summarise(&recipe->stages[i], i + 1, t->session.history);
        json_array_append_new(stages, train_stage_summary_json(&summary));
    }
    json_object_set_new(t->record, "stages", stages);
    g_autofree char *yaml = train_recipe_yaml(recipe, &t->job->regime);
    g_autofree char *history = train_history_format(t->session.history);
    return write_text(t, TRAIN_RECIPE_FILE, yaml, err) && write_text(t, TRAIN_HISTORY_FILE, history, err) &&
           write_text(t, TRAIN_PHOTOS_FILE, t->roles, err) && avo_json_write(path, t->record, err);
}

bool train_job_run(const train_job *job, avo_error *err)
{
    g_auto(training) t = {
        .job = job,
        .session = {.recipe = job->recipe,
                    .history = g_array_new(false, false, sizeof(train_epoch)),
                    .checkpoint_seconds = job->checkpoint_seconds},
    };
    if (!choose_photos(&t, err))
        return false;
    t.session.device = nn_device_open(&job->device, err);
    if (!t.session.device || !describe(&t, err))
        return false;
    g_autoptr(json_t) identity = json_copy(t.record);
    json_object_set_new(identity, "recipe", train_recipe_json_pruned(json_object_get(t.record, "recipe")));
    t.output = avo_output_open(job->output, "train", identity, err);
    if (!t.output)
        return false;
    t.session.checkpoint = avo_output_path(t.output, TRAIN_CHECKPOINT_FILE);

    /* The record is written last, so a folder that has it was interrupted only on its way to its name. */
    g_autofree char *record = avo_output_path(t.output, TRAIN_RUN_FILE);
    if (!g_file_test(record, G_FILE_TEST_EXISTS) && !(run_stages(&t, err) && write_record(&t, record, err))) {
        if (t.session.diverged)
            avo_output_discard(t.output);
        return false;
    }
    return avo_tree_remove(t.session.checkpoint, err) && avo_output_commit(t.output, err);
}
