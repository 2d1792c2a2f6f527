/* `shards merge`: joins whole sets by class name, or the parts of one job. */
#include <string.h>

#include "common/cli/progress.h"
#include "shards/sheet/sheet.h"
#include "shards/tools/derive.h"
#include "shards/tools/tools.h"
#include "shards/writer.h"

typedef struct {
    derived_set *result;
    GHashTable *labels; /* folded class name -> label */
    GHashTable *keys;   /* key -> the source's row */
    GHashTable *twins;  /* a group or a hash, in an earlier set -> a bit for each split that holds it */
    GStringChunk *new_keys;
    int first_generation; /* of the set being added */
    int repeated, renamed, moved;
} merger;

static bool same_json(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

static bool check_alike(const avo_set *first, const avo_set *other, avo_error *err)
{
    const avo_set_header *a = &first->header, *b = &other->header;
    if (b->part.count > 0)
        return avo_fail(err, "%s is one part of a set, and %s is whole; merge the parts first", other->folder,
                        first->folder);
    const char *difference =
        a->size != b->size                       ? "size; ingest them with one --size"
        : a->fit != b->fit                       ? "fit; ingest them with one --fit"
        : a->crop_box != b->crop_box             ? "--crop-box; ingest both with it, or neither"
        : !same_json(a->masker, b->masker)       ? "masks; mask them alike, or merge before masking"
        : !same_json(a->augmented, b->augmented) ? "augmentation; merge before augmenting"
                                                 : NULL;
    return !difference || avo_fail(err, "%s and %s differ in %s", first->folder, other->folder, difference);
}

static int by_class_name(const void *a, const void *b)
{
    return avo_class_compare(*(char *const *)a, *(char *const *)b);
}

/* One spelling of each class, the earliest, in natural order. */
static GPtrArray *unite_classes(avo_set *const *sets, int count, GHashTable *labels)
{
    GPtrArray *names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (int i = 0; i < count; i++)
        for (char **name = sets[i]->header.classes; *name; name++)
            if (g_hash_table_insert(labels, avo_class_fold(*name), NULL))
                g_ptr_array_add(names, *name);
    g_ptr_array_sort(names, by_class_name);
    for (guint i = 0; i < names->len; i++)
        g_hash_table_insert(labels, avo_class_fold(names->pdata[i]), GINT_TO_POINTER(i));
    return names;
}

/* Gives the row a key that is free. Returns false if the same photo is there already, under the same label.
 */
static bool claim_key(merger *m, avo_row *row, int set_number)
{
    const avo_row *holder = g_hash_table_lookup(m->keys, row->key);
    if (holder && holder->file_hash == row->file_hash && holder->hash == row->hash &&
        holder->label == row->label)
        return false;
    m->renamed += holder != NULL;
    while (g_hash_table_contains(m->keys, row->key)) {
        g_autofree char *key = g_strdup_printf("%d/%s", set_number, row->key);
        g_autofree char *source_key = g_strdup_printf("%d/%s", set_number, row->source_key);
        row->key = g_string_chunk_insert(m->new_keys, key);
        row->source_key = g_string_chunk_insert(m->new_keys, source_key);
    }
    g_hash_table_insert(m->keys, (char *)row->key, g_memdup2(row, sizeof *row));
    return true;
}

static int splits_with(const merger *m, uint64_t tag)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(m->twins, &tag));
}

static void remember(merger *m, uint64_t tag, avo_split split)
{
    g_hash_table_insert(m->twins, g_memdup2(&tag, sizeof tag),
                        GINT_TO_POINTER(splits_with(m, tag) | 1 << split));
}

/* A copy of a photo of an earlier set follows it, so that merging makes no leak. */
static avo_split split_for(merger *m, const avo_row *row, avo_split own)
{
    int splits = splits_with(m, row->group) | splits_with(m, row->hash);
    if (!splits || splits & (1 << own) || row->label == AVO_UNLABELLED)
        return own;
    m->moved++;
    return g_bit_nth_lsf(splits, -1);
}

