/* Private to this library: a shard while it is being written. */
#pragma once

#include "shards/shard.h"

typedef struct {
    const void *bytes;
    size_t size;
} avo_piece;

typedef struct avo_draft avo_draft;

/* Fills `shard`, which the caller keeps. If that already has images, the draft only adds masks. With
 * `journal`, it records each row and starts with those of an interrupted run; otherwise it clears them away.
 */
avo_draft *avo_draft_new(avo_shard *shard, int slots, bool journal);
bool avo_draft_has(const avo_draft *draft, int slot);
void avo_draft_free(avo_draft *draft);

/* Any thread may call it, once for each slot. Slots that it never gets are left out of the shard. `row` is
 * NULL when only masks are added. */
AVO_CHECKED bool avo_draft_put(avo_draft *draft, int slot, const avo_row *row,
                               const avo_piece pieces[AVO_KIND_COUNT], avo_error *err);
/* Writes the files, and sets the shard's count and checksums. */
AVO_CHECKED bool avo_draft_finish(avo_draft *draft, avo_error *err);

/* Gives `shard` a file of `from`: a hard link, or a copy where the file system cannot link. */
AVO_CHECKED bool avo_shard_adopt(avo_shard *shard, const avo_shard *from, avo_file_kind kind, avo_error *err);
