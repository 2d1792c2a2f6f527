/* Classes and splits from folder names: SPLIT/CLASS/photo, CLASS/photo or CLASS/SPLIT/photo, inside any
 * wrapping folders, and with any folders below a class. */
#include <string.h>

#include "ingest/survey.h"

/* An image, and the part of its path that is still to be explained. */
typedef struct {
    int entry;
    const char *rest;
} cursor;

static size_t first_folder_length(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

static int depth_of(const char *path)
{
    int folders = 0;
    for (; *path; path++)
        folders += *path == '/';
    return folders;
}

static int first_split(const char *path)
{
    return avo_split_named(path, strcspn(path, "/"));
}

/* The length of the one folder that holds the class or split folders, or 0 if they are at this level. A few
 * other images, such as a README's figures, do not count against it. *name gets a path that starts with it.
 */
static size_t find_wrapper(const GArray *images, const char **name)
{
    size_t length = 0;
    for (guint i = 0; i < images->len && length == 0; i++) {
        *name = g_array_index(images, cursor, i).rest;
        length = depth_of(*name) >= 2 ? first_folder_length(*name) : 0;
    }
    guint nested = 0, loose = 0, beside = 0;
    for (guint i = 0; i < images->len && length > 0; i++) {
        const char *rest = g_array_index(images, cursor, i).rest;
        int depth = depth_of(rest);
        bool inside = strncmp(rest, *name, length) == 0;
        if (!inside && (depth >= 2 || (depth == 1 && first_split(rest) != AVO_NO_SPLIT)))
            return 0;
        nested += depth >= 2;
        loose += depth == 1 && inside;
        beside += depth == 1 && !inside;
    }
    return nested > loose && nested > 4 * beside ? length : 0;
}

/* Moves each cursor past the wrapping folders, and drops the images outside them. Returns the length of the
 * last wrapper. */
static size_t unwrap(GArray *images)
{
    const char *name = NULL;
    size_t last = 0;
    for (size_t length; (length = find_wrapper(images, &name)) > 0; last = length) {
        guint kept = 0;
        for (guint i = 0; i < images->len; i++) {
            cursor c = g_array_index(images, cursor, i);
            if (strncmp(c.rest, name, length) == 0)
                g_array_index(images, cursor, kept++) = (cursor){c.entry, c.rest + length};
        }
        g_array_set_size(images, kept);
    }
    return last;
}

static void place(avo_survey *survey, int entry, avo_split split, const char *class_folder)
{
    const char *name =
        class_folder ? avo_survey_text(survey, "%.*s", (int)strcspn(class_folder, "/"), class_folder) : NULL;
    survey->verdicts[entry] =
        (avo_verdict){.is_image = true, .placed = true, .split = split, .class_name = name};
}

static bool starts_with_any(const char *path, const char *const *folders)
{
    while (*folders && g_ascii_strncasecmp(path, *folders, strlen(*folders)) != 0)
        folders++;
    return *folders != NULL;
}

/* test/test/, test/images/ and test/unknown/ hold unlabelled photos, unless other folders stand beside them.
 */
static bool is_only_a_holder(const GArray *images, avo_split split)
{
    static const char *const holders[] = {"images/", "unknown/", "unlabeled/", "unlabelled/", NULL};
    for (guint i = 0; i < images->len; i++) {
        const char *rest = g_array_index(images, cursor, i).rest;
        if (first_folder_length(rest) > 0 && first_split(rest) != (int)split &&
            !starts_with_any(rest, holders))
            return false;
    }
    return true;
}

static void place_split(avo_survey *survey, GArray *images, avo_split split)
{
    unwrap(images);
    bool classless = is_only_a_holder(images, split);
    for (guint i = 0; i < images->len; i++) {
        cursor c = g_array_index(images, cursor, i);
        if (!classless && depth_of(c.rest) > 0)
            place(survey, c.entry, split, c.rest);
        else if (classless && split == AVO_TEST)
            place(survey, c.entry, split, NULL);
    }
}

/* The split folder above an image's class folder. A class may itself be called "train". */
static int split_above_class(const char *name, size_t *start)
{
    size_t length = avo_folder_length(name);
    while (length > 0 && --length > 0 && name[length - 1] != '/')
        continue;
    return avo_split_in_path(name, length, start);
}

bool avo_survey_has_split_folders(const avo_survey *survey)
{
    size_t start;
    for (int i = 0; i < survey->count; i++)
        if (survey->verdicts[i].is_image &&
            split_above_class(survey->entries[i].name, &start) != AVO_NO_SPLIT)
            return true;
    return false;
}

static void place_by_split(avo_survey *survey, const GArray *images)
{
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(cursor));
        for (guint i = 0; i < images->len; i++) {
            cursor c = g_array_index(images, cursor, i);
            size_t start = 0;
            int found = split_above_class(c.rest, &start);
            if (found == AVO_NO_SPLIT)
                found = avo_split_in_path(c.rest, avo_folder_length(c.rest), &start);
            if (found != split)
                continue;
            const char *name = survey->entries[c.entry].name;
            avo_survey_cover(survey, name, c.rest + start - name);
            c.rest += start + first_folder_length(c.rest + start);
            g_array_append_val(own, c);
        }
        place_split(survey, own, split);
    }
}

