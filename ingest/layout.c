/* Choosing the layout, and turning the verdicts on files into classes, keys and lists. */
#include <string.h>

#include "common/csv/csv.h"
#include "common/image/files.h"
#include "ingest/survey.h"

const char *const avo_layout_names[] = {"auto", "folders", "csv", "cub", NULL};

size_t avo_layout_head_size(const char *name)
{
    if (avo_image_has_extension(name) || avo_path_is_clutter(name))
        return 0;
    return avo_is_cub_index(name) || avo_is_csv_index(name) ? SIZE_MAX : AVO_IMAGE_MAGIC_BYTES;
}

const char *avo_survey_text(avo_survey *survey, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(survey->layout->text, text);
}

void avo_survey_cover(avo_survey *survey, const char *path, size_t length)
{
    size_t shared = 0;
    for (size_t i = 0; i < length && (!survey->root || survey->root[i] == path[i]); i++)
        shared = path[i] == '/' ? i + 1 : shared;
    if (!survey->root || survey->root[shared])
        survey->root = avo_survey_text(survey, "%.*s", (int)shared, path);
}

bool avo_survey_is_candidate(const avo_survey *survey, int entry)
{
    return !survey->entries[entry].stray && !avo_path_is_clutter(survey->entries[entry].name);
}

const char *avo_survey_index(avo_survey *survey, int entry, size_t *size, avo_error *err)
{
    const avo_entry *file = &survey->entries[entry];
    *size = 0;
    const char *text = file->head ? g_bytes_get_data(file->head, size) : NULL;
    if (file->problem || (int64_t)*size < file->size) {
        bool too_large = !file->problem || file->size > AVO_ARCHIVE_MAX_KEPT_BYTES;
        avo_fail(err, "%s: %s", file->name,
                 too_large ? "past the limit of 128 MiB for all index files together; drop columns or other "
                             "CSV files, or give --layout folders"
                           : file->problem);
        return NULL;
    }
    survey->verdicts[entry].ignored = "an index file";
    avo_survey_cover(survey, file->name, strlen(file->name));
    return !avo_csv_check_text(file->name, text, *size, err) ? NULL : text ? text : "";
}

void avo_survey_miss(avo_survey *survey, const char *path, int index_entry, int line)
{
    const char *index = avo_base_name(survey->entries[index_entry].name);
    g_ptr_array_add(survey->missing, (char *)avo_survey_text(survey, "%s", path));
    g_ptr_array_add(
        survey->missing,
        (char *)avo_survey_text(survey, "line %d of %s lists it, but there is no such image", line, index));
}

static avo_verdict first_verdict(const avo_entry *entry)
{
    if (entry->stray)
        return (avo_verdict){.ignored = entry->problem};
    if (avo_path_is_clutter(entry->name))
        return (avo_verdict){.ignored = "a hidden or system file"};
    if (avo_is_csv_index(entry->name))
        return (avo_verdict){.ignored = "a table that was not used as an index"};
    size_t size = 0;
    const void *head = entry->head ? g_bytes_get_data(entry->head, &size) : NULL;
    if (avo_image_has_extension(entry->name) || avo_image_has_magic(head, size))
        return (avo_verdict){.is_image = true};
    return (avo_verdict){.ignored = entry->problem ? entry->problem : "not an image"};
}

static void start_over(avo_survey *survey)
{
    for (int i = 0; i < survey->count; i++)
        survey->verdicts[i] = first_verdict(&survey->entries[i]);
    survey->root = NULL;
    g_ptr_array_set_size(survey->missing, 0);
}

static bool judge(avo_survey *survey, avo_error *err)
{
    static const struct {
        avo_layout_kind kind;
        bool (*read)(avo_survey *, bool *, avo_error *);
        const char *absent;
    } indexed[] = {{AVO_LAYOUT_CUB, avo_survey_cub, "no images.txt beside CUB's other index files"},
                   {AVO_LAYOUT_CSV, avo_survey_csv, "no CSV file whose rows name its images"}};
    avo_layout_kind asked = survey->options->kind;
    for (size_t i = 0; i < G_N_ELEMENTS(indexed); i++) {
        if (asked != AVO_LAYOUT_AUTO && asked != indexed[i].kind)
            continue;
        bool found = false;
        start_over(survey);
        survey->layout->kind = indexed[i].kind;
        if (!indexed[i].read(survey, &found, err))
            return false;
        if (found)
            return true;
        if (asked != AVO_LAYOUT_AUTO)
            return avo_fail(err, "it has %s; check --layout and the column options", indexed[i].absent);
    }
    start_over(survey);
    survey->layout->kind = AVO_LAYOUT_FOLDERS;
    avo_survey_folders(survey);
    return true;
}

