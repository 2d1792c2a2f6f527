/* A stage's state in a checkpoint. Its tensors go by the model's stored names, after "value/", "average/",
 * "moment1/", "moment2/" and "best/", so that they do not depend on how a release builds its graphs. */
#pragma once

#include "train/checkpoint.h"
#include "train/learner.h"
#include "train/snapshot.h"

/* A checkpoint on its way to the disk, while training goes on. */
typedef struct train_saving train_saving;

/* Copies the learner's state, the `best` weights (or NULL) and the session's history, and starts to write
 * them as the checkpoint at `position`. The learner must outlive the result. */
AVO_CHECKED train_saving *train_saving_start(const train_learner *learner, const train_snapshot *best,
                                             train_checkpoint position, avo_error *err);
/* Waits for it and frees it. `saving` may be NULL. */
AVO_CHECKED bool train_saving_finish(train_saving *saving, avo_error *err);

/* Gives the learner the state of a checkpoint, and fills `best` unless that is NULL. */
AVO_CHECKED bool train_state_restore(train_learner *learner, train_snapshot *best, const nn_weights *state,
                                     avo_error *err);