static void place_by_class(avo_survey *survey, const GArray *images)
{
    bool has_classes = false;
    for (guint i = 0; i < images->len; i++) {
        const char *rest = g_array_index(images, cursor, i).rest;
        has_classes |= depth_of(rest) > 0 && first_split(rest) == AVO_NO_SPLIT;
    }
    for (guint i = 0; i < images->len; i++) {
        cursor c = g_array_index(images, cursor, i);
        const char *name = survey->entries[c.entry].name, *below = c.rest + first_folder_length(c.rest);
        if (below == c.rest)
            continue;
        avo_survey_cover(survey, name, c.rest - name);
        size_t start;
        int split = avo_split_in_path(below, avo_folder_length(below), &start);
        if (first_split(c.rest) == AVO_TEST)
            place(survey, c.entry, AVO_TEST, NULL);
        else if (has_classes)
            place(survey, c.entry, split == AVO_NO_SPLIT ? AVO_TRAIN : split, c.rest);
    }
}

/* The part of `path` above the first of its folders that is one of `folders`, or NULL. */
static char *parent_of_any(const char *path, const char *const *folders)
{
    size_t at = 0;
    for (size_t length; (length = first_folder_length(path + at)) > 0; at += length)
        if (starts_with_any(path + at, folders))
            return g_strndup(path, at);
    return NULL;
}

/* Leaves out masks/ and the like beside images/, which would pass for two classes. */
static GArray *list_photos(avo_survey *survey)
{
    static const char *const photos[] = {"images/", NULL};
    static const char *const masks[] = {"masks/", "segmentations/", "annotations/", "labels/", NULL};
    g_autoptr(GHashTable) parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < survey->count; i++) {
        char *parent = survey->verdicts[i].is_image ? parent_of_any(survey->entries[i].name, photos) : NULL;
        if (parent)
            g_hash_table_add(parents, parent);
    }
    GArray *images = g_array_new(FALSE, FALSE, sizeof(cursor));
    for (int i = 0; i < survey->count; i++) {
        if (!survey->verdicts[i].is_image)
            continue;
        g_autofree char *parent = parent_of_any(survey->entries[i].name, masks);
        if (parent && g_hash_table_contains(parents, parent))
            survey->verdicts[i] = (avo_verdict){.ignored = "a mask, going by its folder beside images/"};
        else
            g_array_append_vals(images, &(cursor){i, survey->entries[i].name}, 1);
    }
    return images;
}

static void place_images(avo_survey *survey)
{
    g_autoptr(GArray) images = list_photos(survey);
    survey->unplaced = "an image outside the class folders";
    size_t wrapper = unwrap(images), start;
    bool by_split = false;
    for (guint i = 0; i < images->len && !by_split; i++)
        by_split = split_above_class(g_array_index(images, cursor, i).rest, &start) != AVO_NO_SPLIT;
    /* A lone split looks like one more wrapper. */
    if (!by_split && wrapper > 0 &&
        first_split(g_array_index(images, cursor, 0).rest - wrapper) != AVO_NO_SPLIT) {
        for (guint i = 0; i < images->len; i++)
            g_array_index(images, cursor, i).rest -= wrapper;
        by_split = true;
    }
    if (by_split)
        place_by_split(survey, images);
    else
        place_by_class(survey, images);
}

void avo_survey_folders(avo_survey *survey)
{
    const avo_entry *entries = survey->entries;
    g_autofree avo_entry *plain = avo_survey_without_stems(survey);
    survey->entries = plain ? plain : entries;
    place_images(survey);
    survey->entries = entries;
}

bool avo_survey_check_depth(const avo_survey *survey, avo_error *err)
{
    enum {
        FEWEST_SHARED = 5 /* fewer may well be male/, female/ and juvenile/ */
    };
    g_autoptr(GHashTable) holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *example = NULL;
    for (int i = 0; i < survey->count; i++) {
        const char *class_name = survey->verdicts[i].class_name;
        if (!class_name)
            continue;
        const char *key = survey->entries[i].name + strlen(survey->root);
        const char *below = key + first_folder_length(key);
        if (depth_of(below) == 0 || strncmp(key, class_name, below - key - 1) != 0)
            continue;
        char *folder = g_strndup(below, first_folder_length(below));
        const char *holder = g_hash_table_lookup(holders, folder);
        if (holder && holder != class_name && g_hash_table_add(shared, g_strdup(folder)) && !example)
            example = key;
        g_hash_table_insert(holders, folder, (char *)class_name);
    }
    guint count = g_hash_table_size(shared), classes = survey->layout->classes->len;
    return count < FEWEST_SHARED || count <= classes ||
           avo_fail(
               err,
               "its %u top folders hold %u folders of the same names, as in %s, so either level may be the "
               "classes; give --layout folders for the top one, or else one top folder as the source",
               classes, count, example);
}
