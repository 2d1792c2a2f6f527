/* avocet train: trains a classifier on a set. */
#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "common/base/text.h"
#include "train/train.h"

typedef struct {
    train_job job;
    const char *recipe, *regime, *fold;
    GPtrArray *overrides;
    bool json;
} call;

static bool parse_fold(const char *text, train_job *job, avo_error *err)
{
    enum {
        MAX_FOLDS = 1000
    };
    g_auto(GStrv) sides = g_strsplit(text, "/", 2);
    int64_t fold, folds;
    if (g_strv_length(sides) != 2 || !avo_parse_integer(sides[0], &fold) ||
        !avo_parse_integer(sides[1], &folds) || folds < 2 || folds > MAX_FOLDS || fold < 1 || fold > folds)
        return avo_fail_call(
            err, "--fold takes I/K, such as 1/10, with I from 1 to K and K from 2 to %d, not '%s'", MAX_FOLDS,
            text);
    job->fold = (int)fold;
    job->folds = (int)folds;
    return true;
}

static void print_needs(const train_recipe *recipe)
{
    g_autofree char *regimes = augment_regimes_path();
    g_autofree char *weights = train_recipe_weights(recipe);
    for (guint i = 0; i < recipe->files->len; i++)
        puts(((const avo_yaml *)recipe->files->pdata[i])->file);
    printf("%s\n%s\n", regimes, weights);
}

static bool print_result(const call *c, avo_error *err)
{
    g_autoptr(train_run) run = train_run_open(c->job.output, err);
    if (!run)
        return false;
    if (c->json) {
        avo_json_print(run->json);
        return true;
    }
    for (guint i = 0; i < run->history->len; i++) {
        const train_epoch *epoch = &g_array_index(run->history, train_epoch, i);
        const train_stage_summary *stage = &run->stages[epoch->stage - 1];
        if (epoch->epoch != stage->kept_epoch)
            continue;
        printf("%s: stage %d kept epoch %d of %d", run->folder, epoch->stage, epoch->epoch, stage->epochs);
        if (!isnan(epoch->valid_loss))
            printf(", with validation accuracy %.1f%%", 100 * epoch->valid_accuracy);
        putchar('\n');
    }
    return true;
}

static bool run(void *context, const avo_arguments *arguments, avo_error *err)
{
    call *c = context;
    g_autoptr(train_recipe) recipe = train_recipe_load(c->recipe, c->overrides, err);
    if (!recipe || !train_recipe_regime(recipe, c->regime, &c->job.regime, err) ||
        (c->fold && !parse_fold(c->fold, &c->job, err)) || !nn_device_options_check(&c->job.device, err))
        return false;
    if (arguments->needs) {
        print_needs(recipe);
        return true;
    }
    c->job.recipe = recipe;
    c->job.set = arguments->values[0];
    return train_job_run(&c->job, err) && print_result(c, err);
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) overrides = g_ptr_array_new();
    call c = {.job.checkpoint_seconds = 30, .recipe = "two-stage", .regime = "none", .overrides = overrides};
    avo_option device_options[NN_DEVICE_OPTION_ROWS];
    nn_device_option_table(&c.job.device, device_options);
    const avo_option options[] = {
        avo_option_output(&c.job.output, "RUN", "the folder to write"),
        {"recipe", .type = AVO_TEXT, .value = &c.recipe, .placeholder = "NAME|FILE",
         .help = "two-stage (the default), tuned, probe, sasp, resnet50, or a YAML file"},
        {"regime", .type = AVO_TEXT, .value = &c.regime, .placeholder = "NAME",
         .help = "none (the default), classic, cutout, hybrid, swap, or one that the recipe defines"},
        {"seed", 0, AVO_INTEGER, &c.job.seed, "N",
         "decides the new weights, the order and the augmentation (default: 0)", .max = INT_MAX},
        {"fold", .type = AVO_TEXT, .value = &c.fold, .placeholder = "I/K",
         .help = "hold out fold I of K stratified folds over train and valid"},
        {"set", .type = AVO_LIST, .value = &c.overrides, .placeholder = "KEY=VALUE",
         .help = "change a key of the recipe or of every stage; stageN.KEY changes one stage"},
        {"audit", .type = AVO_TEXT, .value = &c.job.audit, .placeholder = "DIR",
         .help = "keep the copies that `shards audit` found on one side of the validation"},
        {"checkpoint-seconds", 0, AVO_REAL, &c.job.checkpoint_seconds, "S",
         "the time between checkpoints (default: 30)", .max = 86400},
        avo_option_json(&c.json),
        {0},
    };
    const avo_command command = {
        .name = "train",
        .usage = "SET -o RUN [OPTION...]",
        .description =
            "Trains a classifier on a set, by a recipe and under an augmentation regime. After an\n"
            "interruption, the same command resumes.",
        .example = "avocet train masked -o runs/hybrid --regime hybrid --seed 1 --set max_epochs=10",
        .min_arguments = 1,
        .max_arguments = 1,
        .result_version = 2,
        .lists_needs = true,
        .options = {options, device_options},
    };
    return avo_command_run(&command, argc, argv, run, &c);
}
