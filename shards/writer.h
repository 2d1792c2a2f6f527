/* Writing shard sets, into the partial folder of an avo_output.
 *
 * A writer first learns how many rows each split will have, and cuts those slots into shards. Any thread may
 * then fill any slot, in any order; the call that fills a shard's last slot writes the shard. Slots are not
 * wanted if their shard belongs to another part, or if an interrupted run finished it.
 *
 *     writer = avo_set_writer_new(avo_output_folder(output), &header, step, 0);
 *     avo_set_writer_plan(writer, counts, threads, err);
 *     for each slot:  if (avo_set_writer_wants(writer, split, slot)) avo_set_writer_put(...);
 *     avo_set_writer_finish(writer, err) && avo_output_commit(output, err);
 */
#pragma once

#include "shards/set.h"

typedef struct avo_set_writer avo_set_writer;

/* Copies the header, and adds `step`, such as {"step": "select", "count": 5}, to its history. A step holds
 * no paths or timings. `shard_rows` is the most rows in a shard, or 0 for the default. */
avo_set_writer *avo_set_writer_new(const char *folder, const avo_set_header *header, const json_t *step,
                                   int shard_rows);
void avo_set_writer_free(avo_set_writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(avo_set_writer, avo_set_writer_free)

/* Before planning: hard-links all shards of `set`, whose labels must hold in the new set too. Planned rows
 * follow them. Masks come along if the new header has a masker. */
AVO_CHECKED bool avo_set_writer_link(avo_set_writer *writer, const avo_set *set, avo_error *err);
/* Before planning: lets a resumed run keep the rows of unfinished shards too, for a caller that may be
 * filling many shards at once. */
void avo_set_writer_keep_rows(avo_set_writer *writer);
/* Makes the slots, and checks the shards that an interrupted run left. */
AVO_CHECKED bool avo_set_writer_plan(avo_set_writer *writer, const int counts[AVO_SPLIT_COUNT], int threads,
                                     avo_error *err);
bool avo_set_writer_wants(const avo_set_writer *writer, avo_split split, int slot);
/* How many slots are still to be filled: the total for a progress bar. */
int64_t avo_set_writer_wanted(const avo_set_writer *writer);

typedef struct {
    avo_row row;           /* the writer sets `hash`; `group` 0 means that hash, `source_key` NULL the key */
    const uint8_t *pixels; /* [size, size, 3] */
    const uint8_t *mask;   /* [size, size], if the header has a masker */
    const void *source;    /* the encoded file, if it is worth keeping */
    size_t source_size;
    const void *jpeg; /* a plain JPEG of exactly these pixels, if one is at hand: a JPEG set then stores it */
    size_t jpeg_size;
} avo_record;

AVO_CHECKED bool avo_set_writer_put(avo_set_writer *writer, avo_split split, int slot,
                                    const avo_record *record, avo_error *err);
/* Leaves a slot empty, which shortens its shard, and lists the file in rejected.csv. */
AVO_CHECKED bool avo_set_writer_reject(avo_set_writer *writer, avo_split split, int slot, const char *key,
                                       const char *reason, avo_error *err);
/* Plans and fills all slots, with a progress bar, from arrays of avo_row (NULL for none). They are copies of
 * rows of open sets of this size, with any key, label or group changed. Pixels, masks and sources follow. */
AVO_CHECKED bool avo_set_writer_copy(avo_set_writer *writer, GArray *const rows[AVO_SPLIT_COUNT], int threads,
                                     avo_error *err);

typedef enum {
    AVO_REJECTED, /* meant as a sample, but unusable: rejected.csv */
    AVO_IGNORED,  /* never a sample: ignored.csv */
    AVO_OMISSION_COUNT,
} avo_omission;

extern const char *const avo_omission_names[];

/* Lists a file that has no slot. */
void avo_set_writer_omit(avo_set_writer *writer, avo_omission kind, const char *key, const char *reason);
/* Lists every file that `set` lists as rejected or ignored. */
AVO_CHECKED bool avo_set_writer_inherit(avo_set_writer *writer, const avo_set *set, avo_error *err);

/* Once every wanted slot is filled: fails if more than 5% of the images were rejected or, if `strict`, any.
 * A part is held only to `strict`, and avo_set_join applies the 5%. */
AVO_CHECKED bool avo_set_writer_check_rejected(avo_set_writer *writer, bool strict, avo_error *err);
/* Once every wanted slot is filled: writes the lists and set.json. */
AVO_CHECKED bool avo_set_writer_finish(avo_set_writer *writer, avo_error *err);

/* ---- Adding masks ---- */

/* A planned writer for `set` with new masks. Its slots are the rows of `set`, which must outlive it, and its
 * image files are hard links. */
AVO_CHECKED avo_set_writer *avo_set_writer_for_masks(const char *folder, const avo_set *set,
                                                     const json_t *masker, avo_part part, int threads,
                                                     avo_error *err);
AVO_CHECKED bool avo_set_writer_put_mask(avo_set_writer *writer, avo_split split, int slot,
                                         const uint8_t *mask, avo_error *err);

/* ---- Parts ---- */

/* Joins all N parts of one job, given in any order, into the very files that a single run writes. */
AVO_CHECKED bool avo_set_join(const char *folder, avo_set *const *parts, int count, avo_error *err);
