/* A mask belongs to the photo whose key ends as its own path does, whatever their extensions and letter case:
 * segmentations/001.Albatross/a.png to images/001.Albatross/a.jpg. The longest shared ending decides, and it
 * must fit only one mask and one photo. */
#include "augment/mask/import.h"

#include <math.h>
#include <string.h>

#include "common/archive/archive.h"
#include "common/image/files.h"

struct mask_import {
    char *path;
    avo_archive *archive;
    GHashTable *entries; /* from a key to the index of its mask */
};

/* The paths that end in some way. */
typedef struct {
    int count;
    int first, second;
} bearers;

void mask_import_close(mask_import *import)
{
    if (!import)
        return;
    g_hash_table_unref(import->entries);
    avo_archive_close(import->archive);
    g_free(import->path);
    g_free(import);
}

avo_digest mask_import_stamp(const mask_import *import)
{
    return avo_archive_stamp(import->archive);
}

static char *folded(const char *path, bool keep_extension)
{
    g_autofree char *normal = g_utf8_normalize(path, -1, G_NORMALIZE_DEFAULT);
    char *name = g_utf8_casefold(normal ? normal : path, -1), *dot = strrchr(name, '.');
    if (!keep_extension && dot && avo_image_has_extension(name))
        *dot = '\0';
    if (g_str_has_suffix(name, "_mask"))
        name[strlen(name) - strlen("_mask")] = '\0';
    return name;
}

static const char *shorter_ending(const char *ending)
{
    const char *slash = strchr(ending, '/');
    return slash ? slash + 1 : NULL;
}

static void add_endings(GHashTable *table, const char *path, bool keep_extension, int index)
{
    g_autofree char *name = folded(path, keep_extension);
    for (const char *ending = name; ending; ending = shorter_ending(ending)) {
        bearers *found = g_hash_table_lookup(table, ending);
        if (!found) {
            found = g_new0(bearers, 1);
            g_hash_table_insert(table, g_strdup(ending), found);
        }
        *(found->count++ == 0 ? &found->first : &found->second) = index;
    }
}

typedef struct {
    mask_import *import;
    GHashTable *masks, *photos; /* from an ending to its bearers */
} matcher;

/* Leaves the key out of `entries` if it finds no mask. */
static bool match(const matcher *m, const char *key, bool keep_extension, avo_error *err)
{
    g_autofree char *name = folded(key, keep_extension);
    for (const char *ending = name; ending; ending = shorter_ending(ending)) {
        const bearers *masks = g_hash_table_lookup(m->masks, ending),
                      *photos = g_hash_table_lookup(m->photos, ending);
        if (!masks)
            continue;
        if (photos->count > 1)
            return true;
        if (masks->count > 1)
            return avo_fail(
                err, "%s: both %s and %s could be the mask of %s; give a folder that holds only one of them",
                m->import->path, avo_archive_entry(m->import->archive, masks->first)->name,
                avo_archive_entry(m->import->archive, masks->second)->name, key);
        g_hash_table_insert(m->import->entries, (char *)key, GINT_TO_POINTER(masks->first));
        return true;
    }
    return true;
}

static bool match_all(mask_import *import, const GPtrArray *keys, avo_error *err)
{
    g_autoptr(GHashTable) masks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) photos = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int i = 0; i < avo_archive_count(import->archive); i++) {
        const char *name = avo_archive_entry(import->archive, i)->name;
        if (avo_image_has_extension(name) && !avo_path_is_clutter(name))
            add_endings(masks, name, false, i);
    }
    for (guint i = 0; i < keys->len; i++) {
        add_endings(photos, keys->pdata[i], false, 0);
        if (avo_image_has_extension(keys->pdata[i]))
            add_endings(photos, keys->pdata[i], true, 0);
    }
    const matcher m = {import, masks, photos};
    const char *first_missing = NULL;
    for (guint i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i];
        /* a.jpg.png comes before a.png, since it tells a.jpg from a.gif. */
        if (!match(&m, key, true, err) ||
            (!g_hash_table_contains(import->entries, key) && !match(&m, key, false, err)))
            return false;
        if (!first_missing && !g_hash_table_contains(import->entries, key))
            first_missing = key;
    }
    return !first_missing ||
           avo_fail(err,
                    "%s has no mask of its own for %u of %u photos, first %s; give each mask the folders and "
                    "name of its photo, with any image extension",
                    import->path, keys->len - g_hash_table_size(import->entries), keys->len, first_missing);
}

