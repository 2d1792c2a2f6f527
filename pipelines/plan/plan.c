/* Picks the jobs that the targets need, and orders them. */
#include "pipelines/plan/plan.h"

#include <string.h>

#include "pipelines/plan/draft.h"

static bool writes(const pipe_job *job, const char *path)
{
    g_autofree char *wanted = g_canonicalize_filename(path, NULL);
    for (guint i = 0; i < job->outputs->len; i++) {
        g_autofree char *output = g_canonicalize_filename(((pipe_file *)job->outputs->pdata[i])->path, NULL);
        if (strcmp(output, wanted) == 0)
            return true;
    }
    return false;
}

static bool mark_goals(const pipe_plan *plan, const pipe_manifest *manifest, const char *target,
                       avo_error *err)
{
    const pipe_entry *entry = pipe_manifest_entry(manifest, target);
    if (entry && entry->kind == PIPE_TARGET) {
        for (size_t i = 0; i < pipe_item_count(entry->node); i++)
            if (!mark_goals(plan, manifest, pipe_item(entry->node, i)->text, err))
                return false;
        return true;
    }
    bool is_stage = entry && entry->kind == PIPE_STAGE, found = is_stage;
    for (guint i = 0; i < plan->all->len; i++) {
        pipe_job *job = plan->all->pdata[i];
        if (is_stage ? strcmp(job->stage, target) == 0
                     : strcmp(job->name, target) == 0 || writes(job, target))
            found = job->shown = true;
    }
    g_autofree char *hint = found ? NULL : pipe_manifest_hint(manifest, target, ~(1U << PIPE_VARIABLE));
    return found || avo_fail_call(err, "%s has no target '%s'; %s", manifest->path, target, hint);
}

static bool choose_goals(const pipe_plan *plan, const pipe_manifest *manifest, const GPtrArray *targets,
                         avo_error *err)
{
    for (guint i = 0; i < targets->len; i++)
        if (!mark_goals(plan, manifest, targets->pdata[i], err))
            return false;
    if (targets->len > 0)
        return true;
    const pipe_entry *fallback = pipe_manifest_entry(manifest, "default");
    if (fallback && fallback->kind == PIPE_TARGET)
        return mark_goals(plan, manifest, fallback->name, err);
    for (guint i = 0; i < plan->all->len; i++) {
        pipe_job *job = plan->all->pdata[i];
        job->shown = !job->url; /* a download runs only for a job that reads it */
    }
    return true;
}

/* Maps the goals and all that they wait for to the number of jobs that each waits for. */
static GHashTable *needed_jobs(const pipe_plan *plan)
{
    GHashTable *waiting = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) unvisited = g_ptr_array_new();
    for (guint i = 0; i < plan->all->len; i++)
        if (((pipe_job *)plan->all->pdata[i])->shown)
            g_ptr_array_add(unvisited, plan->all->pdata[i]);
    while (unvisited->len > 0) {
        pipe_job *job = g_ptr_array_steal_index(unvisited, unvisited->len - 1);
        if (g_hash_table_insert(waiting, job, GUINT_TO_POINTER(job->after->len)))
            g_ptr_array_extend(unvisited, job->after, NULL, NULL);
    }
    return waiting;
}

static bool fail_on_circle(const pipe_plan *plan, GHashTable *waiting, avo_error *err)
{
    const GPtrArray *candidates = plan->all;
    const pipe_job *job = NULL;
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    do {
        guint i = 0;
        while (!g_hash_table_lookup(waiting, candidates->pdata[i]))
            i++;
        job = candidates->pdata[i];
        candidates = job->after;
    } while (g_hash_table_add(visited, (void *)job));
    return avo_fail(err, "%s: %s waits for itself, because it reads a file that is made from its own output",
                    job->place, job->name);
}

static bool order_jobs(pipe_plan *plan, avo_error *err)
{
    g_autoptr(GHashTable) waiting = needed_jobs(plan);
    for (guint i = 0; i < plan->all->len; i++) {
        pipe_job *job = plan->all->pdata[i];
        if (!g_hash_table_contains(waiting, job))
            continue;
        if (job->after->len == 0)
            g_ptr_array_add(plan->jobs, job);
        for (guint j = 0; j < job->after->len; j++)
            g_ptr_array_add(((pipe_job *)job->after->pdata[j])->before, job);
    }
    for (guint i = 0; i < plan->jobs->len; i++) {
        pipe_job *job = plan->jobs->pdata[i];
        job->shown &= job->before->len == 0 && !job->url && !job->stdout_path;
        for (guint j = 0; j < job->before->len; j++) {
            pipe_job *next = job->before->pdata[j];
            guint left = GPOINTER_TO_UINT(g_hash_table_lookup(waiting, next)) - 1;
            g_hash_table_insert(waiting, next, GUINT_TO_POINTER(left));
            next->depth = job->depth + 1;
            if (left == 0)
                g_ptr_array_add(plan->jobs, next);
        }
    }
    return plan->jobs->len == g_hash_table_size(waiting) || fail_on_circle(plan, waiting, err);
}

pipe_plan *pipe_plan_make(const pipe_manifest *manifest, const GPtrArray *targets, bool lenient,
                          avo_error *err)
{
    g_autoptr(pipe_plan) plan = g_new(pipe_plan, 1);
    *plan = (pipe_plan){.jobs = g_ptr_array_new(),
                        .all = g_ptr_array_new_with_free_func((GDestroyNotify)pipe_job_free),
                        .typed = g_ptr_array_ref(manifest->typed)};
    g_autoptr(GPtrArray) drafts = pipe_draft_manifest(manifest, lenient, &plan->work, err);
    if (!drafts || !pipe_drafts_link(drafts, plan->work, err))
        return NULL;
    for (guint i = 0; i < drafts->len; i++)
        g_ptr_array_add(plan->all, g_steal_pointer(&((pipe_draft *)drafts->pdata[i])->job));
    return choose_goals(plan, manifest, targets, err) && order_jobs(plan, err) ? g_steal_pointer(&plan)
                                                                               : NULL;
}

pipe_plan *pipe_plan_load(int count, char *const *words, bool lenient, avo_error *err)
{
    g_autoptr(pipe_manifest) manifest = pipe_manifest_load(words[0], err);
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    for (int i = 1; manifest && i < count; i++) {
        if (words[i][strcspn(words[i], "=/")] != '=')
            g_ptr_array_add(targets, words[i]);
        else if (!pipe_manifest_assign(manifest, words[i], err))
            return NULL;
    }
    return manifest ? pipe_plan_make(manifest, targets, lenient, err) : NULL;
}

void pipe_plan_free(pipe_plan *plan)
{
    g_free(plan->work);
    g_ptr_array_unref(plan->jobs);
    g_ptr_array_unref(plan->all);
    g_ptr_array_unref(plan->typed);
    g_free(plan);
}
