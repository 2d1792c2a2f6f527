/* Private to this library: the state of a set writer. */
#pragma once

#include "shards/draft.h"
#include "shards/writer.h"

/* The slots that become one shard. */
typedef struct {
    avo_shard *shard;
    int first, slots;
    bool wanted, journals;
    bool *restored; /* NULL, or for each slot whether an interrupted run filled it */
    _Atomic int unfilled;
    GMutex lock;
    avo_draft *draft; /* from its first row until it is written */
    json_t *rejected; /* [key, reason] of its empty slots */
} avo_batch;

struct avo_set_writer {
    char *folder;
    avo_set_header header;
    int shard_rows;
    bool journals;
    GPtrArray *shards[AVO_SPLIT_COUNT];     /* linked and planned; without those of other parts */
    GPtrArray *batches[AVO_SPLIT_COUNT];    /* in the order of their slots */
    int dealt;                              /* shards that parts have been offered so far */
    GPtrArray *omitted[AVO_OMISSION_COUNT]; /* pairs of key and reason */
    GMutex omitting;
};

/* Whether the next shard, counted through all splits, falls to this writer's part. */
bool avo_writer_takes_next(avo_set_writer *writer);
/* Adds a shard to the set. The writer owns it. */
avo_shard *avo_writer_add_shard(avo_set_writer *writer, avo_split split, int number);
/* The number after that of the split's last shard. */
int avo_writer_next_number(const avo_set_writer *writer, avo_split split);
void avo_writer_add_batch(avo_set_writer *writer, avo_shard *shard, int first, int slots);
/* Stops wanting each batch that an interrupted run finished. */
AVO_CHECKED bool avo_writer_resume(avo_set_writer *writer, int threads, avo_error *err);
/* Records that a batch's files are complete. */
AVO_CHECKED bool avo_writer_sign_off(const avo_batch *batch, avo_error *err);
AVO_CHECKED bool avo_writer_fill(avo_set_writer *writer, avo_split split, int slot, const avo_row *row,
                                 const avo_piece pieces[AVO_KIND_COUNT], avo_error *err);
/* The same for a row with pixels, or with their JPEG form if that is at hand and the set stores it. */
AVO_CHECKED bool avo_writer_store(avo_set_writer *writer, avo_split split, int slot, const avo_record *record,
                                  avo_error *err);
/* Writes both lists, and gives their lengths. */
AVO_CHECKED bool avo_writer_list_omitted(avo_set_writer *writer, int counts[AVO_OMISSION_COUNT],
                                         avo_error *err);
