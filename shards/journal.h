/* Private to this library: a list of the rows that an unfinished shard has so far, to resume from. */
#pragma once

#include "shards/shard.h"

/* Where a row's bytes lie in a spool file. */
typedef struct {
    int64_t at, size;
} avo_extent;

typedef struct {
    int slot;
    avo_row row;
    avo_extent extents[AVO_KIND_COUNT];
    uint64_t hashes[AVO_KIND_COUNT]; /* of those bytes */
} avo_journal_entry;

/* The bytes to append to a journal. */
GByteArray *avo_journal_encode(const avo_journal_entry *entry);
/* Decodes the entry at the start of `bytes`, into which its keys then point. Returns its length, or 0 if it
 * is cut or damaged. */
size_t avo_journal_decode(const uint8_t *bytes, size_t size, avo_journal_entry *entry);