typedef struct {
    const char *name;
    int photos, label;
} spelling;

static int compare_popularity(const void *a, const void *b)
{
    const spelling *x = *(spelling *const *)a, *y = *(spelling *const *)b;
    return x->photos != y->photos ? y->photos - x->photos : strcmp(x->name, y->name);
}

static int compare_names(const void *a, const void *b)
{
    return avo_class_compare(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *count_spellings(const avo_survey *survey, GHashTable *spellings)
{
    GPtrArray *all = g_ptr_array_new();
    for (const avo_verdict *v = survey->verdicts; v < survey->verdicts + survey->count; v++) {
        if (!v->placed || !v->class_name)
            continue;
        spelling *s = g_hash_table_lookup(spellings, v->class_name);
        if (!s) {
            s = g_new0(spelling, 1);
            s->name = v->class_name;
            g_hash_table_insert(spellings, (char *)s->name, s);
            g_ptr_array_add(all, s);
        }
        s->photos++;
    }
    g_ptr_array_sort(all, compare_popularity);
    return all;
}

/* Lists the classes, each under its most common spelling, and gives every spelling its label. */
static bool settle_classes(avo_survey *survey, GHashTable *spellings, avo_error *err)
{
    avo_layout *layout = survey->layout;
    g_autoptr(GPtrArray) all = count_spellings(survey, spellings);
    g_autoptr(GHashTable) by_fold = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < all->len; i++) {
        spelling *s = all->pdata[i];
        g_autofree char *name = g_utf8_normalize(s->name, -1, G_NORMALIZE_NFC);
        g_autofree char *folded = avo_class_fold(name);
        s->name = g_hash_table_lookup(by_fold, folded);
        if (!s->name && layout->classes->len == AVO_SET_MAX_CLASSES)
            return avo_fail(err,
                            "it has more than the limit of %d classes, such as '%s'; are these the labels?",
                            AVO_SET_MAX_CLASSES, name);
        if (!s->name) {
            s->name = avo_survey_text(survey, "%s", name);
            g_hash_table_insert(by_fold, g_steal_pointer(&folded), (char *)s->name);
            g_ptr_array_add(layout->classes, (char *)s->name);
        } else if (strcmp(s->name, name) != 0) {
            g_ptr_array_add(
                layout->notes,
                g_strdup_printf("'%s' and '%s' differ only in spacing or case, so they are one class", name,
                                s->name));
        }
    }
    g_ptr_array_sort(layout->classes, compare_names);
    for (guint i = 0; i < all->len; i++) {
        spelling *s = all->pdata[i];
        void **place =
            bsearch(&s->name, layout->classes->pdata, layout->classes->len, sizeof(char *), compare_names);
        s->label = (int)(place - layout->classes->pdata);
    }
    return true;
}

/* Keys are composed (NFC), so that a zip from a Mac gives the same set, unless two files would then share
 * one. */
static const char *key_of(avo_survey *survey, const char *name, GHashTable *taken)
{
    const char *path = name + (g_str_has_prefix(name, survey->root) ? strlen(survey->root) : 0);
    g_autofree char *composed = g_str_is_ascii(path) ? NULL : g_utf8_normalize(path, -1, G_NORMALIZE_NFC);
    if (!composed || strcmp(composed, path) == 0)
        return g_string_chunk_insert(survey->layout->text, path);
    const char *key =
        g_string_chunk_insert(survey->layout->text, g_hash_table_contains(taken, composed) ? path : composed);
    g_hash_table_add(taken, (char *)key);
    return key;
}

static void leave_out(avo_layout *layout, avo_omission kind, const char *key, const char *reason)
{
    g_array_append_vals(layout->left_out, &(avo_left_out){kind, key, reason}, 1);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const avo_photo *)a)->key, ((const avo_photo *)b)->key);
}

static void list_files(avo_survey *survey, GHashTable *spellings)
{
    avo_layout *layout = survey->layout;
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < survey->count; i++)
        if (survey->verdicts[i].placed && !g_str_is_ascii(survey->entries[i].name))
            g_hash_table_add(taken, (char *)survey->entries[i].name + strlen(survey->root));
    for (int i = 0; i < survey->count; i++) {
        const avo_verdict *v = &survey->verdicts[i];
        const char *key = key_of(survey, survey->entries[i].name, taken);
        const char *rejected = v->placed ? survey->entries[i].problem : v->rejected;
        const spelling *s = v->placed && v->class_name ? g_hash_table_lookup(spellings, v->class_name) : NULL;
        if (rejected)
            leave_out(layout, AVO_REJECTED, key, rejected);
        else if (!v->placed)
            leave_out(layout, AVO_IGNORED, key, v->ignored ? v->ignored : survey->unplaced);
        else
            g_array_append_vals(layout->photos[v->split],
                                &(avo_photo){i, key, s ? s->label : AVO_UNLABELLED, v->box}, 1);
    }
    for (guint i = 0; i < survey->missing->len; i += 2)
        leave_out(layout, AVO_REJECTED, survey->missing->pdata[i], survey->missing->pdata[i + 1]);
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        g_array_sort(layout->photos[split], compare_keys);
}

