/* Scores the session's model on its validation photos. */
#pragma once

#include "train/features.h"
#include "train/session.h"
#include "train/snapshot.h"

typedef struct train_validator train_validator;

/* Given `features`, which hold the validation photos', only the head runs. */
AVO_CHECKED train_validator *train_validator_new(const train_session *session, const train_features *features,
                                                 avo_error *err);
void train_validator_free(train_validator *validator);

/* Sets the epoch's valid_loss and valid_accuracy, with the weights that training has reached. */
AVO_CHECKED bool train_validator_score(train_validator *validator, const train_snapshot *weights,
                                       train_epoch *epoch, avo_error *err);
