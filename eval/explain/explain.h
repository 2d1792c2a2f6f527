/* Maps where trained runs look, and writes the pictures and their page. */
#pragma once

#include "nn/device.h"
#include "shards/set.h"

typedef struct {
    char *const *runs;
    int count;
    GPtrArray *names; /* one for each run, or none */
    const char *set, *output;
    int split;     /* avo_split */
    int shown;     /* photos in the pictures */
    int per_class; /* the most training photos of a class that the linear layer is fitted to */
    nn_device_options device;
} eval_explanation;

AVO_CHECKED bool eval_explain(const eval_explanation *request, avo_error *err);
