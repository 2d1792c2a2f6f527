/* `shards select`: keeps some classes, some keys, or a seeded sample. */
#include <stdlib.h>
#include <string.h>

#include "common/base/files.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/csv/csv.h"
#include "shards/tools/derive.h"
#include "shards/tools/tools.h"

/* A row that passed the filters. */
typedef struct {
    avo_row row;
    int position;
    uint64_t lot;
    int rank; /* in its class, by lot */
} candidate;

static int find_class(const avo_set *set, const char *name, avo_error *err)
{
    g_autofree char *wanted = avo_class_fold(name);
    for (int label = 0; label < set->header.class_count; label++) {
        g_autofree char *folded = avo_class_fold(set->header.classes[label]);
        if (strcmp(folded, wanted) == 0)
            return label;
    }
    g_autofree char *hint = avo_spelling_hint(name, (const char *const *)set->header.classes);
    avo_fail_call(err, "%s has no class '%s'; %s", set->folder, name, hint);
    return -1;
}

/* Fills `names` with the classes that stay, and `labels` with each old label's new one, or -1. */
static bool choose_classes(const avo_set *set, const avo_select_options *options, GPtrArray *names,
                           int *labels, avo_error *err)
{
    g_autofree bool *named = g_new0(bool, set->header.class_count);
    for (guint i = 0; i < options->classes->len; i++) {
        int label = find_class(set, options->classes->pdata[i], err);
        if (label < 0)
            return false;
        named[label] = true;
    }
    for (int label = 0; label < set->header.class_count; label++) {
        bool stays = options->classes->len == 0 || named[label] != options->exclude;
        labels[label] = stays ? (int)names->len : -1;
        if (stays)
            g_ptr_array_add(names, set->header.classes[label]);
    }
    return true;
}

/* From a table with a column of keys, or else one from each line. */
static GPtrArray *read_keys(const char *path, avo_error *err)
{
    static const avo_csv_column column = {"key|held_out", false};
    size_t size;
    g_autofree char *text = avo_file_read(path, AVO_CSV_MAX_BYTES, &size, err);
    if (!text || !avo_csv_check_text(path, text, size, err))
        return NULL;
    if (avo_csv_has_header(text, size, &column, 1)) {
        g_autoptr(avo_csv) table = avo_csv_parse(path, text, size, &column, 1, err);
        GPtrArray *keys = table ? g_ptr_array_new_with_free_func(g_free) : NULL;
        for (int i = 0; table && i < avo_csv_rows(table); i++)
            g_ptr_array_add(keys, g_strdup(avo_csv_cell(table, i, 0)));
        return keys;
    }
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
    char *rest = g_str_has_prefix(text, "\uFEFF") ? text + strlen("\uFEFF") : text;
    for (char *line; (line = strsep(&rest, "\r\n"));)
        g_ptr_array_add(keys, g_strdup(g_strstrip(line)));
    return keys;
}

/* Adds the listed keys to `listed` as the set's own strings. A key that the set lacks is an error. */
static bool match_keys(const avo_set *set, const char *path, GHashTable *listed, avo_error *err)
{
    g_autoptr(GPtrArray) keys = read_keys(path, err);
    if (!keys)
        return false;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        for (int i = 0; i < set->splits[split].count; i++) {
            g_hash_table_add(known, (char *)set->splits[split].rows[i].key);
            g_hash_table_add(known, (char *)set->splits[split].rows[i].source_key);
        }
    }
    for (guint i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i];
        if (g_hash_table_contains(known, key))
            g_hash_table_add(listed, g_hash_table_lookup(known, key));
        else if (*key)
            return avo_fail(err,
                            "%s: %s has no key '%s'; list one key a line, such as train/CLASS/1.jpg, or give "
                            "a CSV file with a column named key",
                            path, set->folder, key);
    }
    return true;
}

static int by_position(const void *a, const void *b)
{
    return ((const candidate *)a)->position - ((const candidate *)b)->position;
}

static int by_rank_and_lot(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    return (a->lot > b->lot) - (a->lot < b->lot);
}

/* Takes from the classes in turn, so that a small sample is balanced. Keeps the rows' order. */
static void sample(GArray *candidates, const avo_select_options *options, int class_count)
{
    g_autofree int *seen = g_new0(int, class_count + 1);
    g_array_sort(candidates, by_rank_and_lot);
    guint kept = 0;
    for (guint i = 0; i < candidates->len; i++) {
        candidate *next = &g_array_index(candidates, candidate, i);
        next->rank = seen[next->row.label - AVO_UNLABELLED]++;
        kept += options->per_class == 0 || next->rank < options->per_class;
    }
    g_array_sort(candidates, by_rank_and_lot);
    g_array_set_size(candidates, options->count ? MIN(kept, (guint)options->count) : kept);
    g_array_sort(candidates, by_position);
}

static GArray *filter(const avo_set_split *split, const avo_select_options *options, const int *labels,
                      GHashTable *listed)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(candidate));
    avo_key key = avo_key_for(options->seed, "select");
    for (int i = 0; i < split->count; i++) {
        candidate next = {split->rows[i], .position = i, .lot = avo_key_for(key, split->rows[i].key)};
        bool labelled = next.row.label != AVO_UNLABELLED;
        bool class_stays =
            labelled ? labels[next.row.label] >= 0 : options->classes->len == 0 || options->exclude;
        bool is_listed =
            g_hash_table_contains(listed, next.row.key) || g_hash_table_contains(listed, next.row.source_key);
        if (labelled)
            next.row.label = labels[next.row.label];
        if (class_stays && (!options->keys || is_listed != options->exclude))
            g_array_append_val(candidates, next);
    }
    return candidates;
}

bool avo_set_select(const avo_set *set, const avo_select_options *options, const char *out, int threads,
                    avo_error *err)
{
    bool filters = options->classes->len > 0 || options->keys;
    if (!filters && options->exclude)
        return avo_fail_call(err, "--exclude needs --class or --keys");
    if (!filters && !options->per_class && !options->count)
        return avo_fail_call(err, "say what to keep, with --class, --keys, --per-class or --count");
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_autofree int *labels = g_new(int, set->header.class_count);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    if (!choose_classes(set, options, names, labels, err) ||
        (options->keys && !match_keys(set, options->keys, listed, err)))
        return false;

    g_auto(derived_set) result = derived_set_new(&set, 1);
    result.header.classes = (char **)names->pdata;
    result.header.class_count = (int)names->len;
    g_autoptr(avo_hasher) chosen = avo_hasher_new();
    int count = 0;
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        g_autoptr(GArray) candidates = filter(&set->splits[split], options, labels, listed);
        sample(candidates, options, result.header.class_count);
        for (guint i = 0; i < candidates->len; i++, count++) {
            const avo_row *row = &g_array_index(candidates, candidate, i).row;
            g_array_append_vals(result.rows[split], row, 1);
            avo_hasher_add_text(chosen, row->key);
        }
    }
    if (count == 0 || names->len == 0)
        return avo_fail(err, "%s: this selection leaves no photo of any class; widen it", set->folder);
    avo_hasher_add(chosen, labels, set->header.class_count * sizeof *labels);
    g_autoptr(json_t) step = json_pack("{s:s, s:i, s:s}", "step", "select", "count", count, "selection",
                                       avo_hasher_digest(chosen).hex);
    return derived_set_write(&result, step, out, threads, err);
}
