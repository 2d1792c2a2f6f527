/* Writing one shard's files.
 *
 * Rows arrive in any order and go straight to a spool file, so memory does not grow with the shard. Rows of
 * one length land in their final place, and the spool becomes the file. It is copied once if rows differ in
 * length and came out of order, or if a slot stayed empty. Files are open only during a call, because an
 * unsorted archive fills all shards at once. */
#include "shards/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <glib/gstdio.h>

#include "common/base/files.h"
#include "shards/journal.h"

enum {
    FLUSH_BYTES = 8 << 20
};

typedef struct {
    bool filled;
    avo_row row; /* owns its two keys */
    avo_extent extents[AVO_KIND_COUNT];
} draft_slot;

struct avo_draft {
    avo_shard *shard;
    int slot_count;
    draft_slot *slots;
    char *spools[AVO_KIND_COUNT];
    _Atomic int64_t spooled[AVO_KIND_COUNT]; /* where the next row of its own length goes; at last, the sum */
    char *journal;                           /* NULL if none is kept */
    _Atomic int64_t journalled;
};

static char *scratch_path(const avo_shard *shard, avo_file_kind kind, const char *purpose)
{
    g_autofree char *path = avo_shard_path(shard, kind);
    return g_strconcat(path, ".", purpose, AVO_UNFINISHED_SUFFIX, NULL);
}

static void fill_slot(avo_draft *draft, const avo_journal_entry *entry)
{
    draft_slot *s = &draft->slots[entry->slot];
    g_assert(!s->filled);
    s->filled = true;
    s->row = entry->row;
    s->row.key = g_strdup(entry->row.key);
    s->row.source_key = g_strdup(entry->row.source_key);
    memcpy(s->extents, entry->extents, sizeof s->extents);
}

static bool is_spooled(const avo_draft *draft, const avo_journal_entry *entry)
{
    for (int kind = 0; kind < AVO_KIND_COUNT; kind++) {
        avo_extent e = entry->extents[kind];
        if (e.size == 0)
            continue;
        g_autofd int file = open(draft->spools[kind], O_RDONLY | O_CLOEXEC);
        g_autofree void *bytes = g_malloc(e.size);
        if (pread(file, bytes, e.size, e.at) != e.size || avo_hash64(bytes, e.size) != entry->hashes[kind])
            return false;
    }
    return true;
}

/* Takes back the journal's rows, up to the first that is not whole. One slot always stays empty, since
 * filling the last is what finishes a shard. */
static void restore(avo_draft *draft)
{
    g_autofree char *journal = NULL;
    size_t size = 0, at = 0;
    g_file_get_contents(draft->journal, &journal, &size, NULL);
    for (int rows = 1; at < size && rows < draft->slot_count; rows++) {
        avo_journal_entry entry;
        size_t length = avo_journal_decode((uint8_t *)journal + at, size - at, &entry);
        if (length == 0 || entry.slot >= draft->slot_count || draft->slots[entry.slot].filled ||
            !is_spooled(draft, &entry))
            break;
        fill_slot(draft, &entry);
        for (int kind = 0; kind < AVO_KIND_COUNT; kind++) {
            int64_t end = entry.extents[kind].at + entry.extents[kind].size - AVO_DATA_OFFSET;
            draft->spooled[kind] = MAX(draft->spooled[kind], end);
        }
        at += length;
    }
    draft->journalled = (int64_t)at;
}

avo_draft *avo_draft_new(avo_shard *shard, int slots, bool journal)
{
    avo_draft *draft = g_new(avo_draft, 1);
    *draft = (avo_draft){.shard = shard, .slot_count = slots, .slots = g_new0(draft_slot, slots)};
    for (int kind = 0; kind < AVO_KIND_COUNT; kind++)
        draft->spools[kind] = scratch_path(shard, kind, "spool");
    if (journal) {
        draft->journal = scratch_path(shard, AVO_IMAGES, "journal");
        restore(draft);
    }
    for (int kind = 0; kind < AVO_KIND_COUNT; kind++)
        if (draft->spooled[kind] == 0)
            unlink(draft->spools[kind]);
    return draft;
}

bool avo_draft_has(const avo_draft *draft, int slot)
{
    return draft->slots[slot].filled;
}

void avo_draft_free(avo_draft *draft)
{
    if (!draft)
        return;
    for (int i = 0; i < draft->slot_count; i++) {
        g_free((char *)draft->slots[i].row.key);
        g_free((char *)draft->slots[i].row.source_key);
    }
    for (int kind = 0; kind < AVO_KIND_COUNT; kind++)
        g_free(draft->spools[kind]);
    g_free(draft->journal);
    g_free(draft->slots);
    g_free(draft);
}

