/* Private to this module: an archive's listing, and the two kinds of source that fill it. */
#pragma once

#include "common/archive/archive.h"

/* How to get at an entry's bytes. */
typedef struct {
    int position;     /* among a packed file's headers */
    const char *path; /* in a folder: the name as the file system has it */
    const char *link; /* in a packed file: the name that a link leads to */
} avo_place;

struct avo_archive {
    char *path;
    char *name_encoding;
    bool is_folder;
    bool can_skip; /* several readers of a packed file can each pass over the others' entries cheaply */
    GArray *entries, *places;
    GStringChunk *names;
    avo_hasher *stamp;
    size_t kept_bytes;
};

/* The name as an entry has it, kept by the archive. */
const char *avo_listing_name(avo_archive *archive, const char *raw);
AVO_CHECKED bool avo_listing_check_count(const avo_archive *archive, uint64_t count, avo_error *err);
/* The entry lasts until the next is added. */
AVO_CHECKED avo_entry *avo_listing_add(avo_archive *archive, const char *raw_name, int64_t size, int64_t time,
                                       avo_place place, avo_error *err);
/* Gives the entry the head that is wanted of it, for the caller to fill; or returns NULL. */
void *avo_listing_head(avo_archive *archive, avo_entry *entry, const avo_archive_options *options,
                       size_t *size);

AVO_CHECKED bool avo_list_folder(avo_archive *archive, const avo_archive_options *options, avo_error *err);
AVO_CHECKED bool avo_read_from_folder(const avo_archive *archive, int index, void *bytes, size_t size,
                                      avo_error *err);

/* One pass over a packed file. */
typedef struct avo_reader avo_reader;

AVO_CHECKED bool avo_list_packed(avo_archive *archive, const avo_archive_options *options, avo_error *err);
AVO_CHECKED avo_reader *avo_reader_open(const char *path, avo_error *err);
/* Reads all of the entry at `position`, which lies beyond the last one read. */
AVO_CHECKED bool avo_reader_read(avo_reader *reader, int position, void *bytes, size_t size, avo_error *err);
void avo_reader_close(avo_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(avo_reader, avo_reader_close)

#define AVO_LINK_PROBLEM "a link that does not lead to a file in the same tree; copy in what it links to"
#define AVO_SPECIAL_PROBLEM "not a regular file"
