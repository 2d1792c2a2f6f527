/* CSV files of paths and labels, as Kaggle's competitions have beside their image folders. */
#include <string.h>

#include "common/csv/csv.h"
#include "ingest/survey.h"

enum {
    PATH,
    LABEL,
    SPLIT,
    COLUMN_COUNT
};

static const avo_csv_column usual_columns[COLUMN_COUNT] = {
    {"filepaths|filepath|image path|img path|path|paths|filename|filenames|fname|image file|image name|"
     "img name|file|image|images|img|image id|img id|key|id|id code|name",
     false},
    {"label|labels|class|class name|species|breed|category|target|diagnosis|class id|category id|class index",
     true},
    {"split|data set|subset|set|partition", true},
};

/* What the rows read so far amount to. */
typedef struct {
    avo_survey *survey;
    avo_csv_column columns[COLUMN_COUNT];
    avo_finder *finder;
    int *lines;   /* for each entry, the row that listed it */
    int *files;   /* and that row's file */
    bool *stated; /* whether the row gave its split */
    int labelled; /* images that got a label */
} reading;

static bool has_suffix(const char *name, const char *suffix)
{
    size_t length = strlen(name);
    return length > strlen(suffix) && g_ascii_strcasecmp(name + length - strlen(suffix), suffix) == 0;
}

bool avo_is_csv_index(const char *name)
{
    g_autofree char *base = has_suffix(name, ".csv") || has_suffix(name, ".tsv")
                                ? g_ascii_strdown(avo_base_name(name), -1)
                                : NULL;
    return base && !strstr(base, "submission"); /* the labels of sample_submission.csv are made up */
}

static int folder_split(const avo_survey *survey, int entry)
{
    const char *name = survey->entries[entry].name;
    size_t start;
    return avo_split_in_path(name, avo_folder_length(name), &start);
}

/* Tools that read labels as numbers write 40 back as 40.0, and each has its word for an empty cell. */
static const char *class_of(avo_survey *survey, const char *label)
{
    static const char *const blanks[] = {"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", NULL};
    if (g_strv_contains(blanks, label))
        return NULL;
    g_autofree char *name = g_strdup(label);
    if (strpbrk(name, ".,"))
        avo_plain_number(name);
    return *name ? avo_survey_text(survey, "%s", name) : NULL;
}

static bool same_class(const char *a, const char *b)
{
    if (strcmp(a, b) == 0)
        return true;
    g_autofree char *x = avo_class_fold(a);
    g_autofree char *y = avo_class_fold(b);
    return strcmp(x, y) == 0;
}

/* An image may be listed again, if the rows agree. */
static bool list_image(reading *r, int entry, avo_verdict row, bool stated, int file, int line,
                       avo_error *err)
{
    const avo_entry *entries = r->survey->entries;
    avo_verdict *v = &r->survey->verdicts[entry];
    bool other_class = v->class_name && row.class_name && !same_class(v->class_name, row.class_name);
    if (other_class || (stated && r->stated[entry] && v->split != row.split))
        return avo_fail(err, "line %d of %s and line %d of %s give %s different %s; remove one",
                        r->lines[entry], entries[r->files[entry]].name, line, entries[file].name,
                        entries[entry].name, other_class ? "labels" : "splits");
    r->labelled += row.class_name && !v->class_name;
    row.class_name = v->class_name ? v->class_name : row.class_name;
    row.split = r->stated[entry] ? v->split : row.split;
    *v = row;
    r->stated[entry] |= stated;
    r->lines[entry] = line;
    r->files[entry] = file;
    return true;
}

/* An id that went through a spreadsheet may have become 7.0. */
static int find_image(const reading *r, const char *index_name, const char *path, int split)
{
    g_autofree char *folder = g_strndup(index_name, avo_folder_length(index_name));
    int entry = avo_finder_find(r->finder, folder, path, split);
    if (entry != AVO_MISSING || !g_str_has_suffix(path, ".0"))
        return entry;
    g_autofree char *id = g_strndup(path, strlen(path) - strlen(".0"));
    return avo_finder_find(r->finder, folder, id, split);
}

