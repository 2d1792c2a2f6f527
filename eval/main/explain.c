/* avocet explain: heatmaps of where trained runs look. */
#include "eval/explain/explain.h"

static bool run(void *context, const avo_arguments *arguments, avo_error *err)
{
    eval_explanation *request = context;
    request->runs = arguments->values;
    request->count = arguments->count;
    return eval_explain(request, err);
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    eval_explanation request = {.names = names, .shown = 8, .per_class = 30, .split = AVO_TEST};
    avo_option device_options[NN_DEVICE_OPTION_ROWS];
    nn_device_option_table(&request.device, device_options);
    const avo_option options[] = {
        {"data", .type = AVO_TEXT, .value = &request.set, .placeholder = "SET", .help = "the photos",
         .required = true},
        avo_option_output(&request.output, "DIR", "the folder to write"),
        {"split", .type = AVO_CHOICE, .value = &request.split, .choices = avo_split_names,
         .help = "the photos to map (default: test)"},
        {"photos", .type = AVO_INTEGER, .value = &request.shown, .placeholder = "N", .min = 1, .max = 64,
         .help = "photos to show (default: 8)"},
        {"per-class", .type = AVO_INTEGER, .value = &request.per_class, .placeholder = "N", .min = 1,
         .max = 1e6, .help = "training photos of each class to fit the linear layer to (default: 30)"},
        {"name", .type = AVO_LIST, .value = &request.names, .placeholder = "NAME",
         .help = "what to call a run; give it once for each"},
        {0}};
    const avo_command command = {
        .name = "explain",
        .usage = "RUN... --data SET -o DIR [OPTION...]",
        .description =
            "Draws class activation maps and Grad-CAM for each run, their differences, and SASP's strip\n"
            "responses and channel weights, and measures the share of each map on the subject.\n"
            "`compare --explain DIR` adds them to its report.",
        .example = "avocet explain runs/none runs/cutout --data birds -o heatmaps",
        .min_arguments = 1,
        .max_arguments = -1,
        .result_version = 1,
        .options = {options, device_options}};
    return avo_command_run(&command, argc, argv, run, &request);
}
