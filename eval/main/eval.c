/* avocet eval: scores a run on a set. */
#include <stdio.h>

#include "eval/scores/evaluate.h"
#include "train/run.h"

static double figure(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void print_summary(const json_t *metrics)
{
    if (figure(metrics, "count") == 0) {
        puts("The photos have no labels, so there are predictions but no score.");
        return;
    }
    const json_t *macro = json_object_get(metrics, "macro");
    printf("%.0f photos: accuracy %.2f%%, top-5 %.2f%%, loss %.4f; macro precision %.2f%%, recall %.2f%%, F1 "
           "%.2f%%\n",
           figure(metrics, "count"), 100 * figure(metrics, "accuracy"), 100 * figure(metrics, "top5"),
           figure(metrics, "loss"), 100 * figure(macro, "precision"), 100 * figure(macro, "recall"),
           100 * figure(macro, "f1"));
}

typedef struct {
    eval_request request;
    bool json;
} call;

static bool run(void *context, const avo_arguments *arguments, avo_error *err)
{
    call *c = context;
    c->request.run = arguments->values[0];
    c->request.set = arguments->values[1];
    g_autoptr(json_t) metrics = eval_evaluate(&c->request, err);
    if (metrics)
        (c->json ? avo_json_print : print_summary)(metrics);
    return metrics;
}

int main(int argc, char **argv)
{
    static const char *const views[] = {
        [NN_SHOW_PHOTO] = "photo", [NN_SHOW_SUBJECT] = "cutout", [NN_SHOW_BACKGROUND] = "background", NULL};
    call c = {.request = {.split = AVO_TEST, .view = NN_SHOW_PHOTO}};
    avo_option device_options[NN_DEVICE_OPTION_ROWS];
    nn_device_option_table(&c.request.device, device_options);
    const avo_option options[] = {avo_option_output(&c.request.output, "EVAL", "the folder to write"),
                                  {"split", .type = AVO_CHOICE, .value = &c.request.split,
                                   .choices = avo_split_names, .help = "the photos to score (default: test)"},
                                  {"stage", .type = AVO_INTEGER, .value = &c.request.stage,
                                   .placeholder = "N", .min = 1, .max = TRAIN_MAX_STAGES,
                                   .help = "score the weights kept after this stage, not the last"},
                                  {"view", .type = AVO_CHOICE, .value = &c.request.view, .choices = views,
                                   .help = "show the whole photo, the subject alone or the background alone"},
                                  {"name", .type = AVO_TEXT, .value = &c.request.name, .placeholder = "NAME",
                                   .help = "what `compare` calls this model, in place of its regime"},
                                  avo_option_json(&c.json),
                                  {0}};
    const avo_command command = {
        .name = "eval",
        .usage = "RUN SET -o EVAL [OPTION...]",
        .description =
            "Scores a trained run on a set, matching classes by name. Writes metrics, each photo's\n"
            "prediction, per-class figures and the confusion matrix. Photos that the run trained on\n"
            "are refused, except with --split train.",
        .example = "avocet eval runs/cutout birds -o evals/cutout",
        .min_arguments = 2,
        .max_arguments = 2,
        .result_version = 1,
        .options = {options, device_options}};
    return avo_command_run(&command, argc, argv, run, &c);
}
