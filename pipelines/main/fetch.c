/* avocet fetch: downloads what a manifest needs. */
#include "common/cli/options.h"
#include "pipelines/run.h"

static bool run(void *cores, const avo_arguments *arguments, avo_error *err)
{
    g_autoptr(pipe_plan) plan = pipe_plan_load(arguments->count, arguments->values, true, err);
    return plan && pipe_fetch(plan, *(int *)cores, err);
}

int main(int argc, char **argv)
{
    int cores;
    const avo_option options[] = {avo_option_threads(&cores), {0}};
    const avo_command command = {
        .name = "fetch",
        .usage = "MANIFEST [TARGET...] [NAME=VALUE...] [OPTION...]",
        .description =
            "Downloads every weight file and data set that a manifest needs, and prints their paths.\n"
            "`avocet run` with the same words then needs no network.",
        .example = "avocet fetch regimes masker=quick",
        .min_arguments = 1,
        .max_arguments = -1,
        .result_version = 1,
        .options = {options},
    };
    return avo_command_run(&command, argc, argv, run, &cores);
}
