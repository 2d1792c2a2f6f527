/* What runs on a node: waits until earlier jobs' outputs show, runs one job, and leaves its outcome. */
#include "pipelines/slurm/slurm.h"

#include <unistd.h>

#include "common/base/text.h"
#include "common/cli/progress.h"
#include "pipelines/state/ask.h"
#include "pipelines/state/record.h"

typedef enum {
    SUCCEEDED,
    FAILED,
    SKIPPED,
    KILLED
} ending;

static json_t *await_json(const char *path, double deadline)
{
    json_t *value;
    while (!(value = json_load_file(path, 0, NULL)) && pipe_wait_before(deadline))
        ;
    return value;
}

static ending await_earlier(pipe_workspace *workspace, const char *folder, const json_t *names, int latency,
                            avo_error *err)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        g_autofree char *path = pipe_outcome_path(folder, name);
        double deadline = avo_seconds() + latency;
        g_autoptr(json_t) outcome = await_json(path, deadline);
        if (!json_object_get(outcome, "files")) {
            avo_fail(err, "%s did not succeed", name);
            return SKIPPED;
        }
        if (!pipe_outcome_arrives(workspace, outcome, deadline)) {
            avo_fail(err, "the output of %s has not shown on %s within %d s; raise --latency", name,
                     g_get_host_name(), latency);
            return FAILED;
        }
    }
    return SUCCEEDED;
}

static ending run_job(pipe_workspace *workspace, pipe_job *job, bool force, avo_error *err)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, job);
    if (!pipe_ask(workspace, alone, NULL, true, err) || !pipe_judge(workspace, job, force, err))
        return FAILED;
    if (pipe_job_succeeded(job))
        return SUCCEEDED;
    g_autofree char *log = pipe_log_path(workspace, job->name);
    unlink(log); /* an earlier run's log must not pass for the cause of this failure */
    if (!pipe_check_cards(alone, err))
        return FAILED;
    int stopped_by;
    bool killed;
    if (pipe_run_local(workspace, alone, &(pipe_options){.jobs = 1, .force = force}, &stopped_by, &killed,
                       err))
        return SUCCEEDED;
    if (stopped_by || killed)
        return KILLED;
    avo_fail(err, "%s", job->reason);
    return FAILED;
}

/* Everything that the job wrote and that another machine will read. */
static json_t *written_files(pipe_workspace *workspace, const pipe_job *job, avo_error *err)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, pipe_job_path(workspace, job, PIPE_RECORD));
    g_ptr_array_add(paths, pipe_job_path(workspace, job, PIPE_PRINTED));
    for (guint i = 0; i < job->outputs->len; i++)
        g_ptr_array_add(paths, g_strdup(((pipe_file *)job->outputs->pdata[i])->path));
    g_autoptr(json_t) files = json_object();
    for (guint i = 0; i < paths->len; i++) {
        const char *digest = pipe_hashes_get(workspace->hashes, paths->pdata[i], PIPE_HASH_OUTPUT, err);
        if (!digest)
            return NULL;
        json_object_set_new(files, paths->pdata[i], json_string(digest));
    }
    return g_steal_pointer(&files);
}

/* A killed job leaves no outcome, because it may yet be requeued or submitted again. */
static bool conclude(pipe_workspace *workspace, const pipe_job *job, ending end, const char *path,
                     avo_error *err)
{
    json_t *files = end == SUCCEEDED ? written_files(workspace, job, err) : NULL;
    g_autofree char *cause = files || end == SKIPPED ? NULL : g_utf8_make_valid(err->message, -1);
    g_autoptr(json_t) outcome = json_pack("{so* ss*}", "files", files, "failure", cause);
    return end != KILLED && avo_json_write(path, outcome, err) && files;
}

static int64_t slurm_number(const char *name, int64_t otherwise)
{
    const char *text = g_getenv(name);
    int64_t number;
    return text && avo_parse_integer(text, &number) ? number : otherwise;
}

bool pipe_slurm_task(const char *batch_path, int latency, avo_error *err)
{
    int64_t index = slurm_number("SLURM_ARRAY_TASK_ID", -1);
    if (index < 0)
        return avo_fail_call(err, "only Slurm runs this program; use avocet run --executor slurm");
    g_autoptr(json_t) batch = await_json(batch_path, avo_seconds() + latency);
    const json_t *task = json_array_get(json_object_get(batch, "tasks"), index);
    const char *work = json_string_value(json_object_get(batch, "work"));
    if (!task || !work)
        return avo_fail(err, "cannot read %s on %s; every node must share the work folder", batch_path,
                        g_get_host_name());
    g_setenv("HF_HUB_OFFLINE", "1", TRUE);       /* everything was fetched before the submission */
    g_setenv("CUDA_VISIBLE_DEVICES", "", FALSE); /* a card that Slurm did not hand out is someone else's */
    g_autoptr(pipe_workspace) workspace =
        pipe_workspace_open(work, (int)slurm_number("SLURM_CPUS_PER_TASK", 1));
    g_autoptr(pipe_job) job = pipe_job_from_json(json_object_get(task, "job"));
    g_autofree char *folder = g_path_get_dirname(batch_path);
    g_autofree char *outcome = pipe_outcome_path(folder, job->name);
    unlink(outcome); /* of this very job, before a requeue */
    ending end = await_earlier(workspace, folder, json_object_get(task, "after"), latency, err);
    if (end == SUCCEEDED)
        end = run_job(workspace, job, json_is_true(json_object_get(batch, "force")), err);
    return conclude(workspace, job, end, outcome, err);
}
