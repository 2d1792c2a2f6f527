#include "train/stage.h"

#include <math.h>

#include "common/cli/progress.h"
#include "train/schedule.h"
#include "train/state.h"
#include "train/validator.h"

typedef struct {
    train_session *session;
    const train_stage *stage;
    int number;
    int samples, steps; /* in an epoch */
    train_features *features;
    train_learner *learner;
    train_validator *validator;    /* NULL without validation photos */
    train_snapshot *latest, *best; /* the weights after the last epoch, and after the one that is kept */
    bool has_best;
    train_saving *saving;
    int epoch, step;                  /* the position: `step` updates into this epoch */
    double epoch_began, checkpointed; /* on avo_seconds' clock */
} stage_loop;

static void stage_loop_clear(stage_loop *loop)
{
    avo_error later; /* one is left only after a failure, which is the error to report */
    G_GNUC_UNUSED bool saved = train_saving_finish(loop->saving, &later);
    g_clear_pointer(&loop->latest, train_snapshot_free);
    g_clear_pointer(&loop->best, train_snapshot_free);
    g_clear_pointer(&loop->validator, train_validator_free);
    g_clear_pointer(&loop->learner, train_learner_free);
    g_clear_pointer(&loop->features, train_features_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stage_loop, stage_loop_clear)

static bool fail_diverged(const stage_loop *loop, const char *what, avo_error *err)
{
    loop->session->diverged = true;
    g_autofree char *stage =
        loop->session->recipe->stage_count > 1 ? g_strdup_printf("stage%d.", loop->number) : g_strdup("");
    return avo_fail(err,
                    "training diverged in epoch %d of stage %d: %s not finite; lower the rate, as in "
                    "--set %slearning_rate=%g",
                    loop->epoch, loop->number, what, stage, loop->stage->learning_rate / 10);
}

/* Computes once whatever features would be the same in every epoch. */
static bool gather_features(stage_loop *loop, bool training, bool validation, avo_error *err)
{
    const train_session *session = loop->session;
    const augment_regime *regime = &session->sampling.regime;
    loop->features =
        train_features_new(session->device, session->model, session->set, augment_regime_fill(regime), err);
    if (!loop->features)
        return false;
    const GPtrArray *trained = session->photos->trained, *validated = session->photos->validation;
    for (guint i = 0; training && i < trained->len; i++)
        for (int view = 0; view < regime->views.count; view++)
            train_features_want(loop->features, trained->pdata[i],
                                augment_sampler_show(session->sampler, trained->pdata[i], view));
    for (guint i = 0; validation && i < validated->len; i++)
        train_features_want(loop->features, validated->pdata[i], NN_SHOW_PHOTO);
    return train_features_gather(loop->features, err);
}

static bool prepare(stage_loop *loop, avo_error *err)
{
    const train_session *session = loop->session;
    const train_model *model = session->model;
    bool frozen = train_stage_training(loop->stage) == NN_TRAIN_ADDED && !model->spec.epa && !model->spec.csw;
    bool validates = session->photos->validation->len > 0;
    bool fixed_training = frozen && augment_sampling_is_fixed(&session->sampling);
    bool fixed_validation = frozen && validates && !model->mirror;
    if ((fixed_training || fixed_validation) && !gather_features(loop, fixed_training, fixed_validation, err))
        return false;
    loop->learner = train_learner_new(session, loop->stage, fixed_training ? loop->features : NULL, err);
    if (!loop->learner)
        return false;
    loop->latest = train_snapshot_new(loop->learner->graph, TRAIN_AVERAGES);
    loop->best = train_snapshot_new(loop->learner->graph, TRAIN_AVERAGES);
    if (validates)
        loop->validator = train_validator_new(session, fixed_validation ? loop->features : NULL, err);
    return !validates || loop->validator;
}

static bool read_totals(const stage_loop *loop, float totals[NN_TOTALS], avo_error *err)
{
    if (!nn_program_read(loop->learner->program, loop->learner->loss.totals, totals, err))
        return false;
    return isfinite(totals[NN_TOTAL_LOSS]) || fail_diverged(loop, "the loss is", err);
}

static bool checkpoint_if_due(stage_loop *loop, avo_error *err)
{
    const train_session *session = loop->session;
    if (avo_seconds() - loop->checkpointed < session->checkpoint_seconds)
        return true;
    float totals[NN_TOTALS];
    if (!train_saving_finish(g_steal_pointer(&loop->saving), err) || !read_totals(loop, totals, err))
        return false;
    train_checkpoint position = {loop->number, loop->step, avo_seconds() - loop->epoch_began, NULL};
    loop->saving = train_saving_start(loop->learner, loop->has_best ? loop->best : NULL, position, err);
    loop->checkpointed = avo_seconds();
    return loop->saving;
}

static nn_step schedule_step(const stage_loop *loop, int step)
{
    int64_t done = (int64_t)(loop->epoch - 1) * loop->steps + step;
    return (nn_step){
        .number = (int)MIN(done + 1, G_MAXINT),
        .learning_rate = (float)train_learning_rate(loop->stage, loop->steps, done),
        .average_decay = (float)train_average_decay(loop->stage, done),
    };
}

static bool run_steps(stage_loop *loop, avo_error *err)
{
    train_learner *learner = loop->learner;
    const float zeros[NN_TOTALS] = {0};
    if (loop->step == 0 && !nn_program_write(learner->program, learner->loss.totals, zeros, err))
        return false;

    int size = loop->session->recipe->batch;
    g_autofree int *order = augment_sampler_order(loop->session->sampler, loop->number, loop->epoch);
    g_autofree char *label = g_strdup_printf("stage %d, epoch %d", loop->number, loop->epoch);
    int done =
        loop->step < loop->steps ? train_piece_at(loop->samples, size, loop->step).first : loop->samples;
    g_autoptr(avo_progress) progress = avo_progress_start(label, loop->samples - done, "samples");
    while (loop->step < loop->steps) {
        train_piece piece = train_piece_at(loop->samples, size, loop->step);
        train_batch batch = {loop->number, loop->epoch, order + piece.first, piece.count};
        if (!train_learner_step(learner, &batch, schedule_step(loop, loop->step), err))
            return false;
        avo_progress_add(progress, piece.count);
        loop->step++;
        if (!checkpoint_if_due(loop, err))
            return false;
    }
    return true;
}

static bool validate(stage_loop *loop, train_epoch *epoch, avo_error *err)
{
    if (!train_validator_score(loop->validator, loop->latest, epoch, err))
        return false;
    return isfinite(epoch->valid_loss) || fail_diverged(loop, "the validation loss is", err);
}

static void announce(const stage_loop *loop, const train_epoch *epoch)
{
    g_autofree char *validation = loop->validator
                                      ? g_strdup_printf("; validation loss %.4f, accuracy %.1f%%",
                                                        epoch->valid_loss, 100 * epoch->valid_accuracy)
                                      : g_strdup("");
    avo_note("Stage %d, epoch %d of %d: loss %.4f, accuracy %.1f%%%s; %.1f s", epoch->stage, epoch->epoch,
             loop->stage->epochs, epoch->loss, 100 * epoch->accuracy, validation, epoch->seconds);
}

static bool run_epoch(stage_loop *loop, avo_error *err)
{
    float totals[NN_TOTALS];
    if (!run_steps(loop, err) || !read_totals(loop, totals, err))
        return false;
    train_epoch epoch = {
        .stage = loop->number,
        .epoch = loop->epoch,
        .steps = loop->steps,
        .samples = loop->samples,
        .learning_rate = schedule_step(loop, loop->steps - 1).learning_rate,
        .loss = totals[NN_TOTAL_LOSS] / totals[NN_TOTAL_SAMPLES],
        .accuracy = totals[NN_TOTAL_CORRECT] / totals[NN_TOTAL_SAMPLES],
        .valid_loss = NAN,
        .valid_accuracy = NAN,
    };
    bool needs_weights = loop->validator || loop->epoch == loop->stage->epochs;
    if ((needs_weights && !train_snapshot_take(loop->latest, loop->learner->program, err)) ||
        (loop->validator && !validate(loop, &epoch, err)))
        return false;
    double now = avo_seconds();
    epoch.seconds = (float)(now - loop->epoch_began);
    g_array_append_val(loop->session->history, epoch);
    announce(loop, &epoch);
    loop->epoch_began = now;
    loop->step = 0;
    return true;
}

static bool run_epochs(stage_loop *loop, avo_error *err)
{
    const train_stage *stage = loop->stage;
    train_stage_summary summary = train_stage_summarise(stage, loop->number, loop->session->history);
    while (summary.epochs < stage->epochs && !summary.stopped_early) {
        loop->epoch = summary.epochs + 1;
        if (!run_epoch(loop, err))
            return false;
        summary = train_stage_summarise(stage, loop->number, loop->session->history);
        bool may_be_kept = stage->patience || summary.epochs == stage->epochs;
        if (may_be_kept && summary.kept_epoch == loop->epoch) {
            train_snapshot *spare = loop->best;
            loop->best = loop->latest;
            loop->latest = spare;
            loop->has_best = true;
        }
    }
    return true;
}

bool train_stage_run(train_session *session, const train_checkpoint *from, avo_error *err)
{
    int samples = augment_sampler_count(session->sampler);
    g_auto(stage_loop) loop = {
        .session = session,
        .stage = &session->recipe->stages[from->stage - 1],
        .number = from->stage,
        .samples = samples,
        .steps = train_piece_count(samples, session->recipe->batch),
        .step = from->step,
        .epoch_began = avo_seconds() - from->seconds,
    };
    if (!prepare(&loop, err))
        return false;
    loop.has_best =
        loop.stage->patience && train_stage_summarise(loop.stage, loop.number, session->history).epochs;
    if (from->state && !train_state_restore(loop.learner, loop.has_best ? loop.best : NULL, from->state, err))
        return false;
    loop.checkpointed = avo_seconds();
    if (!run_epochs(&loop, err) || !train_saving_finish(g_steal_pointer(&loop.saving), err))
        return false;
    train_snapshot_put(loop.best, "", session->model->weights);
    return train_snapshot_is_finite(loop.best) || fail_diverged(&loop, "the weights are", err);
}
