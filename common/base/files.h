/* Whole files, folders and paths. Returned strings are the caller's to g_free. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "common/base/error.h"

/* Reads a file of at most `limit` bytes, adding a terminator. `size` may be NULL. */
AVO_CHECKED char *avo_file_read(const char *path, size_t limit, size_t *size, avo_error *err);
/* Writes aside, syncs and renames: a reader sees the old file or the new one. */
AVO_CHECKED bool avo_file_write(const char *path, const void *data, size_t size, avo_error *err);
/* The same for a file written piece by piece. `produce` need not check its writes to `stream`. */
typedef bool (*avo_file_producer)(FILE *stream, const void *context, avo_error *err);
AVO_CHECKED bool avo_file_produce(const char *path, avo_file_producer produce, const void *context,
                                  avo_error *err);
/* For a file whose reader checks it and can do without it: makes its folder, and does not wait for the disk.
 */
AVO_CHECKED bool avo_cache_write(const char *path, const void *data, size_t size, avo_error *err);
/* Ends the name of a file that those three have not finished. */
#define AVO_UNFINISHED_SUFFIX ".unfinished"

/* Makes a folder and its parents. */
AVO_CHECKED bool avo_folder_make(const char *path, avo_error *err);
/* The sorted paths, relative to `folder`, of everything below it but folders. Links are not followed. */
AVO_CHECKED GPtrArray *avo_folder_list(const char *folder, avo_error *err);
/* The same, but it stops once it has `most` of them. */
AVO_CHECKED GPtrArray *avo_folder_list_some(const char *folder, guint most, avo_error *err);
/* Removes a file or a tree without following links. A missing path is no error. */
AVO_CHECKED bool avo_tree_remove(const char *path, avo_error *err);

/* The path with the home folder in place of a leading "~/", which no shell expands in a file or after an =.
 */
char *avo_path_expand_home(const char *path);
/* An absolute path without links, as far as it exists. */
char *avo_path_resolve(const char *path);
/* The path that leads from the folder `from` to `to`. */
char *avo_path_relative(const char *from, const char *to);
/* A path under the installation's or the build's root, such as "share/avocet/recipes" or "bin". */
char *avo_shipped_path(const char *relative);
/* A path under $AVOCET_CACHE, which defaults to ~/.cache/avocet. */
char *avo_cache_path(const char *relative);
