/* The order of a run: check, fetch, judge, execute, show. */
#include "pipelines/run.h"

#include "common/cli/progress.h"
#include "common/net/hub.h"
#include "pipelines/execute/child.h"
#include "pipelines/execute/prepare.h"
#include "pipelines/execute/views.h"
#include "pipelines/state/ask.h"
#include "pipelines/state/record.h"

static void note_fresh(const pipe_plan *plan)
{
    avo_note("Nothing to do: all %u jobs in %s are up to date.", plan->jobs->len, plan->work);
}

static bool look(pipe_workspace *workspace, const pipe_plan *plan, const pipe_request *request,
                 avo_error *err)
{
    int stale;
    if (!pipe_ask(workspace, plan->jobs, plan->typed, false, err) ||
        !pipe_judge_all(workspace, plan->jobs, request->jobs.force, &stale, err))
        return false;
    if (request->json)
        pipe_print_json(workspace, plan->jobs);
    else if (request->status)
        pipe_print_status(workspace, plan->jobs);
    else if (stale > 0)
        pipe_print_forecast(plan->jobs);
    else
        note_fresh(plan);
    int live;
    if (!pipe_slurm_live(workspace, &live, err))
        return false;
    if (live > 0)
        avo_note("%d Slurm jobs are queued or running.", live);
    return true;
}

static bool execute(pipe_workspace *workspace, const pipe_plan *plan, const pipe_request *request, bool force,
                    int *stopped_by, avo_error *err)
{
    const GPtrArray *jobs = plan->jobs;
    pipe_options how = request->jobs;
    how.force = force;
    bool local = request->executor == PIPE_LOCAL, killed;
    int stale;
    if (!pipe_ask(workspace, jobs, plan->typed, true, err) ||
        !pipe_judge_all(workspace, jobs, force, &stale, err))
        return false;
    if (stale == 0) {
        note_fresh(plan);
        return true;
    }
    if ((local && !pipe_check_cards(jobs, err)) || !pipe_check_disk(workspace, jobs, err) ||
        !pipe_download_all(workspace, jobs, err))
        return false;
    return local ? pipe_run_local(workspace, jobs, &how, stopped_by, &killed, err)
                 : pipe_slurm_run(workspace, jobs, &how, &request->slurm, err);
}

/* Jobs that are in Slurm's queue already are waited for, and only what is stale after them is submitted. */
static bool attach_and_execute(pipe_workspace *workspace, const pipe_plan *plan, const pipe_request *request,
                               int *stopped_by, avo_error *err)
{
    int live;
    if (!pipe_slurm_live(workspace, &live, err))
        return false;
    if (live == 0) {
        pipe_submission_forget(workspace);
    } else if (request->executor == PIPE_LOCAL) {
        return avo_fail(err,
                        "%d Slurm jobs are working in %s; attach with --executor slurm, or --cancel them",
                        live, plan->work);
    } else if (request->slurm.detach) {
        avo_note("%d Slurm jobs are still working in %s, so nothing was submitted.", live, plan->work);
        return true;
    } else if (!pipe_slurm_attach(workspace, &request->slurm, err)) {
        return false;
    }
    return execute(workspace, plan, request, request->jobs.force && live == 0, stopped_by, err);
}

bool pipe_run(const pipe_plan *plan, const pipe_request *request, int *stopped_by, avo_error *err)
{
    g_autoptr(pipe_workspace) workspace = pipe_workspace_open(plan->work, request->cores);
    if (request->cancel)
        return pipe_slurm_cancel(workspace, err);
    if (!pipe_check_present(plan->jobs, err))
        return false;
    if (request->dry || request->status)
        return look(workspace, plan, request, err);
    if (!pipe_workspace_lock(workspace, err))
        return false;
    bool ok = attach_and_execute(workspace, plan, request, stopped_by, err);
    if (ok)
        pipe_hashes_trim(workspace->hashes);
    if (!*stopped_by)
        pipe_print_goals(workspace, plan->jobs);
    return ok;
}

bool pipe_fetch(const pipe_plan *plan, int cores, avo_error *err)
{
    g_autoptr(pipe_workspace) workspace = pipe_workspace_open(plan->work, cores);
    bool has_data = false;
    for (guint i = 0; i < plan->jobs->len; i++)
        has_data |= ((pipe_job *)plan->jobs->pdata[i])->url != NULL;
    if ((has_data &&
         !(pipe_workspace_lock(workspace, err) && pipe_download_all(workspace, plan->jobs, err))) ||
        !pipe_ask(workspace, plan->jobs, plan->typed, true, err))
        return false;
    g_autoptr(GHashTable) printed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < plan->jobs->len; i++) {
        const pipe_job *job = plan->jobs->pdata[i];
        const GPtrArray *files = job->url ? job->outputs : job->needs;
        for (guint j = 0; j < files->len; j++) {
            const pipe_file *file = files->pdata[j];
            if ((job->url || g_str_has_prefix(file->name, AVO_HUB_SCHEME)) &&
                g_hash_table_add(printed, file->path))
                puts(file->path);
        }
    }
    return true;
}
