/* A plan: the jobs that some targets of a manifest need, each after those that it waits for. */
#pragma once

#include "pipelines/manifest/manifest.h"
#include "pipelines/plan/job.h"

typedef struct {
    char *work;
    GPtrArray *jobs;  /* pipe_job */
    GPtrArray *all;   /* owns them, and those that no target needs */
    GPtrArray *typed; /* the values that the command line gave */
} pipe_plan;

/* `targets` holds names of targets, stages or jobs, or paths of outputs; it may be empty.
 * With `lenient`, a variable may lack its value. */
AVO_CHECKED pipe_plan *pipe_plan_make(const pipe_manifest *manifest, const GPtrArray *targets, bool lenient,
                                      avo_error *err);
/* From the words of a command line: MANIFEST [TARGET...] [NAME=VALUE...]. */
AVO_CHECKED pipe_plan *pipe_plan_load(int count, char *const *words, bool lenient, avo_error *err);
void pipe_plan_free(pipe_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pipe_plan, pipe_plan_free)
