/* Scores a run on a set, and writes the EVAL folder. */
#pragma once

#include "nn/device.h"
#include "nn/warp.h"
#include "shards/set.h"

typedef struct {
    const char *run, *set, *output;
    const char *name; /* for reports; NULL leaves the naming to them */
    int split;        /* avo_split */
    int view;         /* nn_show */
    int stage;        /* from 1; 0 for the last */
    nn_device_options device;
} eval_request;

/* Returns what metrics.json holds. */
AVO_CHECKED json_t *eval_evaluate(const eval_request *request, avo_error *err);
