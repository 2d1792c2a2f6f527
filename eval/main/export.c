/* avocet export: a run's model as one ONNX file. */
#include "eval/export/export.h"
#include "common/cli/options.h"

static bool run(void *path, const avo_arguments *arguments, avo_error *err)
{
    return eval_export(arguments->values[0], *(const char **)path, err);
}

int main(int argc, char **argv)
{
    const char *path = NULL;
    const avo_option options[] = {avo_option_output(&path, "FILE.onnx", "the file to write"), {0}};
    const avo_command command = {
        .name = "export",
        .usage = "RUN -o FILE.onnx",
        .description =
            "Writes a trained model as one ONNX file. It takes 8-bit RGB photos of the set's size,\n"
            "[batch, size, size, 3], and gives each class's probability. Cropping, normalising and\n"
            "the class names are inside. RUN may also be a run's safetensors file.",
        .example = "avocet export runs/cutout -o birds.onnx",
        .min_arguments = 1,
        .max_arguments = 1,
        .result_version = 1,
        .options = {options}};
    return avo_command_run(&command, argc, argv, run, (void *)&path);
}
