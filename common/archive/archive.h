/* The files of a folder or of an archive (zip, 7z, or tar with any compression), read without unpacking. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/digest.h"

enum {
    AVO_ARCHIVE_MAX_FILES = 2000000,
    AVO_ARCHIVE_MAX_FILE_BYTES = 256 << 20,
    AVO_ARCHIVE_MAX_KEPT_BYTES = 128 << 20, /* all heads together */
    AVO_ARCHIVE_MAX_NAME_BYTES = 1024,
};

typedef struct {
    const char *name; /* UTF-8 with '/' between folders; a byte that is not UTF-8 shows as %XX */
    int64_t size;
    const char *problem; /* why it cannot be read, such as a link that leaves the tree; otherwise NULL */
    bool stray; /* its problem is that it has no place in the tree: "../x", or the earlier of two of one name
                 */
    GBytes *head; /* the bytes that head_size asked for, or only the first 4096 once the limit is reached */
} avo_entry;

typedef struct {
    /* How many leading bytes of a file to keep while listing, which saves a pass. May be NULL. */
    size_t (*head_size)(const char *name);
    /* The iconv name of the encoding of names that are not UTF-8. May be NULL. */
    const char *name_encoding;
    /* The caller's output folder. If it lies in the source folder, it is left out, as is its partial form. */
    const char *output;
    int threads; /* that look at a folder's files; 0 counts as 1 */
} avo_archive_options;

typedef struct avo_archive avo_archive;

/* Lists the files. A damaged or cut archive is an error, here or when it is read. `options` may be NULL. */
AVO_CHECKED avo_archive *avo_archive_open(const char *path, const avo_archive_options *options,
                                          avo_error *err);
void avo_archive_close(avo_archive *archive);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(avo_archive, avo_archive_close)

int avo_archive_count(const avo_archive *archive);
/* The entries lie in one array. */
const avo_entry *avo_archive_entry(const avo_archive *archive, int index);
/* Changes when any name, size or modification time does: for deciding whether work can be resumed. */
avo_digest avo_archive_stamp(const avo_archive *archive);

/* `item` is a position in `wanted`, and `worker` is below the thread count. The bytes last for the call. */
typedef bool (*avo_archive_visit)(void *context, int item, int worker, const void *bytes, size_t size,
                                  avo_error *err);

/* Reads the entries whose indexes are in `wanted`, in one pass over the archive, and visits
 * them on several threads at once. An index may come twice. An entry with a problem is an error. */
AVO_CHECKED bool avo_archive_read(const avo_archive *archive, const int *wanted, int count, int threads,
                                  avo_archive_visit visit, void *context, avo_error *err);
