/* zip, 7z and tar files, through libarchive. */
#include <string.h>
#include <sys/stat.h>

#include <archive_entry.h>

#include "common/archive/listing.h"
#include "common/archive/stream.h"

enum {
    TAR_BLOCK_BYTES = 512
};

struct avo_reader {
    const char *path;
    avo_stream *stream;
    struct archive *handle;
    struct archive_entry *header; /* NULL at the end */
    int position;
};

static const char *cause_of(const avo_reader *reader)
{
    const char *cause = archive_error_string(reader->handle);
    return cause ? cause : "it ends early";
}

static bool fail_damaged(const avo_reader *reader, const char *cause, avo_error *err)
{
    if (strstr(cause, "deflation-64"))
        return avo_fail(err,
                        "%s uses Deflate64, as Windows does for large zips, which avocet cannot read; "
                        "unpack it and give the folder",
                        reader->path);
    return avo_fail(err, "%s is damaged or cut short (%s); download or pack it again", reader->path, cause);
}

static bool is_format(const avo_reader *reader, int format)
{
    return (archive_format(reader->handle) & ARCHIVE_FORMAT_BASE_MASK) == format;
}

avo_reader *avo_reader_open(const char *path, avo_error *err)
{
    avo_stream *stream = avo_stream_open(path, err);
    if (!stream)
        return NULL;
    g_autoptr(avo_utf8_scope) utf8 = avo_utf8_enter();
    g_autoptr(avo_reader) reader = g_new(avo_reader, 1);
    struct archive *handle = archive_read_new();
    *reader = (avo_reader){path, stream, handle, NULL, -1};
    archive_read_support_filter_xz(handle);
    archive_read_support_filter_zstd(handle);
    archive_read_support_filter_bzip2(handle);
    archive_read_support_format_tar(handle);
    archive_read_support_format_7zip(handle);
    /* The streaming zip reader would take a file whose directory is damaged for a shorter one. */
    archive_read_support_format_zip_seekable(handle);
    /* Reading on past tar's end marker reaches the compressor's checksum. */
    archive_read_set_format_option(handle, "tar", "read_concatenated_archives", "1");
    archive_read_set_format_option(handle, "tar", "mac-ext", NULL);
    if (avo_stream_feed(stream, handle) == ARCHIVE_OK)
        return g_steal_pointer(&reader);
    avo_fail(err,
             "%s is damaged, cut short, or not a zip, tar or 7z archive (%s); "
             "download it again, or give the folder that holds the photos",
             path, cause_of(reader));
    return NULL;
}

void avo_reader_close(avo_reader *reader)
{
    if (!reader)
        return;
    archive_read_free(reader->handle);
    avo_stream_close(reader->stream);
    g_free(reader);
}

static bool next_header(avo_reader *reader, avo_error *err)
{
    struct archive *handle = reader->handle;
    int status = archive_read_next_header(handle, &reader->header);
    reader->position++;
    if (status != ARCHIVE_EOF)
        return status == ARCHIVE_OK || status == ARCHIVE_WARN || fail_damaged(reader, cause_of(reader), err);
    reader->header = NULL;
    bool unmarked = is_format(reader, ARCHIVE_FORMAT_TAR) &&
                    archive_filter_bytes(handle, 0) - archive_read_header_position(handle) < TAR_BLOCK_BYTES;
    return !unmarked || fail_damaged(reader, "tar's end marker is missing", err);
}

/* Only reading up to an entry's end checks its CRC. */
static bool read_data(avo_reader *reader, void *bytes, size_t size, avo_error *err)
{
    if (archive_entry_is_encrypted(reader->header))
        return avo_fail(err, "%s is encrypted; unpack it and give the folder", reader->path);
    la_ssize_t got = archive_read_data(reader->handle, bytes, size);
    char extra;
    if (got == (la_ssize_t)size &&
        (got < archive_entry_size(reader->header) || archive_read_data(reader->handle, &extra, 1) == 0))
        return true;
    return fail_damaged(reader, cause_of(reader), err);
}

bool avo_reader_read(avo_reader *reader, int position, void *bytes, size_t size, avo_error *err)
{
    g_autoptr(avo_utf8_scope) utf8 = avo_utf8_enter();
    while (reader->position < position) {
        if (!next_header(reader, err))
            return false;
        if (!reader->header)
            return fail_damaged(reader, "it changed while it was being read", err);
    }
    return read_data(reader, bytes, size, err);
}

/* The name that a link leads to. For one that leaves the tree, "", which no file has. */
static const char *link_of(avo_archive *archive, struct archive_entry *header, const char *name)
{
    if (archive_entry_hardlink(header))
        return avo_listing_name(archive, archive_entry_hardlink(header));
    if (archive_entry_filetype(header) != AE_IFLNK)
        return NULL;
    const char *target = archive_entry_symlink(header);
    if (!target)
        return "";
    static const char root[] = "/\n/"; /* no target names it, so none that leaves can come back */
    g_autofree char *from = g_strconcat(root, name, "/..", NULL);
    g_autofree char *path = g_canonicalize_filename(target, from);
    return g_str_has_prefix(path, root) ? avo_listing_name(archive, path + strlen(root)) : "";
}

static bool add_header(avo_archive *archive, avo_reader *reader, const avo_archive_options *options,
                       avo_error *err)
{
    struct archive_entry *header = reader->header;
    const char *name = archive_entry_pathname(header);
    if (!name)
        return avo_fail(err, "%s has a name that cannot be read; unpack it and give the folder",
                        archive->path);
    avo_place place = {.position = reader->position, .link = link_of(archive, header, name)};
    avo_entry *entry =
        avo_listing_add(archive, name, archive_entry_size(header), archive_entry_mtime(header), place, err);
    if (!entry || place.link)
        return entry != NULL;
    if (!entry->problem && archive_entry_filetype(header) != AE_IFREG)
        entry->problem = AVO_SPECIAL_PROBLEM;
    size_t size;
    void *head = avo_listing_head(archive, entry, options, &size);
    return !head || read_data(reader, head, size, err);
}

bool avo_list_packed(avo_archive *archive, const avo_archive_options *options, avo_error *err)
{
    g_autoptr(avo_reader) reader = avo_reader_open(archive->path, err);
    /* libarchive would first read a zip's whole directory into memory. */
    if (!reader || !avo_listing_check_count(archive, avo_stream_stated_entries(reader->stream), err))
        return false;
    /* Archives made for reproducibility give every entry the same time. */
    struct stat status;
    if (stat(archive->path, &status) == 0)
        avo_hasher_add(archive->stamp, &status.st_mtim, sizeof status.st_mtim);
    g_autoptr(avo_utf8_scope) utf8 = avo_utf8_enter();
    for (;;) {
        if (!next_header(reader, err))
            return false;
        if (!reader->header)
            break;
        if (archive_entry_filetype(reader->header) != AE_IFDIR && !add_header(archive, reader, options, err))
            return false;
    }
    archive->can_skip = avo_stream_seeks(reader->stream) && archive_filter_count(reader->handle) == 1 &&
                        !is_format(reader, ARCHIVE_FORMAT_7ZIP);
    return true;
}