/* Reads one row. A column decides the split; then a name such as valid.csv; then the image's folder. */
static bool read_row(reading *r, int file, const avo_csv *csv, int row, avo_error *err)
{
    avo_survey *survey = r->survey;
    const char *name = survey->entries[file].name, *base = avo_base_name(name);
    const char *path = avo_csv_cell(csv, row, PATH), *split_cell = avo_csv_cell(csv, row, SPLIT);
    int line = avo_csv_line(csv, row);
    int split = *split_cell ? avo_split_named(split_cell, strlen(split_cell))
                            : avo_split_named(base, strlen(base) - strlen(".csv"));
    int entry = find_image(r, name, path, split);
    if (entry == AVO_AMBIGUOUS)
        return avo_fail(err,
                        "%s: line %d has '%s', which fits several images; write its folder and extension too",
                        name, line, path);
    if (entry == AVO_MISSING) {
        avo_survey_miss(survey, path, file, line);
        return true;
    }
    if (*split_cell && split == AVO_NO_SPLIT)
        return avo_fail(err, "%s: line %d has the split '%s'; write train, valid or test", name, line,
                        split_cell);
    bool stated = *split_cell || split > AVO_TRAIN;
    if (!stated)
        split = MAX(folder_split(survey, entry), AVO_TRAIN);
    avo_verdict verdict = {.is_image = true,
                           .placed = true,
                           .split = split,
                           .class_name = class_of(survey, avo_csv_cell(csv, row, LABEL))};
    return list_image(r, entry, verdict, stated, file, line, err);
}

static bool read_file(reading *r, int file, avo_error *err)
{
    avo_survey *survey = r->survey;
    size_t size = 0;
    const char *text =
        survey->entries[file].head ? g_bytes_get_data(survey->entries[file].head, &size) : NULL;
    bool unreadable =
        survey->entries[file].problem || (size > 0 && memchr(text, '\0', size)); /* as UTF-16 is */
    if (!unreadable && !avo_csv_has_header(text, size, r->columns, COLUMN_COUNT))
        return true;
    text = avo_survey_index(survey, file, &size, err);
    g_autoptr(avo_csv) csv =
        text ? avo_csv_parse(survey->entries[file].name, text, size, r->columns, COLUMN_COUNT, err) : NULL;
    if (!csv)
        return false;
    if (!r->finder)
        r->finder = avo_finder_new(survey);
    guint missed = survey->missing->len;
    for (int row = 0; row < avo_csv_rows(csv); row++)
        if (!read_row(r, file, csv, row, err))
            return false;
    if ((int)(survey->missing->len - missed) / 2 == avo_csv_rows(csv)) { /* it is about something else */
        if (avo_csv_rows(csv) > 0 && !survey->unmatched)
            survey->unmatched =
                avo_survey_text(survey, "%s names none of them: line %d has '%s'", survey->entries[file].name,
                                avo_csv_line(csv, 0), avo_csv_cell(csv, 0, PATH));
        g_ptr_array_set_size(survey->missing, (int)missed);
        survey->verdicts[file].ignored = "a table that names none of the images";
    }
    return true;
}

static bool agrees(GHashTable *firsts, const char *key, const char *value)
{
    if (!g_hash_table_contains(firsts, key))
        g_hash_table_insert(firsts, (char *)key, (char *)value);
    return same_class(g_hash_table_lookup(firsts, key), value);
}

static const char *own_folder(avo_survey *survey, int entry)
{
    g_autofree char *path = g_path_get_dirname(survey->entries[entry].name);
    return avo_survey_text(survey, "%s", avo_base_name(path));
}

/* Whether the images' own folders sort them into the same classes as the rows do. Folders then decide, since
 * such an index is a by-product, and has rows that lead nowhere and photos that it forgets. */
static bool repeats_folders(const reading *r)
{
    avo_survey *survey = r->survey;
    g_autoptr(GHashTable) class_of_folder = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) folder_of_class = g_hash_table_new(g_str_hash, g_str_equal);
    int agreeing = 0;
    for (int i = 0; i < survey->count; i++) {
        const avo_verdict *v = &survey->verdicts[i];
        if (!v->class_name)
            continue;
        const char *folder = own_folder(survey, i);
        bool moved = r->stated[i] && (int)v->split != MAX(folder_split(survey, i), AVO_TRAIN);
        if (moved || avo_split_named(folder, strlen(folder)) > AVO_TRAIN)
            return false; /* only the rows know this image's split, or its label */
        agreeing +=
            agrees(class_of_folder, folder, v->class_name) && agrees(folder_of_class, v->class_name, folder);
    }
    return g_hash_table_size(class_of_folder) > 1 && agreeing > r->labelled * 0.9;
}

static GHashTable *class_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static bool class_set_has(GHashTable *classes, const char *name)
{
    g_autofree char *folded = avo_class_fold(name);
    return g_hash_table_contains(classes, folded);
}

