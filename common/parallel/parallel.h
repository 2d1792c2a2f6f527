/* Loops whose steps can fail, shared out over threads. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

/* `worker` is below the thread count, and no two steps with the same one run at once. */
typedef bool (*avo_parallel_step)(void *context, int64_t index, int worker, avo_error *err);

/* Runs steps 0..count-1, started in order. After a failure no further step starts, and `err` holds the error
 * of the lowest step that failed. */
AVO_CHECKED bool avo_parallel(int64_t count, int threads, avo_parallel_step step, void *context,
                              avo_error *err);
/* The same on OpenMP's threads, for work between runs of a network: those threads spin for a while after a
 * run, and would take the cores from new ones. They last, so a program that forks or masks signals should not
 * use them. */
AVO_CHECKED bool avo_parallel_on_team(int64_t count, int threads, avo_parallel_step step, void *context,
                                      avo_error *err);