/* Such a class is most often another spelling of a trained one. */
static void note_untrained(avo_layout *layout)
{
    const GArray *training = layout->photos[AVO_TRAIN];
    g_autofree bool *trained = g_new0(bool, layout->classes->len + 1);
    for (guint i = 0; i < training->len; i++)
        trained[g_array_index(training, avo_photo, i).label] = true;
    int count = 0;
    const char *first = NULL;
    for (guint label = 0; training->len > 0 && label < layout->classes->len; label++)
        if (!trained[label] && count++ == 0)
            first = layout->classes->pdata[label];
    if (count > 0)
        g_ptr_array_add(layout->notes,
                        g_strdup_printf("classes with no training photo: %d, such as '%s'", count, first));
}

static bool fail_classless(const avo_survey *survey, int images, const char *table, avo_error *err)
{
    if (survey->unmatched)
        return avo_fail(err,
                        "its %d images have no classes, because %s; write the files' names there, or name "
                        "their column with --path-column",
                        images, survey->unmatched);
    if (table)
        return avo_fail(
            err,
            "its %d images have no classes, because %s has no rows of paths and labels under a header "
            "such as 'path,label'; mend it, or name its headings with --path-column and --label-column",
            images, table);
    return avo_fail(err,
                    "its %d images have no classes; put each in a folder named after its class, or add a CSV "
                    "file with the header 'path,label'",
                    images);
}

static bool check_usable(const avo_survey *survey, avo_error *err)
{
    int images = 0, placed = 0;
    const char *table = NULL;
    const avo_entry *unreadable = NULL;
    for (int i = 0; i < survey->count; i++) {
        images += survey->verdicts[i].is_image;
        placed += survey->verdicts[i].placed;
        if (!unreadable && survey->entries[i].problem)
            unreadable = &survey->entries[i];
        if (!table && avo_is_csv_index(survey->entries[i].name) && avo_survey_is_candidate(survey, i))
            table = survey->entries[i].name;
    }
    guint classes = survey->layout->classes->len;
    if (images == 0 && unreadable)
        return avo_fail(err, "it has no image that can be read. %s: %s", unreadable->name,
                        unreadable->problem);
    if (images == 0)
        return avo_fail(err,
                        "none of its %d files is an image; if it holds further archives, give one of those",
                        survey->count);
    if (placed == 0 && survey->missing->len > 0)
        return avo_fail(err, "none of the images in its index is there; the first is %s",
                        (char *)survey->missing->pdata[0]);
    /* One folder of images beside a table is a flat folder whose index was not understood, not a class. */
    bool guessed = survey->layout->kind == AVO_LAYOUT_FOLDERS && survey->options->kind == AVO_LAYOUT_AUTO;
    bool flat = guessed && classes == 1 && table;
    if (guessed && !avo_survey_check_depth(survey, err))
        return false;
    return (placed > 0 && !flat && (classes > 0 || placed == images)) ||
           fail_classless(survey, images, table, err);
}

avo_layout *avo_layout_read(const avo_entry *entries, int count, const avo_layout_options *options,
                            avo_error *err)
{
    g_autoptr(avo_layout) layout = g_new(avo_layout, 1);
    *layout = (avo_layout){.classes = g_ptr_array_new(),
                           .left_out = g_array_new(FALSE, FALSE, sizeof(avo_left_out)),
                           .notes = g_ptr_array_new_with_free_func(g_free),
                           .text = g_string_chunk_new(1 << 16)};
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        layout->photos[split] = g_array_new(FALSE, FALSE, sizeof(avo_photo));
    g_autofree avo_verdict *verdicts = g_new(avo_verdict, count + 1);
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    avo_survey survey = {entries, verdicts, count, options, .missing = missing, .layout = layout};
    if (!judge(&survey, err))
        return NULL;
    g_autoptr(GHashTable) spellings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    if (!settle_classes(&survey, spellings, err) || !check_usable(&survey, err))
        return NULL;
    list_files(&survey, spellings);
    note_untrained(layout);
    return g_steal_pointer(&layout);
}

void avo_layout_free(avo_layout *layout)
{
    if (!layout)
        return;
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        g_array_unref(layout->photos[split]);
    g_ptr_array_unref(layout->classes);
    g_array_unref(layout->left_out);
    g_ptr_array_unref(layout->notes);
    g_string_chunk_free(layout->text);
    g_free(layout);
}
