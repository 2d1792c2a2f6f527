/* The files of a RUN folder, as writing and reading both name them. */
#pragma once

#include "train/run.h"

#define TRAIN_RUN_FILE "run.json"
#define TRAIN_RECIPE_FILE "recipe.yaml"
#define TRAIN_PHOTOS_FILE "photos.csv"
#define TRAIN_CHECKPOINT_FILE "checkpoint.safetensors"

enum {
    TRAIN_RUN_FORMAT_VERSION = 1
};

/* The model after a stage, from 1. The caller's to g_free. */
char *train_model_file(const char *folder, int stage, int stage_count);
json_t *train_stage_summary_json(const train_stage_summary *summary);
