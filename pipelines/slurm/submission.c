/* Finds, counts and cancels the jobs of a submission. */
#include "pipelines/slurm/submission.h"

#include <string.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/cli/progress.h"
#include "pipelines/capture.h"

#define CURRENT "submitted"
#define CANCELLED "cancelled"

static pipe_submission *submission_named(const pipe_workspace *workspace, const char *name)
{
    g_autofree char *relative = g_build_filename("slurm", name, NULL);
    pipe_submission *submission = g_new(pipe_submission, 1);
    *submission = (pipe_submission){g_strdup(name), pipe_state_path(workspace, relative)};
    return submission;
}

pipe_submission *pipe_submission_find(const pipe_workspace *workspace)
{
    g_autofree char *path = pipe_state_path(workspace, CURRENT);
    g_autofree char *name = NULL;
    return g_file_get_contents(path, &name, NULL, NULL) && *name ? submission_named(workspace, name) : NULL;
}

pipe_submission *pipe_submission_new(const pipe_workspace *workspace, avo_error *err)
{
    g_autofree char *name = g_strdup_printf("avocet-%08x%08x", g_random_int(), g_random_int());
    g_autofree char *earlier = pipe_state_path(workspace, "slurm");
    g_autofree char *path = pipe_state_path(workspace, CURRENT);
    g_autoptr(pipe_submission) submission = submission_named(workspace, name);
    bool ok = avo_tree_remove(earlier, err) && avo_folder_make(submission->folder, err) &&
              avo_file_write(path, name, strlen(name), err);
    return ok ? g_steal_pointer(&submission) : NULL;
}

void pipe_submission_forget(const pipe_workspace *workspace)
{
    g_autofree char *path = pipe_state_path(workspace, CURRENT);
    unlink(path);
}

void pipe_submission_free(pipe_submission *submission)
{
    g_free(submission->name);
    g_free(submission->folder);
    g_free(submission);
}

bool pipe_submission_count(const pipe_submission *submission, pipe_census *census, avo_error *err)
{
    static const char *const losses[] = {"FAILED",    "TIMEOUT",  "NODE_FAIL",     "PREEMPTED",
                                         "BOOT_FAIL", "DEADLINE", "OUT_OF_MEMORY", NULL};
    g_autofree char *listing =
        pipe_capture((const char *[]){"squeue", "--noheader", "--all", "--array", "--states=all",
                                      "--format=%T", "--name", submission->name, NULL},
                     err);
    if (!listing)
        return false;
    *census = (pipe_census){0};
    g_auto(GStrv) states = g_strsplit(listing, "\n", -1);
    for (char **state = states; *state; state++) {
        if (strcmp(*state, "COMPLETED") == 0)
            census->completed++;
        else if (g_strv_contains(losses, *state))
            census->lost++;
        else if (**state && strcmp(*state, "CANCELLED") != 0)
            census->live++;
    }
    return true;
}

bool pipe_submission_cancel(const pipe_submission *submission, avo_error *err)
{
    g_autofree char *mark = g_build_filename(submission->folder, CANCELLED, NULL);
    g_autofree char *printed =
        pipe_capture((const char *[]){"scancel", "--name", submission->name, NULL}, err);
    return printed && avo_file_write(mark, "", 0, err);
}

bool pipe_submission_was_cancelled(const pipe_submission *submission)
{
    g_autofree char *mark = g_build_filename(submission->folder, CANCELLED, NULL);
    return g_file_test(mark, G_FILE_TEST_EXISTS);
}

char *pipe_outcome_path(const char *folder, const char *job_name)
{
    return g_strconcat(folder, "/", job_name, PIPE_OUTCOME, NULL);
}

bool pipe_wait_before(double deadline)
{
    if (avo_seconds() > deadline)
        return false;
    g_usleep(G_USEC_PER_SEC / 2);
    return true;
}

bool pipe_outcome_arrives(pipe_workspace *workspace, const json_t *outcome, double deadline)
{
    const char *path;
    json_t *digest;
    avo_error unreadable;
    pipe_hashes_forget(workspace->hashes);
    json_object_foreach (json_object_get(outcome, "files"), path, digest) {
        while (g_strcmp0(pipe_hashes_get(workspace->hashes, path, PIPE_HASH_OUTPUT, &unreadable),
                         json_string_value(digest)) != 0) {
            if (!pipe_wait_before(deadline))
                return false;
            pipe_hashes_forget(workspace->hashes);
        }
    }
    return true;
}
