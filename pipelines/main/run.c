/* avocet run: runs a manifest. */
#include <signal.h>

#include "common/cli/options.h"
#include "pipelines/run.h"

static bool check_request(const pipe_request *request, avo_error *err)
{
    if (request->executor != PIPE_SLURM && (request->slurm.detach || request->slurm.sbatch->len > 0))
        return avo_fail_call(err, "--detach and --sbatch need --executor slurm");
    if (request->cancel && (request->dry || request->status))
        return avo_fail_call(err, "--cancel does not go with -n or --status");
    return !request->json || request->dry || request->status ||
           avo_fail_call(err, "--json needs -n or --status");
}

typedef struct {
    pipe_request request;
    int stopped_by;
} call;

static bool run(void *context, const avo_arguments *arguments, avo_error *err)
{
    call *c = context;
    if (!check_request(&c->request, err))
        return false;
    g_autoptr(pipe_plan) plan = pipe_plan_load(arguments->count, arguments->values, c->request.cancel, err);
    return plan && pipe_run(plan, &c->request, &c->stopped_by, err);
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) sbatch = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    call c = {.request.slurm = {.latency = 60, .sbatch = sbatch}};
    const avo_option options[] = {
        {.name = "jobs",
         .letter = 'j',
         .type = AVO_INTEGER,
         .value = &c.request.jobs.jobs,
         .placeholder = "N",
         .min = 1,
         .max = 1024,
         .help = "jobs to run at once (default: one, or one on each GPU)"},
        {.name = "dry-run", .letter = 'n', .value = &c.request.dry, .help = "list what would run, and why"},
        {.name = "keep-going",
         .letter = 'k',
         .value = &c.request.jobs.keep_going,
         .help = "after a failure, run all that does not depend on it"},
        {.name = "always",
         .letter = 'B',
         .value = &c.request.jobs.force,
         .help = "run every job, stale or not"},
        {.name = "status", .value = &c.request.status, .help = "show how far each stage has got"},
        {.name = "json", .value = &c.request.json, .help = "with -n or --status, list every job as JSON"},
        avo_option_threads(&c.request.cores),
        {.name = "executor",
         .type = AVO_CHOICE,
         .value = &c.request.executor,
         .choices = (const char *[]){"local", "slurm", NULL},
         .help = "where jobs run (default: local)"},
        {.name = "sbatch",
         .type = AVO_LIST,
         .value = &sbatch,
         .placeholder = "OPTION",
         .help = "Slurm: an option for every job, as in --sbatch=--partition=short"},
        {.name = "detach", .value = &c.request.slurm.detach, .help = "Slurm: submit, and do not wait"},
        {.name = "cancel", .value = &c.request.cancel, .help = "Slurm: cancel this work folder's jobs"},
        {.name = "latency",
         .type = AVO_INTEGER,
         .value = &c.request.slurm.latency,
         .placeholder = "SECONDS",
         .max = 86400,
         .help = "Slurm: how long a file may take to show on another node (default: 60)"},
        {0},
    };
    const avo_command command = {
        .name = "run",
        .usage = "MANIFEST [TARGET...] [NAME=VALUE...] [OPTION...]",
        .description = "Runs the stages of a manifest that are stale, and prints what the last ones print.\n"
                       "MANIFEST is a file, or one of demo, regimes, laptop, paper and sasp. These take\n"
                       "data=, work=, masker=, seeds=, size=, epochs= and device=.",
        .example = "avocet run regimes data=birds.zip masker=quick seeds=5",
        .min_arguments = 1,
        .max_arguments = -1,
        .result_version = 1,
        .options = {options},
    };
    int status = avo_command_run(&command, argc, argv, run, &c);
    if (c.stopped_by)
        raise(c.stopped_by); /* so that a calling script stops too */
    return status;
}
