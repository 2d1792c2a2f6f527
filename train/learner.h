/* A stage's training program, and the feeding of its steps. */
#pragma once

#include "nn/program.h"
#include "nn/training.h"
#include "train/features.h"
#include "train/session.h"

typedef struct {
    nn_graph *graph;
    nn_program *program;
    nn_loss loss;

    const train_session *session;
    const train_stage *stage;
    const train_features *features;
    nn_tensor features_input;
    augment_batch *batch;
    /* One micro-batch on the host. */
    augment_draw *draws;
    int32_t *labels;
    uint64_t *keys;
    float *inputs;
} train_learner;

/* Starts from the session's model. Given `features`, the graph is the head alone and reads those. */
AVO_CHECKED train_learner *train_learner_new(const train_session *session, const train_stage *stage,
                                             const train_features *features, avo_error *err);
void train_learner_free(train_learner *learner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(train_learner, train_learner_free)

/* The samples of one update. */
typedef struct {
    int stage, epoch;   /* from 1 */
    const int *samples; /* as augment_sampler_draw numbers them */
    int count;
} train_batch;

/* Sums the gradients of the batch's micro-batches and updates the weights, without waiting for the device.
 * Of `step`, the number, the rate and the decay count. */
AVO_CHECKED bool train_learner_step(train_learner *learner, const train_batch *batch, nn_step step,
                                    avo_error *err);
