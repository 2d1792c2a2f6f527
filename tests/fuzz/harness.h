/* What the fuzzing harnesses share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each harness defines it; libFuzzer or replay.c calls it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file that holds these bytes until the next call. */
const char *fuzz_file(const void *data, size_t size);
