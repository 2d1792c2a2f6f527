#include "train/keys.h"

enum {
    MAX_BATCH = 65536,
    MAX_MICRO_BATCH = 1024,
    MAX_EPOCHS = 100000,
};

const char *const train_head_norm_names[] = {"none", "before-relu", "after-relu", NULL};
const char *const train_pool_names[] = {"mean", "max", NULL};
static const char *const trains_names[] = {"head", "late-layers", "all-but-norms", "all", NULL};
static const char *const optimiser_names[] = {"adam", "sgd", NULL};
static const char *const schedule_names[] = {"constant", "polynomial", "cosine", NULL};

#define KEY(field, kind) .name = #field, .type = (kind), .offset = offsetof(train_recipe, field)
const augment_setting train_recipe_keys[] = {
    {KEY(backbone, AUGMENT_TEXT)},
    {KEY(weights, AUGMENT_TEXT)},
    {KEY(epa, AUGMENT_SWITCH)},
    {KEY(csw, AUGMENT_SWITCH)},
    {KEY(pool, AUGMENT_INTEGER), .choices = train_pool_names},
    {KEY(head, AUGMENT_LIST), .min = 1, .max = TRAIN_MAX_WIDTH},
    {KEY(head_norm, AUGMENT_INTEGER), .choices = train_head_norm_names},
    {KEY(dropout, AUGMENT_REAL), .max = 0.95},
    {KEY(drop_connect, AUGMENT_REAL), .max = 0.95},
    {KEY(size, AUGMENT_INTEGER), .max = AVO_SET_MAX_SIZE},
    {KEY(max_size, AUGMENT_INTEGER), .max = AVO_SET_MAX_SIZE},
    {KEY(crop, AUGMENT_REAL), .min = 0.1, .max = 1},
    {KEY(enlarge, AUGMENT_REAL), .min = 1, .max = 2},
    {KEY(min_area, AUGMENT_REAL), .min = 0.01, .max = 1},
    {KEY(mirror, AUGMENT_SWITCH)},
    {KEY(rotation, AUGMENT_REAL), .max = 180},
    {KEY(erase, AUGMENT_REAL), .max = 1},
    {KEY(test_mirror, AUGMENT_SWITCH)},
    {KEY(batch, AUGMENT_INTEGER), .min = 1, .max = MAX_BATCH},
    {KEY(micro_batch, AUGMENT_INTEGER), .min = 1, .max = MAX_MICRO_BATCH},
    {KEY(equal_steps, AUGMENT_SWITCH)},
    {KEY(validation, AUGMENT_REAL), .min = 0.001, .max = 0.5},
    {KEY(max_epochs, AUGMENT_INTEGER), .max = MAX_EPOCHS},
    {0},
};

#define STAGE_KEY(field, kind) .name = #field, .type = (kind), .offset = offsetof(train_stage, field)
const augment_setting train_stage_keys[] = {
    {STAGE_KEY(trains, AUGMENT_INTEGER), .choices = trains_names},
    {STAGE_KEY(epochs, AUGMENT_INTEGER), .max = MAX_EPOCHS},
    {STAGE_KEY(patience, AUGMENT_INTEGER), .max = MAX_EPOCHS},
    {STAGE_KEY(optimiser, AUGMENT_INTEGER), .choices = optimiser_names},
    {STAGE_KEY(learning_rate, AUGMENT_REAL), .max = 1e6},
    {STAGE_KEY(backbone_rate, AUGMENT_REAL), .max = 100},
    {STAGE_KEY(momentum, AUGMENT_REAL), .max = 0.999},
    {STAGE_KEY(weight_decay, AUGMENT_REAL), .max = 100},
    {STAGE_KEY(schedule, AUGMENT_INTEGER), .choices = schedule_names},
    {STAGE_KEY(final_rate, AUGMENT_REAL), .max = 1},
    {STAGE_KEY(decay_power, AUGMENT_REAL), .min = 0.01, .max = 100},
    {STAGE_KEY(decay_epochs, AUGMENT_INTEGER), .max = MAX_EPOCHS},
    {STAGE_KEY(warmup_epochs, AUGMENT_REAL), .max = MAX_EPOCHS},
    {STAGE_KEY(label_smoothing, AUGMENT_REAL), .max = 0.9},
    {STAGE_KEY(average, AUGMENT_REAL), .max = 0.99999},
    {0},
};

#define DEFAULT_STAGE                                                                              \
    {                                                                                              \
        .epochs = 10, .learning_rate = 1e-3, .backbone_rate = 1, .momentum = 0.9, .decay_power = 1 \
    }

const train_recipe train_recipe_defaults = {
    .backbone = "efficientnetv2-b0",
    .crop = 1,
    .enlarge = 1,
    .min_area = 1,
    .batch = 32,
    .micro_batch = 32,
    .validation = 0.1,
    .shared = DEFAULT_STAGE,
    .stage_count = 1,
    .stages = {DEFAULT_STAGE},
};
