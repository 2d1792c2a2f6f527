/* Inference: the one path that validation, frozen features, `eval` and `predict` take. */
#pragma once

#include "common/cli/progress.h"
#include "nn/device.h"
#include "nn/warp.h"
#include "shards/set.h"
#include "train/model.h"
#include "train/snapshot.h"

typedef enum {
    TRAIN_WHOLE, /* photos to logits, with mirrored testing if the model has it */
    TRAIN_BODY,  /* photos to features */
    TRAIN_HEAD,  /* features to logits */
} train_part;

enum {
    TRAIN_LARGEST_BATCH = 256
};

typedef struct train_predictor train_predictor;

/* For about `count` samples at a time, which it takes in batches that suit the device. The device and the
 * model must outlive it. */
AVO_CHECKED train_predictor *train_predictor_new(nn_device *device, const train_model *model, train_part part,
                                                 int count, avo_error *err);
void train_predictor_free(train_predictor *predictor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(train_predictor, train_predictor_free)

int train_predictor_batch(const train_predictor *predictor);
/* Takes the snapshot's weights in place of the model's, which may change too. */
AVO_CHECKED bool train_predictor_borrow(train_predictor *predictor, const train_snapshot *weights,
                                        avo_error *err);

/* Each of these takes any count, and fills `out` with the logits or features of each. */

/* Photos of the model's framing.photo_size, whose ids are -1. */
AVO_CHECKED bool train_predict_photos(train_predictor *predictor, const nn_photo *photos, int count,
                                      nn_show show, float *out, avo_error *err);
/* Rows of a set of that size, in either storage form. `progress` may be NULL. */
AVO_CHECKED bool train_predict_rows(train_predictor *predictor, const avo_set *set,
                                    const avo_row *const *rows, int count, nn_show show, float *out,
                                    avo_progress *progress, avo_error *err);
/* The same, through a warp of the caller's. */
AVO_CHECKED bool train_predict_warped(train_predictor *predictor, const avo_set *set,
                                      const avo_row *const *rows, int count, nn_warp warp, float *out,
                                      avo_progress *progress, avo_error *err);
/* For TRAIN_HEAD. */
AVO_CHECKED bool train_predict_features(train_predictor *predictor, const float *const *features, int count,
                                        float *out, avo_error *err);

/* The logarithm of the softmax's denominator: a class has the probability exp(logit - this). */
double train_log_sum_exp(const float *logits, int classes);
/* The first of the highest. */
int train_best_class(const float *logits, int classes);