static bool write_at(int file, const uint8_t *bytes, size_t size, int64_t at)
{
    for (ssize_t done; size > 0; bytes += done, size -= done, at += done)
        if ((done = pwrite(file, bytes, size, at)) < 0)
            return false;
    return true;
}

static bool copy_extent(int from, avo_extent source, int to, int64_t at)
{
    uint8_t block[1 << 17];
    for (int64_t done = 0, got; done < source.size; done += got) {
        errno = EIO; /* if the file is too short */
        got = pread(from, block, MIN((int64_t)sizeof block, source.size - done), source.at + done);
        if (got <= 0 || !write_at(to, block, got, at + done))
            return false;
    }
    return true;
}

/* A network file system may report a failed write only on closing. */
static bool close_written(int file, bool ok, const char *path, avo_error *err)
{
    if (!ok)
        avo_fail_errno(err, "cannot write %s", path);
    if (file >= 0 && close(file) != 0 && ok)
        return avo_fail_errno(err, "cannot write %s", path);
    return ok;
}

/* Sends what is written on its way to the disk now and then, so that little is left to wait for at the end.
 */
static bool put_at(const char *path, avo_piece piece, int64_t at, avo_error *err)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    bool ok = file >= 0 && write_at(file, piece.bytes, piece.size, at);
    int64_t passed = (at + (int64_t)piece.size) / FLUSH_BYTES * FLUSH_BYTES;
    if (ok && passed > at)
        sync_file_range(file, passed - FLUSH_BYTES, FLUSH_BYTES, SYNC_FILE_RANGE_WRITE);
    return close_written(file, ok, path, err);
}

bool avo_draft_put(avo_draft *draft, int slot, const avo_row *row, const avo_piece pieces[AVO_KIND_COUNT],
                   avo_error *err)
{
    avo_journal_entry entry = {.slot = slot, .row = row ? *row : (avo_row){0}};
    for (int kind = 0; kind < AVO_KIND_COUNT; kind++) {
        int64_t size = (int64_t)pieces[kind].size;
        if (size == 0)
            continue;
        bool fixed = avo_shard_row_bytes(draft->shard, kind) > 0;
        int64_t at = AVO_DATA_OFFSET + (fixed ? slot * size : atomic_fetch_add(&draft->spooled[kind], size));
        entry.extents[kind] = (avo_extent){at, size};
        entry.hashes[kind] = draft->journal ? avo_hash64(pieces[kind].bytes, size) : 0;
        if (!put_at(draft->spools[kind], pieces[kind], at, err))
            return false;
    }
    fill_slot(draft, &entry);
    if (!draft->journal)
        return true;
    g_autoptr(GByteArray) bytes = avo_journal_encode(&entry);
    return put_at(draft->journal, (avo_piece){bytes->data, bytes->len},
                  atomic_fetch_add(&draft->journalled, bytes->len), err);
}

static bool is_in_order(const avo_draft *draft, avo_file_kind kind)
{
    int64_t at = AVO_DATA_OFFSET;
    for (int i = 0; i < draft->slot_count; i++) {
        avo_extent e = draft->slots[i].extents[kind];
        if (e.size > 0 && e.at != at)
            return false;
        at += e.size;
    }
    return true;
}

static bool put_in_order(const avo_draft *draft, avo_file_kind kind, avo_error *err)
{
    g_autofree char *path = scratch_path(draft->shard, kind, "sorted");
    g_autofd int from = open(draft->spools[kind], O_RDONLY | O_CLOEXEC);
    int to = from < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool ok = to >= 0;
    int64_t at = AVO_DATA_OFFSET;
    for (int i = 0; ok && i < draft->slot_count; at += draft->slots[i++].extents[kind].size)
        ok = copy_extent(from, draft->slots[i].extents[kind], to, at);
    return close_written(to, ok && rename(path, draft->spools[kind]) == 0, path, err);
}

static avo_dataset offsets_of(const avo_draft *draft, avo_file_kind kind)
{
    int count = draft->shard->count;
    int64_t *offsets = g_new0(int64_t, count + 1), *at = offsets;
    for (int i = 0; i < draft->slot_count; i++) {
        if (draft->slots[i].filled) {
            at[1] = at[0] + draft->slots[i].extents[kind].size;
            at++;
        }
    }
    return (avo_dataset){"offsets", AVO_INT64, sizeof *offsets, 1, {count + 1}, offsets};
}

