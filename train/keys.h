/* The keys of a recipe and of its stages, with their ranges and defaults. */
#pragma once

#include "train/recipe.h"

enum {
    TRAIN_MAX_WIDTH = 16384 /* of a hidden layer */
};

extern const augment_setting train_recipe_keys[], train_stage_keys[];
extern const char *const train_head_norm_names[]; /* by nn_head_norm; NULL-terminated */
extern const char *const train_pool_names[];      /* by nn_pool; NULL-terminated */
extern const train_recipe train_recipe_defaults;
