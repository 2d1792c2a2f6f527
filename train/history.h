/* history.csv: a row for each epoch, held as a GArray of train_epoch. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

#define TRAIN_HISTORY_FILE "history.csv"

typedef struct {
    int stage, epoch;                 /* from 1; epochs count within their stage */
    int steps, samples;               /* optimiser updates and training samples, in this epoch */
    float learning_rate;              /* of its last step */
    float loss, accuracy;             /* on the samples as they were trained */
    float valid_loss, valid_accuracy; /* NaN without validation photos */
    float seconds;
} train_epoch;

/* The caller's to g_free. */
char *train_history_format(const GArray *history);
AVO_CHECKED GArray *train_history_read(const char *folder, avo_error *err);
/* `name` is for messages. */
AVO_CHECKED GArray *train_history_parse(const char *name, const char *text, avo_error *err);
