/* The files of an EVAL folder, which `eval` writes and `compare` reads. docs/evaluation.md describes them. */
#pragma once

/* It also holds a copy of the run's TRAIN_HISTORY_FILE. */
#define EVAL_METRICS_FILE "metrics.json"
#define EVAL_PREDICTIONS_FILE "predictions.csv"
#define EVAL_CLASSES_FILE "classes.csv"
#define EVAL_CONFUSION_FILE "confusion.csv"
#define EVAL_REFUSED_FILE "refused.csv"

enum {
    EVAL_FORMAT = 1
};
