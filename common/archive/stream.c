/* Feeding libarchive. gzip is undone here, with ISA-L: libarchive never checks its CRC, and inflating is the
 * one step of reading a .tgz that threads cannot share. */
#include "common/archive/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <isa-l/igzip_lib.h>

enum {
    FIRST_BLOCK_BYTES = 1 << 10, /* after a seek: often only a header is wanted */
    BLOCK_BYTES = 1 << 17,
};

struct avo_stream {
    int file;
    int64_t at, size;
    size_t block_bytes;
    struct inflate_state *gzip;
    uint8_t block[BLOCK_BYTES], inflated[BLOCK_BYTES];
};

static la_ssize_t read_plain(struct archive *reader, void *data, const void **bytes)
{
    avo_stream *stream = data;
    ssize_t got = pread(stream->file, stream->block, stream->block_bytes, stream->at);
    if (got < 0) {
        archive_set_error(reader, errno, "%s", g_strerror(errno));
        return ARCHIVE_FATAL;
    }
    stream->at += got;
    stream->block_bytes = MIN(4 * stream->block_bytes, BLOCK_BYTES);
    *bytes = stream->block;
    return got;
}

static la_int64_t seek(G_GNUC_UNUSED struct archive *reader, void *data, la_int64_t offset, int whence)
{
    avo_stream *stream = data;
    int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? stream->at : stream->size;
    if (offset < -base || offset > INT64_MAX - base)
        return ARCHIVE_FATAL;
    stream->at = base + offset;
    stream->block_bytes = FIRST_BLOCK_BYTES;
    return stream->at;
}

/* Never past the end, so that libarchive notices a cut file. */
static la_int64_t skip(struct archive *reader, void *data, la_int64_t request)
{
    const avo_stream *stream = data;
    int64_t step = CLAMP(stream->size - stream->at, 0, request);
    seek(reader, data, step, SEEK_CUR);
    return step;
}

static la_ssize_t fail_gzip(struct archive *reader, const char *cause)
{
    archive_set_error(reader, EILSEQ, "%s", cause);
    return ARCHIVE_FATAL;
}

static la_ssize_t read_gzip(struct archive *reader, void *data, const void **bytes)
{
    avo_stream *stream = data;
    struct inflate_state *gzip = stream->gzip;
    for (;;) {
        if (gzip->avail_in == 0) {
            la_ssize_t got = read_plain(reader, stream, bytes);
            if (got < 0)
                return got;
            gzip->next_in = stream->block;
            gzip->avail_in = got;
        }
        bool exhausted = gzip->avail_in == 0;
        if (gzip->block_state == ISAL_BLOCK_FINISH) {
            if (exhausted || gzip->next_in[0] == 0) /* zeros may pad the last member */
                return 0;
            isal_inflate_reset(gzip);
        }
        gzip->next_out = stream->inflated;
        gzip->avail_out = BLOCK_BYTES;
        int status = isal_inflate(gzip);
        if (status != ISAL_DECOMP_OK)
            return fail_gzip(reader,
                             status == ISAL_INCORRECT_CHECKSUM ? "gzip's checksum fails" : "bad gzip data");
        *bytes = stream->inflated;
        if (gzip->avail_out < BLOCK_BYTES)
            return BLOCK_BYTES - gzip->avail_out;
        if (exhausted && gzip->block_state != ISAL_BLOCK_FINISH)
            return fail_gzip(reader, "its gzip data ends early");
    }
}

avo_stream *avo_stream_open(const char *path, avo_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        avo_fail(err, "%s is a pipe or a device, and an archive is read twice; save it as a file", path);
        return NULL;
    }
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        avo_fail_errno(err, "cannot open %s", path);
        return NULL;
    }
    avo_stream *stream = g_new0(avo_stream, 1);
    stream->file = file;
    stream->size = lseek(file, 0, SEEK_END);
    stream->block_bytes = FIRST_BLOCK_BYTES;
    if (pread(file, stream->block, 3, 0) == 3 && memcmp(stream->block, "\x1f\x8b\x08", 3) == 0) {
        stream->gzip = g_new0(struct inflate_state, 1);
        isal_inflate_init(stream->gzip);
        stream->gzip->crc_flag = ISAL_GZIP;
    }
    return stream;
}

void avo_stream_close(avo_stream *stream)
{
    close(stream->file);
    g_free(stream->gzip);
    g_free(stream);
}

static uint64_t number_at(const uint8_t *bytes)
{
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return GUINT64_FROM_LE(number);
}

/* The file ends with a locator of that record, a plain zip's end record, and a comment of under 64 KiB. */
uint64_t avo_stream_stated_entries(const avo_stream *stream)
{
    enum {
        LOCATOR_BYTES = 20,
        RECORD_BYTES = 56,
    };
    g_autofree uint8_t *tail = g_malloc(BLOCK_BYTES);
    uint8_t record[RECORD_BYTES];
    ssize_t size = pread(stream->file, tail, BLOCK_BYTES, MAX(stream->size - BLOCK_BYTES, 0));
    for (ssize_t at = size - LOCATOR_BYTES - 4; at >= 0; at--) {
        if (memcmp(tail + at, "PK\6\7", 4) != 0 || memcmp(tail + at + LOCATOR_BYTES, "PK\5\6", 4) != 0)
            continue;
        bool found =
            pread(stream->file, record, sizeof record, (off_t)number_at(tail + at + 8)) == sizeof record;
        return found && memcmp(record, "PK\6\6", 4) == 0 ? number_at(record + 32) : 0;
    }
    return 0;
}

bool avo_stream_seeks(const avo_stream *stream)
{
    return !stream->gzip;
}

int avo_stream_feed(avo_stream *stream, struct archive *reader)
{
    archive_read_set_read_callback(reader, stream->gzip ? read_gzip : read_plain);
    if (avo_stream_seeks(stream)) {
        archive_read_set_seek_callback(reader, seek);
        archive_read_set_skip_callback(reader, skip);
    }
    archive_read_set_callback_data(reader, stream);
    return archive_read_open1(reader);
}

static void *make_locale(G_GNUC_UNUSED void *data)
{
    return newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

avo_utf8_scope *avo_utf8_enter(void)
{
    static GOnce once = G_ONCE_INIT;
    return (avo_utf8_scope *)uselocale(g_once(&once, make_locale, NULL));
}

void avo_utf8_leave(avo_utf8_scope *scope)
{
    uselocale((locale_t)scope);
}
