/* A copy on the host of something that training changes. It stays in the engine's layout, so taking it is a
 * few large reads, and a card hardly waits. */
#pragma once

#include "nn/program.h"

typedef enum {
    TRAIN_VALUES,   /* trained parameters and running statistics */
    TRAIN_AVERAGES, /* the same, but trained parameters by their moving averages if there are any */
    TRAIN_FIRST_MOMENTS,
    TRAIN_SECOND_MOMENTS,
} train_aspect;

typedef struct train_snapshot train_snapshot;

/* Of zeros. The graph has its optimiser, and must outlive the snapshot. */
train_snapshot *train_snapshot_new(const nn_graph *g, train_aspect aspect);
train_snapshot *train_snapshot_copy(const train_snapshot *snapshot);
void train_snapshot_free(train_snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(train_snapshot, train_snapshot_free)

/* From and to the program of its graph. */
AVO_CHECKED bool train_snapshot_take(train_snapshot *snapshot, nn_program *program, avo_error *err);
AVO_CHECKED bool train_snapshot_restore(const train_snapshot *snapshot, nn_program *program, avo_error *err);
bool train_snapshot_is_finite(const train_snapshot *snapshot);

/* To and from tensors in their stored layouts, each named `prefix` and then its stored name. */
void train_snapshot_put(const train_snapshot *snapshot, const char *prefix, nn_weights *weights);
AVO_CHECKED bool train_snapshot_get(train_snapshot *snapshot, const char *prefix, const nn_weights *weights,
                                    avo_error *err);

/* Loads the program of another graph of the same model: from the snapshot where it can, and otherwise from
 * `weights`, in which it first renews the tensors that parameters are derived from. */
AVO_CHECKED bool train_snapshot_lend(const train_snapshot *snapshot, const nn_graph *g, nn_program *program,
                                     nn_weights *weights, avo_error *err);