/* A row that moves a photo to another folder's class is a correction or is stale. Only the user knows. */
static bool check_uncorrected(const reading *r, avo_error *err)
{
    avo_survey *survey = r->survey;
    g_autoptr(GHashTable) folders = class_set_new();
    g_autoptr(GArray) differing = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; i < survey->count; i++) {
        const char *folder = survey->verdicts[i].class_name ? own_folder(survey, i) : NULL;
        if (folder && same_class(folder, survey->verdicts[i].class_name))
            g_hash_table_add(folders, avo_class_fold(folder));
        else if (folder)
            g_array_append_val(differing, i);
    }
    for (guint k = 0; k < differing->len; k++) {
        int i = g_array_index(differing, int, k);
        if (class_set_has(folders, survey->verdicts[i].class_name))
            return avo_fail(err,
                            "line %d of %s gives %s the class '%s', and its folder another; say which holds, "
                            "with --layout csv or --layout folders",
                            r->lines[i], survey->entries[r->files[i]].name, survey->entries[i].name,
                            survey->verdicts[i].class_name);
    }
    return true;
}

/* A split that no row labels keeps its class folders, if they share a class with the rows: often only the
 * test photos have a table. Returns false if that would lose the training photos. */
static bool add_class_folders(avo_survey *survey)
{
    g_autofree avo_verdict *by_folder = g_new0(avo_verdict, survey->count);
    g_autoptr(GHashTable) labels = class_set_new();
    bool listed[AVO_SPLIT_COUNT] = {0}, offered[AVO_SPLIT_COUNT] = {0}, shares[AVO_SPLIT_COUNT] = {0};
    for (int i = 0; i < survey->count; i++) {
        const avo_verdict *v = &survey->verdicts[i];
        by_folder[i].is_image = v->is_image;
        if (v->class_name) {
            listed[v->split] = true;
            g_hash_table_add(labels, avo_class_fold(v->class_name));
        }
    }
    avo_survey folders = *survey;
    folders.verdicts = by_folder;
    avo_survey_folders(&folders);
    for (int i = 0; i < survey->count; i++) {
        avo_verdict *v = &by_folder[i];
        if (listed[v->split] || survey->verdicts[i].class_name)
            v->class_name = NULL;
        offered[v->split] |= v->class_name != NULL;
        shares[v->split] |= v->class_name && class_set_has(labels, v->class_name);
    }
    for (int i = 0; i < survey->count; i++)
        if (by_folder[i].class_name && shares[by_folder[i].split])
            survey->verdicts[i] = by_folder[i];
    return shares[AVO_TRAIN] || !offered[AVO_TRAIN];
}

static void settle_unlabelled(avo_survey *survey)
{
    for (int i = 0; i < survey->count; i++) {
        avo_verdict *v = &survey->verdicts[i];
        if (v->is_image && !v->placed && folder_split(survey, i) == AVO_TEST)
            *v = (avo_verdict){.is_image = true, .placed = true, .split = AVO_TEST};
        if (v->placed)
            avo_survey_cover(survey, survey->entries[i].name, strlen(survey->entries[i].name));
        if (v->placed && !v->class_name && v->split != AVO_TEST)
            *v = (avo_verdict){.is_image = true,
                               .rejected = "its row has no label, which only test images may lack"};
    }
    survey->unplaced = "an image that no CSV file lists";
}

bool avo_survey_csv(avo_survey *survey, bool *found, avo_error *err)
{
    const avo_layout_options *options = survey->options;
    g_autofree int *lines = g_new0(int, survey->count + 1);
    g_autofree int *files = g_new0(int, survey->count + 1);
    g_autofree bool *stated = g_new0(bool, survey->count + 1);
    reading r = {survey, .lines = lines, .files = files, .stated = stated};
    memcpy(r.columns, usual_columns, sizeof r.columns);
    if (options->path_column)
        r.columns[PATH].headings = options->path_column;
    if (options->label_column)
        r.columns[LABEL].headings = options->label_column;
    bool ok = true, free_choice = options->kind == AVO_LAYOUT_AUTO;
    for (int i = 0; ok && i < survey->count; i++)
        if (avo_is_csv_index(survey->entries[i].name) && avo_survey_is_candidate(survey, i))
            ok = read_file(&r, i, err);
    avo_finder_free(r.finder);
    bool sorted = free_choice && avo_survey_has_split_folders(survey);
    if (!ok && !sorted)
        return false;
    if (ok && r.labelled == 0)
        return true;
    if (ok && free_choice && repeats_folders(&r))
        return check_uncorrected(&r, err);
    *found = ok && (!sorted || add_class_folders(survey));
    if (*found)
        settle_unlabelled(survey);
    else
        g_ptr_array_add(
            survey->layout->notes,
            g_strdup_printf("going by the folders alone, because %s",
                            ok ? "no label in a CSV file names a training folder" : err->message));
    return true;
}
