/* From an archive or a folder of photos to a shard set. */
#pragma once

#include "ingest/layout.h"

enum {
    AVO_INGEST_RESULT_VERSION = 2,
    AVO_INGEST_DEFAULT_SIZE = 224,
    AVO_INGEST_UNSET = -1,
};

typedef struct {
    const char *source, *output;
    const char *onto;     /* the set to grow, or NULL */
    int size, fit, store; /* AVO_INGEST_UNSET: as in `onto`, or else the default */
    bool crop_box, strict;
    int shard_rows; /* 0 for the default */
    avo_part part;
    const char *name_encoding;
    avo_layout_options layout;
    int threads;
} avo_ingest_options;

/* Returns a summary of the set. */
AVO_CHECKED json_t *avo_ingest(const avo_ingest_options *options, avo_error *err);
