/* Groups jobs into arrays and hands them to sbatch. Commands travel in files and never through a shell. */
#include "pipelines/slurm/slurm.h"

#include <string.h>

#include "common/base/files.h"
#include "common/cli/progress.h"
#include "pipelines/capture.h"
#include "pipelines/manifest/words.h"

enum {
    LARGEST_ARRAY = 1000, /* Slurm's default limit */
    USUAL_CORES = 8,
};

typedef struct {
    GPtrArray *jobs;
    GPtrArray *resources; /* sbatch's options */
    char *id;
} batch;

typedef struct {
    const pipe_workspace *workspace;
    const pipe_submission *submission;
    const pipe_options *how;
    const pipe_slurm_options *options;
    GHashTable *batch_of; /* by job */
} submitter;

static void batch_free(void *data)
{
    batch *b = data;
    g_ptr_array_unref(b->jobs);
    g_ptr_array_unref(b->resources);
    g_free(b->id);
    g_free(b);
}

/* Lowers *cores to what every node has. Slurm's own default, one core, would leave training crawling. */
static bool fit_cores(int *cores, avo_error *err)
{
    g_autofree char *listing =
        pipe_capture((const char *[]){"sinfo", "--noheader", "--format=%c", NULL}, err);
    if (!listing)
        return avo_fail_within(err, "--executor slurm needs a working Slurm");
    g_auto(GStrv) lines = g_strsplit(g_strstrip(listing), "\n", -1);
    for (char **line = lines; *line; line++)
        *cores = (int)CLAMP(g_ascii_strtoll(*line, NULL, 10), 1, *cores);
    return true;
}

/* sbatch takes the last of a repeated option, so the more particular ones come later. */
static GPtrArray *resources_of(const submitter *s, const pipe_job *job, int usual)
{
    GPtrArray *words = pipe_strings_new();
    g_ptr_array_add(words, g_strdup_printf("--cpus-per-task=%d", job->program ? usual : 1));
    if (job->gpu == PIPE_GPU_REQUIRED)
        g_ptr_array_add(words, g_strdup("--gres=gpu:1"));
    pipe_strings_add(words, (const char *const *)s->options->sbatch->pdata);
    if (job->cores)
        g_ptr_array_add(words, g_strdup_printf("--cpus-per-task=%d", job->cores));
    pipe_strings_add(words, (const char *const *)job->sbatch->pdata);
    return words;
}

/* Jobs come in order of depth, so each batch follows those that it waits for. */
static GPtrArray *make_batches(const submitter *s, const GPtrArray *jobs, int cores)
{
    GPtrArray *batches = g_ptr_array_new_with_free_func(batch_free);
    g_autoptr(GHashTable) open = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < jobs->len; i++) {
        pipe_job *job = jobs->pdata[i];
        if (pipe_job_succeeded(job))
            continue;
        g_autoptr(GPtrArray) resources = resources_of(s, job, cores);
        g_autofree char *line = pipe_words_join(resources);
        g_autofree char *key = g_strdup_printf("%d %s %s", job->depth, job->stage, line);
        batch *b = g_hash_table_lookup(open, key);
        if (!b || b->jobs->len == LARGEST_ARRAY) {
            b = g_new(batch, 1);
            *b = (batch){.jobs = g_ptr_array_new(), .resources = g_steal_pointer(&resources)};
            g_ptr_array_add(batches, b);
            g_hash_table_insert(open, g_steal_pointer(&key), b);
        }
        g_ptr_array_add(b->jobs, job);
        g_hash_table_insert(s->batch_of, job, b);
    }
    return batches;
}

/* Writes the batch's file, and appends ":ID" to `awaited` for each array that it waits for. */
static bool write_batch(const submitter *s, const batch *b, const char *path, GString *awaited,
                        avo_error *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(json_t) tasks = json_array();
    for (guint i = 0; i < b->jobs->len; i++) {
        const pipe_job *job = b->jobs->pdata[i];
        json_t *after = json_array();
        for (guint j = 0; j < job->after->len; j++) {
            const pipe_job *earlier = job->after->pdata[j];
            batch *other = g_hash_table_lookup(s->batch_of, earlier);
            if (other)
                json_array_append_new(after, json_string(earlier->name));
            if (other && g_hash_table_add(seen, other))
                g_string_append_printf(awaited, ":%s", other->id);
        }
        if (json_array_append_new(tasks,
                                  json_pack("{so so}", "after", after, "job", pipe_job_to_json(job))) != 0)
            return avo_fail(err, "%s: %s has a path that is not UTF-8 text; rename it", job->place,
                            job->name);
    }
    g_autoptr(json_t) file =
        json_pack("{ss sb sO}", "work", s->workspace->work, "force", s->how->force, "tasks", tasks);
    return avo_json_write(path, file, err);
}

