#include "train/state.h"

enum {
    ASPECTS = TRAIN_SECOND_MOMENTS + 1,
    BEST = ASPECTS
};

static const char *const prefixes[] = {"value/", "average/", "moment1/", "moment2/", [BEST] = "best/"};

struct train_saving {
    const char *path;
    train_checkpoint checkpoint;
    GArray *history;
    train_snapshot *snapshots[BEST + 1];
    GThread *thread;
    bool ok;
    avo_error error;
};

static bool has_aspect(const train_learner *learner, train_aspect aspect)
{
    return aspect != TRAIN_AVERAGES || learner->stage->average > 0;
}

/* Moves the loss's own state, which is the epoch's totals and f16's loss scale, out of the program or in. */
static bool move_loss_state(const train_learner *learner, const nn_weights *from, nn_weights *to,
                            avo_error *err)
{
    const nn_op *loss = nn_op_at(learner->graph, 0);
    while (loss->kind != NN_OP_LOSS)
        loss++;
    static const char *const names[] = {[1] = "totals", "loss_scale"};
    for (int k = 1; k < (int)G_N_ELEMENTS(names) && loss->out[k]; k++) {
        nn_dims dims = {1, {nn_shape_of(learner->graph, loss->out[k]).c}};
        g_autofree float *values = g_new(float, nn_dims_size(dims));
        if (to ? !nn_program_read(learner->program, loss->out[k], nn_weights_put(to, names[k], dims), err)
               : !nn_weights_read(from, names[k], dims, values, err) ||
                     !nn_program_write(learner->program, loss->out[k], values, err))
            return false;
    }
    return true;
}

static void saving_free(train_saving *saving)
{
    for (int i = 0; i <= BEST; i++)
        g_clear_pointer(&saving->snapshots[i], train_snapshot_free);
    train_checkpoint_clear(&saving->checkpoint);
    g_array_unref(saving->history);
    g_free(saving);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(train_saving, saving_free)

static void *save(void *data)
{
    train_saving *saving = data;
    for (int i = 0; i <= BEST; i++) {
        if (saving->snapshots[i])
            train_snapshot_put(saving->snapshots[i], prefixes[i], saving->checkpoint.state);
        g_clear_pointer(&saving->snapshots[i], train_snapshot_free);
    }
    saving->ok = train_checkpoint_write(saving->path, &saving->checkpoint, saving->history, &saving->error);
    train_checkpoint_clear(&saving->checkpoint);
    return NULL;
}

train_saving *train_saving_start(const train_learner *learner, const train_snapshot *best,
                                 train_checkpoint position, avo_error *err)
{
    const train_session *session = learner->session;
    g_autoptr(train_saving) saving = g_new(train_saving, 1);
    *saving = (train_saving){session->checkpoint, position, g_array_copy(session->history),
                             .snapshots[BEST] = best ? train_snapshot_copy(best) : NULL};
    saving->checkpoint.state = nn_weights_new();
    for (train_aspect aspect = 0; aspect < (train_aspect)ASPECTS; aspect++) {
        if (!has_aspect(learner, aspect))
            continue;
        saving->snapshots[aspect] = train_snapshot_new(learner->graph, aspect);
        if (!train_snapshot_take(saving->snapshots[aspect], learner->program, err))
            return NULL;
    }
    if (!move_loss_state(learner, NULL, saving->checkpoint.state, err))
        return NULL;
    GError *cause = NULL;
    saving->thread = g_thread_try_new("checkpoint", save, saving, &cause);
    return saving->thread || avo_fail_glib(err, cause) ? g_steal_pointer(&saving) : NULL;
}

bool train_saving_finish(train_saving *saving, avo_error *err)
{
    if (!saving)
        return true;
    g_thread_join(saving->thread);
    bool ok = saving->ok || avo_fail(err, "%s", saving->error.message);
    saving_free(saving);
    return ok;
}

bool train_state_restore(train_learner *learner, train_snapshot *best, const nn_weights *state,
                         avo_error *err)
{
    for (train_aspect aspect = 0; aspect < (train_aspect)ASPECTS; aspect++) {
        if (!has_aspect(learner, aspect))
            continue;
        g_autoptr(train_snapshot) snapshot = train_snapshot_new(learner->graph, aspect);
        if (!train_snapshot_get(snapshot, prefixes[aspect], state, err) ||
            !train_snapshot_restore(snapshot, learner->program, err))
            return false;
    }
    return move_loss_state(learner, state, NULL, err) &&
           (!best || train_snapshot_get(best, prefixes[BEST], state, err));
}
