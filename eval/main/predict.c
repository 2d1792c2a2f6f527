/* avocet predict: the most likely classes of image files. */
#include "eval/predict/predict.h"
#include "shards/set.h"

static bool run(void *context, const avo_arguments *arguments, avo_error *err)
{
    eval_prediction *request = context;
    request->run = arguments->values[0];
    request->paths = arguments->values + 1;
    request->path_count = arguments->count - 1;
    return eval_predict(request, err);
}

int main(int argc, char **argv)
{
    eval_prediction request = {.top = 5};
    avo_option device_options[NN_DEVICE_OPTION_ROWS];
    nn_device_option_table(&request.device, device_options);
    const avo_option options[] = {{"top", 'k', AVO_INTEGER, &request.top, "K",
                                   "classes to give for each photo (default: 5)", .min = 1,
                                   .max = AVO_SET_MAX_CLASSES},
                                  avo_option_json(&request.json),
                                  {0}};
    const avo_command command = {
        .name = "predict",
        .usage = "RUN IMAGE|FOLDER... [OPTION...]",
        .description =
            "Prints the most likely classes of each photo, as CSV. Photos are prepared exactly as the\n"
            "run's own were. Folders are searched at any depth. RUN may also be a run's\n"
            "safetensors file.",
        .example = "avocet predict runs/cutout garden/ --top 3",
        .min_arguments = 2,
        .max_arguments = -1,
        .result_version = 1,
        .options = {options, device_options}};
    return avo_command_run(&command, argc, argv, run, &request);
}
