/* Asks avocet's programs for their result versions, and about each call: is it valid, and what does it need?
 * Answers are kept until the program, the call or a file that the answer names changes. */
#pragma once

#include "pipelines/state/workspace.h"

/* Sets the result_version and the needs of each job. With `fetch`, downloads the weights that are not here.
 * A program that refuses one of the `typed` values (which may be NULL) makes the failure a wrong call. */
AVO_CHECKED bool pipe_ask(pipe_workspace *workspace, const GPtrArray *jobs, const GPtrArray *typed,
                          bool fetch, avo_error *err);
