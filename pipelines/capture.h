/* Short calls of other programs, for their answers. */
#pragma once

#include "common/base/error.h"

/* Runs a program to its end, found on PATH, and returns what it printed. Fails with what it complained of. */
AVO_CHECKED char *pipe_capture(const char *const *argv, avo_error *err);