/* Each set is a later generation, so the earlier ones keep their folds. */
static void end_set(merger *m)
{
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        for (guint i = 0; i < m->result->rows[split]->len; i++) {
            const avo_row *row = &g_array_index(m->result->rows[split], avo_row, i);
            remember(m, row->group, split);
            remember(m, row->hash, split);
            m->first_generation = MAX(m->first_generation, row->generation + 1);
        }
    }
}

static void add_set(merger *m, const avo_set *set, int set_number)
{
    g_autofree int *labels = g_new(int, set->header.class_count);
    for (int label = 0; label < set->header.class_count; label++) {
        g_autofree char *folded = avo_class_fold(set->header.classes[label]);
        labels[label] = GPOINTER_TO_INT(g_hash_table_lookup(m->labels, folded));
    }
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        for (int i = 0; i < set->splits[split].count; i++) {
            avo_row row = set->splits[split].rows[i];
            row.label = row.label == AVO_UNLABELLED ? AVO_UNLABELLED : labels[row.label];
            row.generation += m->first_generation;
            if (claim_key(m, &row, set_number))
                g_array_append_vals(m->result->rows[split_for(m, &row, split)], &row, 1);
            else
                m->repeated++;
        }
    }
    end_set(m);
}

static void note_changes(const merger *m)
{
    if (m->repeated)
        avo_note("photos in several sets under one key and label, kept once: %d", m->repeated);
    if (m->renamed)
        avo_note("photos whose key was taken, and now starts with their set's number, such as 2/: %d",
                 m->renamed);
    if (m->moved)
        avo_note("photos moved to the split in which an earlier set has a copy: %d", m->moved);
}

static bool merge_whole(avo_set *const *sets, derived_set *result, const char *out, int threads,
                        avo_error *err)
{
    g_autoptr(json_t) step = json_pack("{s:s, s:[]}", "step", "merge", "sets");
    for (int i = 0; i < result->source_count; i++) {
        if (!check_alike(sets[0], sets[i], err))
            return false;
        if (sets[i]->header.store == AVO_STORE_RAW)
            result->header.store = AVO_STORE_RAW; /* never compress what was exact */
        json_array_append_new(json_object_get(step, "sets"), json_string(sets[i]->digest.hex));
    }
    g_autoptr(GHashTable) labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) names = unite_classes(sets, result->source_count, labels);
    if (names->len > AVO_SET_MAX_CLASSES)
        return avo_fail(err, "%s would have %u classes, and the limit is %d; select fewer", out, names->len,
                        AVO_SET_MAX_CLASSES);
    result->header.classes = (char **)names->pdata;
    result->header.class_count = (int)names->len;

    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) twins = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GStringChunk) new_keys = g_string_chunk_new(4096);
    merger m = {.result = result, .labels = labels, .keys = keys, .twins = twins, .new_keys = new_keys};
    for (int i = 0; i < result->source_count; i++)
        add_set(&m, sets[i], i + 1);
    note_changes(&m);
    return derived_set_write(result, step, out, threads, err);
}

bool avo_set_merge(avo_set *const *sets, int count, const char *out, int threads, avo_error *err)
{
    g_auto(derived_set) result = derived_set_new((const avo_set *const *)sets, count);
    if (sets[0]->header.part.count == 0)
        return merge_whole(sets, &result, out, threads, err);
    g_autoptr(json_t) step = json_pack("{s:s}", "step", "merge");
    /* The result is what a single run of the parts' program writes, so either may replace the other. */
    const json_t *history = sets[0]->header.history;
    const json_t *made_by = json_object_get(json_array_get(history, json_array_size(history) - 1), "step");
    const char *program = g_strcmp0(json_string_value(made_by), "mask") == 0 ? "mask" : "ingest";
    g_autoptr(avo_output) output = derived_set_open(&result, program, step, out, err);
    return output && avo_set_join(avo_output_folder(output), sets, count, err) &&
           avo_sheet_write(avo_output_folder(output), err) && avo_output_commit(output, err);
}
