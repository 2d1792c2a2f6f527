/* avocet-task: what each Slurm job of `avocet run --executor slurm` starts. */
#include "common/cli/options.h"
#include "pipelines/slurm/slurm.h"

static bool run(void *latency, const avo_arguments *arguments, avo_error *err)
{
    return pipe_slurm_task(arguments->values[0], *(int *)latency, err);
}

int main(int argc, char **argv)
{
    int latency = 0;
    const avo_option options[] = {
        {.name = "latency",
         .type = AVO_INTEGER,
         .value = &latency,
         .placeholder = "SECONDS",
         .max = 86400,
         .help = "how long a file may take to show on this node"},
        {0},
    };
    const avo_command command = {
        .name = "task",
        .usage = "BATCH [OPTION...]",
        .description = "Runs one task of a job array on a compute node. Slurm starts it, on behalf of\n"
                       "`avocet run --executor slurm`; it is not meant to be typed.",
        .example = "avocet run regimes data=birds.zip device=cuda --executor slurm",
        .min_arguments = 1,
        .max_arguments = 1,
        .result_version = 1,
        .options = {options},
    };
    return avo_command_run(&command, argc, argv, run, &latency);
}