static GArray *datasets_of(const avo_draft *draft, avo_file_kind kind)
{
    const avo_shard *shard = draft->shard;
    int size = shard->header->size;
    GArray *datasets = avo_datasets_new();
    if (avo_shard_row_bytes(shard, kind) == 0) {
        const char *name = kind == AVO_IMAGES ? "jpeg" : "sources";
        avo_dataset both[] = {{name, AVO_UINT8, 1, 1, {draft->spooled[kind]}, NULL}, offsets_of(draft, kind)};
        g_array_append_vals(datasets, both, 2);
    } else {
        bool masks = kind == AVO_MASKS;
        avo_dataset data = {masks ? "masks" : "images",    AVO_UINT8, 1, masks ? 3 : 4,
                            {shard->count, size, size, 3}, NULL};
        g_array_append_val(datasets, data);
    }
    if (kind == AVO_IMAGES) {
        g_autofree avo_row *rows = g_new(avo_row, shard->count);
        for (int i = 0, count = 0; i < draft->slot_count; i++)
            if (draft->slots[i].filled)
                rows[count++] = draft->slots[i].row;
        avo_fields_gather(shard, rows, datasets);
    }
    return datasets;
}

/* Other sets will hard-link the file, so nobody should edit it in place. Writing to the disk starts now, but
 * nothing waits for it: resuming checks the checksums, and committing the output syncs. */
static bool seal(int file)
{
    struct stat status;
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    return fstat(file, &status) == 0 &&
           (fchmod(file, status.st_mode & 0444) == 0 || errno == EPERM || errno == ENOTSUP);
}

/* Puts HDF5's structures around the data in the spool. */
static bool wrap(const avo_draft *draft, avo_file_kind kind, avo_error *err)
{
    g_autofree char *path = scratch_path(draft->shard, kind, "layout");
    g_autoptr(GArray) datasets = datasets_of(draft, kind);
    if (!avo_hdf5_lay_out(path, (avo_dataset *)datasets->data, (int)datasets->len, err))
        return false;
    g_autofd int layout = open(path, O_RDONLY | O_CLOEXEC);
    int file = layout < 0 ? -1 : open(draft->spools[kind], O_WRONLY | O_CLOEXEC);
    int64_t end = AVO_DATA_OFFSET + draft->spooled[kind];
    bool ok = file >= 0 && ftruncate(file, end) == 0 &&
              copy_extent(layout, (avo_extent){0, AVO_DATA_OFFSET}, file, 0) &&
              copy_extent(layout, (avo_extent){end, lseek(layout, 0, SEEK_END) - end}, file, end) &&
              seal(file) && unlink(path) == 0;
    return close_written(file, ok, draft->spools[kind], err);
}

bool avo_draft_finish(avo_draft *draft, avo_error *err)
{
    avo_shard *shard = draft->shard;
    shard->count = 0;
    for (int i = 0; i < draft->slot_count; i++)
        shard->count += draft->slots[i].filled;
    if (draft->journal)
        unlink(draft->journal); /* the spools are about to change */
    for (int kind = 0; kind < AVO_KIND_COUNT; kind++) {
        int64_t total = 0;
        for (int i = 0; i < draft->slot_count; i++)
            total += draft->slots[i].extents[kind].size;
        draft->spooled[kind] = total;
        if (total == 0)
            continue;
        g_autofree char *path = avo_shard_path(shard, kind);
        if ((!is_in_order(draft, kind) && !put_in_order(draft, kind, err)) || !wrap(draft, kind, err) ||
            !avo_file_measure(draft->spools[kind], draft->spooled[kind], true, &shard->files[kind], err))
            return false;
        if (rename(draft->spools[kind], path) != 0)
            return avo_fail_errno(err, "cannot write %s", path);
    }
    return true;
}

bool avo_shard_adopt(avo_shard *shard, const avo_shard *from, avo_file_kind kind, avo_error *err)
{
    shard->count = from->count;
    shard->files[kind] = from->files[kind];
    if (from->files[kind].bytes == 0)
        return true;
    g_autofree char *source = avo_shard_path(from, kind);
    g_autofree char *path = avo_shard_path(shard, kind);
    unlink(path);
    if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return true;
    g_autofd int original = open(source, O_RDONLY | O_CLOEXEC);
    if (original < 0)
        return avo_fail_errno(err, "cannot read %s", source);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok =
        file >= 0 && copy_extent(original, (avo_extent){0, from->files[kind].bytes}, file, 0) && seal(file);
    return close_written(file, ok, path, err);
}
