/* Reading a finished RUN folder. docs/training.md describes its files. */
#pragma once

#include "shards/set.h"
#include "train/history.h"
#include "train/model.h"

enum {
    TRAIN_MAX_STAGES = 8
};

typedef struct {
    int epoch_limit;
    int epochs;         /* that ran */
    int kept_epoch;     /* whose weights the stage ended with */
    bool stopped_early; /* its patience ran out */
} train_stage_summary;

/* Callers only read these fields. The strings and JSON values belong to `json`. */
typedef struct {
    char *folder;
    json_t *json; /* all of run.json */
    const char *recipe_name;
    const json_t *recipe; /* every key, resolved; without regime, seed and fold, and without paths */
    const char *regime;
    int seed;
    int fold, folds;      /* from 1; both 0 without --fold */
    const json_t *masker; /* as in the set's header; NULL if it had no masks */
    const char *set;      /* the digest of the set */
    const char *data;     /* a digest of photos.csv: equal if the same photos had the same roles */
    const char *device, *precision;
    int64_t parameters; /* values in the model */
    int stage_count;
    train_stage_summary stages[TRAIN_MAX_STAGES];
    GArray *history; /* train_epoch */
} train_run;

/* Reads run.json and history.csv. */
AVO_CHECKED train_run *train_run_open(const char *folder, avo_error *err);
void train_run_close(train_run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(train_run, train_run_close)

/* The model after a stage, from 1, or after the last if `stage` is 0. */
AVO_CHECKED train_model *train_run_model(const train_run *run, int stage, avo_error *err);
/* The last model of a run's folder, or else the model in a file. Sets *run, to NULL for a file. */
AVO_CHECKED train_model *train_model_find(const char *path, train_run **run, avo_error *err);

/* In rising order of precedence, where copies of one photo had several. */
typedef enum {
    TRAIN_UNSEEN,
    TRAIN_HELD_OUT,  /* in the fold that is to be scored, since the set has no test split */
    TRAIN_VALIDATED, /* chose the weights */
    TRAIN_TRAINED,
} train_role;

/* photos.csv: what the run did with each photo. */
typedef struct train_roles train_roles;

AVO_CHECKED train_roles *train_roles_read(const train_run *run, avo_error *err);
void train_roles_free(train_roles *roles);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(train_roles, train_roles_free)

/* For a row of any set: a photo is known by its pixels or by its source file, whatever its key. */
train_role train_roles_find(const train_roles *roles, const avo_row *row);
/* By the row's key as well as its content. A row for which this is TRAIN_UNSEEN, and train_roles_find is not,
 * is a copy, under another key, of a photo that the run used. */
train_role train_roles_find_exact(const train_roles *roles, const avo_row *row);