static bool submit_batch(const submitter *s, batch *b, guint number, const char *script, avo_error *err)
{
    const pipe_job *first = b->jobs->pdata[0];
    g_autofree char *path = g_strdup_printf("%s/%u.batch", s->submission->folder, number);
    g_autoptr(GString) awaited = g_string_new(NULL);
    if (!write_batch(s, b, path, awaited, err))
        return false;
    g_autoptr(GString) folder = g_string_new(s->submission->folder);
    g_string_replace(folder, "%", "%%", 0);
    g_autoptr(GPtrArray) argv = pipe_strings_new();
    pipe_strings_add(
        argv, (const char *[]){"sbatch", "--comment", first->stage, "--requeue", "--export=ALL", NULL});
    pipe_strings_add(argv, (const char *const *)b->resources->pdata);
    pipe_strings_add(argv, (const char *[]){"--parsable", "--job-name", s->submission->name,
                                            "--open-mode=append", "--kill-on-invalid-dep=yes", NULL});
    g_ptr_array_add(argv, g_strdup_printf("--output=%s/%s-%%A_%%a.log", folder->str, first->stage));
    g_ptr_array_add(argv, g_strdup_printf("--array=0-%u%%%d", b->jobs->len - 1,
                                          s->how->jobs ? s->how->jobs : LARGEST_ARRAY));
    if (awaited->len)
        g_ptr_array_add(argv, g_strconcat("--dependency=", s->how->keep_going ? "afterany" : "afterok",
                                          awaited->str, NULL));
    g_autofree char *program = avo_shipped_path("bin/avocet-task");
    g_autofree char *latency = g_strdup_printf("--latency=%d", s->options->latency);
    pipe_strings_add(argv, (const char *[]){script, program, latency, path, NULL});
    b->id = pipe_capture((const char *const *)argv->pdata, err);
    if (!b->id)
        return avo_fail_within(err, "%s: Slurm refused the stage %s%s", first->place, first->stage,
                               number ? " (the stages before it stay queued, until --cancel)" : "");
    b->id[strspn(b->id, G_CSET_DIGITS)] = '\0';
    avo_note("Submitted %s as Slurm job %s, with %u task%s.", first->stage, b->id, b->jobs->len,
             b->jobs->len == 1 ? "" : "s");
    return true;
}

static void note_automatic_devices(const GPtrArray *jobs)
{
    for (guint i = 0; i < jobs->len; i++) {
        const pipe_job *job = jobs->pdata[i];
        if (job->gpu == PIPE_GPU_IF_ANY && !pipe_job_succeeded(job)) {
            avo_note("The device `auto` asks Slurm for no GPU; `cuda` asks for one in each job.");
            return;
        }
    }
}

pipe_submission *pipe_slurm_submit(const pipe_workspace *workspace, const GPtrArray *jobs,
                                   const pipe_options *how, const pipe_slurm_options *options, avo_error *err)
{
    static const char launcher[] = "#!/bin/sh\nexec \"$@\"\n";
    int cores = USUAL_CORES;
    g_autoptr(pipe_submission) submission =
        fit_cores(&cores, err) ? pipe_submission_new(workspace, err) : NULL;
    if (!submission)
        return NULL;
    g_unsetenv("CUDA_VISIBLE_DEVICES"); /* this machine's cards mean nothing on a node */
    note_automatic_devices(jobs);
    g_autoptr(GHashTable) batch_of = g_hash_table_new(NULL, NULL);
    submitter s = {workspace, submission, how, options, batch_of};
    g_autoptr(GPtrArray) batches = make_batches(&s, jobs, cores);
    g_autofree char *script = g_build_filename(submission->folder, "launch.sh", NULL);
    bool ok = avo_file_write(script, launcher, strlen(launcher), err);
    for (guint i = 0; ok && i < batches->len; i++)
        ok = submit_batch(&s, batches->pdata[i], i, script, err);
    return ok ? g_steal_pointer(&submission) : NULL;
}
