/* Private to this module: the bytes of a packed file, as libarchive reads them. */
#pragma once

#include <archive.h>

#include "common/base/error.h"

typedef struct avo_stream avo_stream;

AVO_CHECKED avo_stream *avo_stream_open(const char *path, avo_error *err);
void avo_stream_close(avo_stream *stream);
/* Opens `reader` on the stream, and returns libarchive's status. */
int avo_stream_feed(avo_stream *stream, struct archive *reader);
/* The number of entries that a zip64 file's end record states; 0 for any other file. */
uint64_t avo_stream_stated_entries(const avo_stream *stream);
/* False for a gzip file, which can only be read through. */
bool avo_stream_seeks(const avo_stream *stream);

/* libarchive converts names by the locale. This gives the calling thread one in UTF-8 until the scope ends.
 */
typedef struct avo_utf8_scope avo_utf8_scope;
avo_utf8_scope *avo_utf8_enter(void);
void avo_utf8_leave(avo_utf8_scope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(avo_utf8_scope, avo_utf8_leave)
