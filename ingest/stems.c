/* Split folders that carry the data set's name, as birds_train/ and birds_test/ do. One such folder alone may
 * be a class, like "freight train", so only those count whose stem comes with a training and another split.
 */
#include <string.h>

#include "ingest/survey.h"

/* A folder's first or last word, if that names a split and other words stand beside it. */
typedef struct {
    int split;
    size_t start, length;
} split_word;

static split_word find_word(const char *folder, size_t length)
{
    size_t first = MIN(strcspn(folder, " _-."), length), last = length;
    while (last > first && !strchr(" _-.", folder[last - 1]))
        last--;
    if (first == length)
        return (split_word){AVO_NO_SPLIT, 0, 0};
    split_word word = {avo_split_named(folder + last, length - last), last, length - last};
    return word.split != AVO_NO_SPLIT ? word : (split_word){avo_split_named(folder, first), 0, first};
}

static char *stem_of(const char *folder, size_t length, split_word word)
{
    return word.start > 0 ? g_ascii_strdown(folder, (gssize)word.start)
                          : g_ascii_strdown(folder + word.length, (gssize)(length - word.length));
}

/* NULL at a file's name, and at a plain split folder, below which come the classes. */
static char *folder_end(const char *path)
{
    char *end = strchr(path, '/');
    return end && avo_split_named(path, end - path) == AVO_NO_SPLIT ? end : NULL;
}

/* `stems` maps each to a bit for every split that it comes with. */
static void collect_stems(const char *path, GHashTable *stems)
{
    for (const char *end; (end = folder_end(path)); path = end + 1) {
        split_word word = find_word(path, end - path);
        if (word.split == AVO_NO_SPLIT)
            continue;
        char *stem = stem_of(path, end - path, word);
        int splits = GPOINTER_TO_INT(g_hash_table_lookup(stems, stem)) | 1 << word.split;
        g_hash_table_insert(stems, stem, GINT_TO_POINTER(splits));
    }
}

static void blank_stems(char *path, GHashTable *stems)
{
    for (char *end; (end = folder_end(path)); path = end + 1) {
        split_word word = find_word(path, end - path);
        g_autofree char *stem = word.split == AVO_NO_SPLIT ? NULL : stem_of(path, end - path, word);
        int splits = stem ? GPOINTER_TO_INT(g_hash_table_lookup(stems, stem)) : 0;
        if (splits & 1 << AVO_TRAIN && splits != 1 << AVO_TRAIN) {
            memset(path, '_', word.start);
            memset(path + word.start + word.length, '_', end - path - word.start - word.length);
        }
    }
}

avo_entry *avo_survey_without_stems(avo_survey *survey)
{
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < survey->count; i++)
        if (survey->verdicts[i].is_image)
            collect_stems(survey->entries[i].name, stems);
    if (g_hash_table_size(stems) == 0)
        return NULL;
    avo_entry *entries = g_memdup2(survey->entries, survey->count * sizeof *entries);
    for (int i = 0; i < survey->count; i++) {
        char *name = g_string_chunk_insert(survey->layout->text, entries[i].name);
        blank_stems(name, stems);
        entries[i].name = name;
    }
    return entries;
}
