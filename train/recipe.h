/* A recipe: the network, its input pipeline and its stages. docs/training.md describes every key. */
#pragma once

#include "augment/regimes/geometry.h"
#include "nn/models/classifier.h"
#include "train/run.h"

typedef enum {
    TRAIN_CONSTANT,
    TRAIN_POLYNOMIAL,
    TRAIN_COSINE,
} train_schedule;

typedef struct {
    int trains; /* counts from NN_TRAIN_ADDED: see train_stage_training */
    int epochs, patience;
    int optimiser; /* nn_optimiser_kind */
    double learning_rate, backbone_rate, momentum, weight_decay;
    int schedule; /* train_schedule */
    double final_rate, decay_power, warmup_epochs;
    int decay_epochs;
    double label_smoothing, average;
} train_stage;

typedef struct {
    char *name;
    GPtrArray *files; /* avo_yaml: the recipe's own, and then those that it extends */

    char backbone[AUGMENT_MAX_PATH], weights[AUGMENT_MAX_PATH];
    bool epa, csw;
    int pool; /* nn_pool */
    augment_list head;
    int head_norm; /* nn_head_norm */
    double dropout, drop_connect;

    int size, max_size;
    double crop, enlarge, min_area, rotation, erase;
    bool mirror, test_mirror;

    int batch, micro_batch;
    bool equal_steps;
    double validation;
    int max_epochs;

    nn_classifier_spec spec; /* follows from the keys, but for the class count */
    train_stage shared;      /* the stage keys given outside `stages` */
    int stage_count;
    train_stage stages[TRAIN_MAX_STAGES];
} train_recipe;

/* `source` is a shipped recipe's name or a file. `overrides` holds KEY=VALUE texts, and may be NULL. */
AVO_CHECKED train_recipe *train_recipe_load(const char *source, const GPtrArray *overrides, avo_error *err);
void train_recipe_free(train_recipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(train_recipe, train_recipe_free)

/* A shipped regime, or one that the recipe defines. */
AVO_CHECKED bool train_recipe_regime(const train_recipe *recipe, const char *name, augment_regime *regime,
                                     avo_error *err);
/* The input pipeline for a set's photos. Fails if they are smaller than the recipe needs. */
AVO_CHECKED bool train_recipe_framing(const train_recipe *recipe, const avo_set *set,
                                      augment_framing *framing, avo_error *err);
/* Where the backbone's weights come from, as avo_hub_fetch takes it. The caller's to g_free. */
char *train_recipe_weights(const train_recipe *recipe);
/* Whether validation photos choose the weights of any stage. */
bool train_recipe_validates(const train_recipe *recipe);
nn_classifier_training train_stage_training(const train_stage *stage);

json_t *train_recipe_json(const train_recipe *recipe);
/* A release may add keys, whose defaults must mean what their absence did. Each of these returns a copy of a
 * recipe's JSON that is the same in every release: with every key of this one, or without those at their
 * defaults. */
json_t *train_recipe_json_completed(const json_t *recipe);
json_t *train_recipe_json_pruned(const json_t *recipe);
/* A recipe file that gives the same recipe and defines the regime. The caller's to g_free. */
char *train_recipe_yaml(const train_recipe *recipe, const augment_regime *regime);