mask_import *mask_import_open(const char *path, const avo_set *set, avo_error *err)
{
    if (set->header.augmented) {
        avo_fail(err,
                 "%s holds augmented samples, which their photos' masks do not fit; mask the set that they "
                 "were drawn from",
                 set->folder);
        return NULL;
    }
    g_autoptr(mask_import) import = g_new(mask_import, 1);
    *import = (mask_import){g_strdup(path), avo_archive_open(path, NULL, err),
                            g_hash_table_new(g_str_hash, g_str_equal)};
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        for (int i = 0; i < set->splits[split].count; i++)
            g_ptr_array_add(keys, (char *)set->splits[split].rows[i].key);
    }
    return import->archive && match_all(import, keys, err) ? g_steal_pointer(&import) : NULL;
}

/* Masks are often saved as 0 and 1, or as 0 and a class's colour. */
static void stretch_two_levels(avo_image *mask)
{
    size_t count = avo_image_bytes(mask);
    uint8_t *pixels = mask->pixels, highest = 0, below_lowest = 255; /* of those above 0 */
    for (size_t i = 0; i < count; i++) {
        highest = MAX(highest, pixels[i]);
        below_lowest = MIN(below_lowest, (uint8_t)(pixels[i] - 1));
    }
    if (highest != below_lowest + 1 || highest == 255)
        return;
    for (size_t i = 0; i < count; i++)
        pixels[i] = pixels[i] ? 255 : 0;
}

static bool has_aspect(const avo_image *mask, int width, int height)
{
    double scale = (double)MAX(mask->width, mask->height) / MAX(width, height);
    double slack = 1 + 0.01 * MAX(mask->width, mask->height);
    return fabs(width * scale - mask->width) <= slack && fabs(height * scale - mask->height) <= slack;
}

/* A square mask is taken to be stretched, as networks give them, unless it may be of the stored image. */
static bool covers_source(const avo_image *mask, const avo_row *row)
{
    avo_frame frame = avo_row_frame(row);
    bool stored_whole = frame.fit == AVO_FIT_STRETCH && frame.rect.width == row->source_width &&
                        frame.rect.height == row->source_height;
    return has_aspect(mask, row->source_width, row->source_height) ||
           (mask->width == mask->height && (stored_whole || mask->width != frame.size));
}

static avo_image *decode_mask(const void *bytes, size_t size, const avo_row *row, avo_error *err)
{
    if (avo_hash64(bytes, size) == row->file_hash) {
        avo_fail(err, "this is the photo itself; give a folder that holds only the masks");
        return NULL;
    }
    g_autoptr(avo_image) mask = avo_image_decode(bytes, size, AVO_DECODE_MASK, err);
    if (!mask)
        return NULL;
    stretch_two_levels(mask);
    if (covers_source(mask, row))
        return g_steal_pointer(&mask);
    if (row->orientation > 4 && has_aspect(mask, row->source_height, row->source_width))
        return avo_image_upright(mask,
                                 row->orientation); /* it was drawn on the photo as the file stores it */
    avo_fail(err, "it is %d x %d but its photo %s is %d x %d; give masks of the whole photos", mask->width,
             mask->height, row->key, row->source_width, row->source_height);
    return NULL;
}

typedef struct {
    const mask_import *import;
    const avo_row *const *rows;
    const int *entries;
    mask_import_take take;
    void *context;
} reading;

static bool visit(void *context, int item, G_GNUC_UNUSED int worker, const void *bytes, size_t size,
                  avo_error *err)
{
    const reading *r = context;
    g_autoptr(avo_image) mask = decode_mask(bytes, size, r->rows[item], err);
    if (!mask)
        return avo_fail_within(err, "%s: %s", r->import->path,
                               avo_archive_entry(r->import->archive, r->entries[item])->name);
    return r->take(r->context, item, mask, err);
}

bool mask_import_read(const mask_import *import, const avo_row *const *rows, int count, int threads,
                      mask_import_take take, void *context, avo_error *err)
{
    g_autofree int *entries = g_new(int, count);
    for (int i = 0; i < count; i++)
        entries[i] = GPOINTER_TO_INT(g_hash_table_lookup(import->entries, rows[i]->key));
    reading r = {import, rows, entries, take, context};
    return avo_archive_read(import->archive, entries, count, threads, visit, &r, err);
}
