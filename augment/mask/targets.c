#include "augment/mask/targets.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/files.h"
#include "common/image/files.h"

#define RECORD ".avocet-cutout.json"

static void free_target(void *data)
{
    mask_target *target = data;
    g_free(target->photo);
    g_free(target->target);
    g_free(target);
}

static char *png_name(const char *relative)
{
    size_t stem =
        avo_image_has_extension(relative) ? (size_t)(strrchr(relative, '.') - relative) : strlen(relative);
    return g_strdup_printf("%.*s.png", (int)stem, relative);
}

static bool lies_within(const char *path, const char *resolved_folder)
{
    g_autofree char *resolved = avo_path_resolve(path);
    return g_str_has_prefix(resolved, resolved_folder) && resolved[strlen(resolved_folder)] == '/';
}

/* The names that several photos would take, such as a.png for a.jpg and a.gif. */
static GHashTable *contested_names(const GPtrArray *files)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTable *contested = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < files->len; i++) {
        const avo_image_file *file = files->pdata[i];
        if (!g_hash_table_add(seen, png_name(file->relative)))
            g_hash_table_add(contested, png_name(file->relative));
    }
    return contested;
}

GPtrArray *mask_targets_list(char *const *inputs, int count, const char *folder, avo_error *err)
{
    g_autoptr(GPtrArray) files = avo_image_list(inputs, count, err);
    if (!files)
        return NULL;
    g_autofree char *resolved = avo_path_resolve(folder);
    g_autoptr(GHashTable) contested = contested_names(files);
    g_autoptr(GHashTable) photos = g_hash_table_new(g_str_hash, g_str_equal); /* by target */
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(free_target);
    for (guint i = 0; i < files->len; i++) {
        const avo_image_file *file = files->pdata[i];
        if (lies_within(file->path, resolved))
            continue;
        g_autofree char *name = png_name(file->relative);
        g_autofree char *path = g_hash_table_contains(contested, name)
                                    ? g_strconcat(folder, "/", file->relative, ".png", NULL)
                                    : g_build_filename(folder, name, NULL);
        const char *rival = g_hash_table_lookup(photos, path);
        if (rival) {
            avo_fail(err,
                     "%s and %s would both become %s; give a folder that holds both, or cut them out apart",
                     rival, file->path, path);
            return NULL;
        }
        g_hash_table_insert(photos, path, file->path);
        mask_target target = {g_strdup(file->path), g_steal_pointer(&path), false};
        g_ptr_array_add(targets, g_memdup2(&target, sizeof target));
    }
    if (targets->len > 0)
        return g_steal_pointer(&targets);
    avo_fail(err, "%s holds the photos themselves; give -o another folder", folder);
    return NULL;
}

static bool is_empty(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!g_str_has_suffix(name, AVO_UNFINISHED_SUFFIX))
            return false;
    }
    return true;
}

bool mask_targets_claim(const char *folder, const json_t *settings, avo_error *err)
{
    g_autofree char *record = g_build_filename(folder, RECORD, NULL);
    if (!g_file_test(record, G_FILE_TEST_EXISTS)) {
        if (!is_empty(folder))
            return avo_fail(err, "%s holds files that `cutout` did not write; give -o a new or empty folder",
                            folder);
        return avo_folder_make(folder, err) && avo_json_write(record, settings, err);
    }
    g_autoptr(json_t) recorded = avo_json_read(record, err);
    return recorded && (json_equal(recorded, settings) ||
                        avo_fail(err,
                                 "%s holds cut-outs made with another model or other options (see " RECORD
                                 " there); give -o another folder, or remove this one",
                                 folder));
}

/* A cut-out names its photo's bytes in a text chunk, which follows PNG's signature and header. Times could
 * not tell two photos of one name apart. */
#define STAMP_START "tEXtavocet photo"

enum {
    HEADER_BYTES = 33
};

typedef struct {
    guint32 length;
    char start[sizeof STAMP_START], digest[sizeof(avo_digest) - 1];
    guint32 crc;
} __attribute__((packed)) stamp;

static stamp stamp_of(avo_digest photo)
{
    stamp s = {.start = STAMP_START};
    const guint32 checked = sizeof s.start + sizeof s.digest;
    memcpy(s.digest, photo.hex, sizeof s.digest);
    s.length = GUINT32_TO_BE(checked - strlen("tEXt"));
    s.crc = GUINT32_TO_BE(crc32(0, (const Bytef *)&s + sizeof s.length, checked));
    return s;
}

bool mask_target_is_finished(const mask_target *target)
{
    g_autofd int file = open(target->target, O_RDONLY | O_CLOEXEC);
    stamp found;
    avo_digest photo;
    avo_error unreadable; /* which cutting it out will report */
    if (file < 0 || pread(file, &found, sizeof found, HEADER_BYTES) != sizeof found ||
        !avo_digest_file(target->photo, &photo, &unreadable))
        return false;
    stamp expected = stamp_of(photo);
    return memcmp(&found, &expected, sizeof found) == 0;
}

typedef struct {
    GBytes *png;
    stamp stamp;
} stamped_png;

static bool produce_png(FILE *stream, const void *context, G_GNUC_UNUSED avo_error *err)
{
    const stamped_png *file = context;
    size_t size;
    const char *bytes = g_bytes_get_data(file->png, &size);
    fwrite(bytes, 1, HEADER_BYTES, stream);
    fwrite(&file->stamp, sizeof file->stamp, 1, stream);
    fwrite(bytes + HEADER_BYTES, 1, size - HEADER_BYTES, stream);
    return true;
}

bool mask_target_write(const mask_target *target, avo_digest photo, const avo_image *cutout, avo_error *err)
{
    g_autoptr(GBytes) png = avo_image_png(cutout, err);
    if (!png)
        return avo_fail_within(err, "%s", target->target);
    g_autofree char *folder = g_path_get_dirname(target->target);
    return avo_folder_make(folder, err) &&
           avo_file_produce(target->target, produce_png, &(stamped_png){png, stamp_of(photo)}, err);
}
