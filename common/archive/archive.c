/* The listing: names, limits and links. */
#include <string.h>

#include "common/archive/listing.h"

enum {
    SHORT_HEAD_BYTES = 4096,
    MAX_LINK_STEPS = 8,
};

static void append_text(GString *name, const char *bytes, size_t length)
{
    for (const char *end = bytes + length, *bad; bytes < end; bytes = bad + 1) {
        bool valid = g_utf8_validate_len(bytes, end - bytes, &bad);
        g_string_append_len(name, bytes, bad - bytes);
        if (valid)
            return;
        g_string_append_printf(name, "%%%02X", (guchar)*bad);
    }
}

const char *avo_listing_name(avo_archive *archive, const char *raw)
{
    bool legacy = archive->name_encoding && !g_utf8_validate(raw, -1, NULL);
    g_autofree char *converted =
        legacy ? g_convert(raw, -1, "UTF-8", archive->name_encoding, NULL, NULL, NULL) : NULL;
    raw = converted ? converted : raw;
    g_autoptr(GString) name = g_string_new(raw[0] == '/' ? "/" : "");
    while (*raw && name->len <= AVO_ARCHIVE_MAX_NAME_BYTES) {
        size_t length = strcspn(raw, "/");
        if (length > 1 || (length == 1 && raw[0] != '.')) {
            if (name->len > 0 && name->str[name->len - 1] != '/')
                g_string_append_c(name, '/');
            append_text(name, raw, MIN(length, AVO_ARCHIVE_MAX_NAME_BYTES + 1));
        }
        raw += length + (raw[length] == '/');
    }
    return g_string_chunk_insert(archive->names, name->str);
}

static bool leaves_tree(const char *name)
{
    return name[0] == '/' || g_str_has_prefix(name, "../") || strstr(name, "/../");
}

bool avo_listing_check_count(const avo_archive *archive, uint64_t count, avo_error *err)
{
    return count <= AVO_ARCHIVE_MAX_FILES ||
           avo_fail(err, "%s holds more than the limit of %d files; divide it", archive->path,
                    AVO_ARCHIVE_MAX_FILES);
}

avo_entry *avo_listing_add(avo_archive *archive, const char *raw_name, int64_t size, int64_t time,
                           avo_place place, avo_error *err)
{
    if (!avo_listing_check_count(archive, archive->entries->len + 1, err))
        return NULL;
    avo_entry entry = {.name = avo_listing_name(archive, raw_name), .size = size};
    entry.stray = leaves_tree(entry.name);
    if (entry.stray)
        entry.problem = "its name leads outside the archive";
    else if (strlen(entry.name) > AVO_ARCHIVE_MAX_NAME_BYTES)
        entry.problem = "its path is longer than the limit of 1024 bytes";
    else if (size < 0 || size > AVO_ARCHIVE_MAX_FILE_BYTES)
        entry.problem = "larger than the limit of 256 MiB for a file";
    avo_hasher_add_text(archive->stamp, raw_name);
    avo_hasher_add(archive->stamp, (int64_t[]){size, time}, 2 * sizeof(int64_t));
    g_array_append_val(archive->entries, entry);
    g_array_append_val(archive->places, place);
    return &g_array_index(archive->entries, avo_entry, archive->entries->len - 1);
}

void *avo_listing_head(avo_archive *archive, avo_entry *entry, const avo_archive_options *options,
                       size_t *size)
{
    *size =
        entry->problem || !options->head_size ? 0 : MIN(options->head_size(entry->name), (size_t)entry->size);
    if (archive->kept_bytes + *size > AVO_ARCHIVE_MAX_KEPT_BYTES)
        *size = MIN(*size, SHORT_HEAD_BYTES);
    else
        archive->kept_bytes += *size;
    void *head = g_malloc(*size);
    entry->head = head ? g_bytes_new_take(head, *size) : NULL;
    return head;
}

static void follow_link(avo_archive *archive, GHashTable *by_name, avo_entry *link)
{
    avo_entry *entries = (avo_entry *)archive->entries->data;
    avo_place *places = (avo_place *)archive->places->data;
    const avo_entry *target = link;
    for (int step = 0; target && places[target - entries].link; step++)
        target = step < MAX_LINK_STEPS ? g_hash_table_lookup(by_name, places[target - entries].link) : NULL;
    link->problem = target ? target->problem : AVO_LINK_PROBLEM;
    if (link->problem)
        return;
    link->size = target->size;
    link->head = target->head ? g_bytes_ref(target->head) : NULL;
    places[link - entries] = places[target - entries];
}

/* Gives the files that unpacking would: the last entry of each name, and links as the files they lead to. */
static void settle(avo_archive *archive)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < archive->entries->len; i++) {
        avo_entry *entry = &g_array_index(archive->entries, avo_entry, i);
        avo_entry *earlier = g_hash_table_lookup(by_name, entry->name);
        if (earlier && g_strcmp0(g_array_index(archive->places, avo_place, i).link, entry->name) == 0)
            earlier = entry; /* tar, given a file twice, links it to itself */
        else
            g_hash_table_insert(by_name, (char *)entry->name, entry);
        if (earlier) {
            earlier->stray = true;
            earlier->problem = "another entry of the same name replaces it";
        }
    }
    for (guint i = 0; i < archive->entries->len; i++) {
        avo_entry *entry = &g_array_index(archive->entries, avo_entry, i);
        if (!entry->problem && g_array_index(archive->places, avo_place, i).link)
            follow_link(archive, by_name, entry);
    }
}

avo_archive *avo_archive_open(const char *path, const avo_archive_options *options, avo_error *err)
{
    static const avo_archive_options none = {0};
    options = options ? options : &none;
    const char *encoding = options->name_encoding;
    g_autofree char *trial = encoding ? g_convert("", 0, "UTF-8", encoding, NULL, NULL, NULL) : NULL;
    if (encoding && !trial) {
        avo_fail_call(err, "'%s' is not a known encoding; `iconv -l` lists them", encoding);
        return NULL;
    }
    g_autoptr(avo_archive) archive = g_new(avo_archive, 1);
    *archive = (avo_archive){.path = g_strdup(path),
                             .name_encoding = g_strdup(encoding),
                             .is_folder = g_file_test(path, G_FILE_TEST_IS_DIR),
                             .entries = g_array_new(FALSE, FALSE, sizeof(avo_entry)),
                             .places = g_array_new(FALSE, FALSE, sizeof(avo_place)),
                             .names = g_string_chunk_new(1 << 16),
                             .stamp = avo_hasher_new()};
    if (!(archive->is_folder ? avo_list_folder : avo_list_packed)(archive, options, err))
        return NULL;
    settle(archive);
    return g_steal_pointer(&archive);
}

void avo_archive_close(avo_archive *archive)
{
    if (!archive)
        return;
    for (guint i = 0; i < archive->entries->len; i++)
        g_bytes_unref(g_array_index(archive->entries, avo_entry, i).head);
    g_array_unref(archive->entries);
    g_array_unref(archive->places);
    g_string_chunk_free(archive->names);
    avo_hasher_free(archive->stamp);
    g_free(archive->path);
    g_free(archive->name_encoding);
    g_free(archive);
}

int avo_archive_count(const avo_archive *archive)
{
    return (int)archive->entries->len;
}

const avo_entry *avo_archive_entry(const avo_archive *archive, int index)
{
    return &g_array_index(archive->entries, avo_entry, index);
}

avo_digest avo_archive_stamp(const avo_archive *archive)
{
    return avo_hasher_digest(archive->stamp);
}
