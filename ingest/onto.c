/* The old shards are linked as they are. New photos first become a set of their own, since only their pixels
 * tell which of them are copies, and so which split each must join. */
#include "ingest/onto.h"

#include <string.h>

#include "common/cli/progress.h"
#include "shards/audit/repeats.h"

bool avo_onto_match_classes(avo_layout *layout, const avo_set *base, avo_error *err)
{
    g_autoptr(GPtrArray) own = g_steal_pointer(&layout->classes);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    layout->classes = g_ptr_array_new();
    for (int label = 0; label < base->header.class_count; label++) {
        g_ptr_array_add(layout->classes, g_string_chunk_insert(layout->text, base->header.classes[label]));
        g_hash_table_insert(known, avo_class_fold(base->header.classes[label]), GINT_TO_POINTER(label + 1));
    }
    g_autofree int *labels = g_new(int, own->len + 1);
    for (guint i = 0; i < own->len; i++) {
        g_autofree char *folded = avo_class_fold(own->pdata[i]);
        labels[i] = GPOINTER_TO_INT(g_hash_table_lookup(known, folded)) - 1;
        if (labels[i] < 0) {
            labels[i] = (int)layout->classes->len;
            g_ptr_array_add(layout->classes, own->pdata[i]);
        }
    }
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        for (guint i = 0; i < layout->photos[split]->len; i++) {
            avo_photo *photo = &g_array_index(layout->photos[split], avo_photo, i);
            photo->label = photo->label == AVO_UNLABELLED ? AVO_UNLABELLED : labels[photo->label];
        }
    }
    return layout->classes->len <= AVO_SET_MAX_CLASSES ||
           avo_fail(err, "%s would have more than the limit of %d classes", base->folder,
                    AVO_SET_MAX_CLASSES);
}

typedef struct {
    GHashTable *by_key; /* to the rows that hold them */
    int generation;
    GStringChunk *keys;
    GArray *photos;     /* of audit_photo: the rows of the new set that the old one lacks */
    GPtrArray *renamed; /* the key that each of those will have */
    GArray *rows[AVO_SPLIT_COUNT];
    int known, moved;
} growth;

static void growth_clear(growth *g)
{
    g_hash_table_unref(g->by_key);
    g_string_chunk_free(g->keys);
    g_array_unref(g->photos);
    g_ptr_array_unref(g->renamed);
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        g_array_unref(g->rows[split]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(growth, growth_clear)

static growth growth_of(const avo_set *base)
{
    growth g = {.by_key = g_hash_table_new(g_str_hash, g_str_equal),
                .generation = 1,
                .keys = g_string_chunk_new(1 << 12),
                .photos = g_array_new(FALSE, FALSE, sizeof(audit_photo)),
                .renamed = g_ptr_array_new()};
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        g.rows[split] = g_array_new(FALSE, FALSE, sizeof(avo_row));
        for (int i = 0; i < base->splits[split].count; i++) {
            avo_row *row = &base->splits[split].rows[i];
            g_hash_table_insert(g.by_key, (char *)row->key, row);
            g.generation = MAX(g.generation, row->generation + 1);
        }
    }
    return g;
}

/* The row's key, below "added-N/" if other photos have taken it. NULL if the set has this very photo there.
 */
static const char *free_key(growth *g, const avo_row *row)
{
    g_autofree char *key = g_strdup(row->key);
    for (int attempt = 1;; attempt++) {
        const avo_row *holder = g_hash_table_lookup(g->by_key, key);
        if (!holder)
            return g_string_chunk_insert(g->keys, key);
        if (holder->hash == row->hash)
            return NULL;
        g_free(key);
        key = g_strdup_printf("added-%d/%s", attempt, row->key);
    }
}

static void admit(growth *g, const avo_row *row, avo_split split)
{
    const char *key = free_key(g, row);
    g->known += !key;
    if (!key)
        return;
    g_hash_table_insert(g->by_key, (char *)key, (avo_row *)row);
    g_array_append_vals(g->photos, &(audit_photo){row, split, 0}, 1);
    g_ptr_array_add(g->renamed, (char *)key);
}

/* For each new photo, the one whose group it joins: the first old photo with its pixels, or else the first of
 * all that repeats lead it to. Training photos come first, and old ones before new ones. */
static int *choose_twins(const audit_result *found, int first_new)
{
    int *twins = g_new0(int, found->count - first_new);
    for (int i = first_new; i < found->count; i++)
        twins[i - first_new] = found->photos[i].group;
    for (guint i = found->repeats->len; i-- > 0;) {
        audit_repeat pair = g_array_index(found->repeats, audit_repeat, i);
        if (pair.a < first_new && pair.b >= first_new &&
            found->photos[pair.a].row->hash == found->photos[pair.b].row->hash)
            twins[pair.b - first_new] = pair.a;
    }
    return twins;
}

static bool place_photos(growth *g, const avo_set *base, const char *folder, int threads, avo_error *err)
{
    g_autoptr(audit_result) found = audit_find_twins(base, g->photos, folder, threads, err);
    if (!found)
        return false;
    int first_new = found->count - (int)g->photos->len;
    g_autofree int *twins = choose_twins(found, first_new);
    for (guint i = 0; i < g->photos->len; i++) {
        const audit_photo *photo = &found->photos[first_new + i], *twin = &found->photos[twins[i]];
        avo_row row = *photo->row;
        avo_split split = photo->split;
        row.key = row.source_key = g->renamed->pdata[i];
        row.generation = g->generation;
        row.group = twin->row->group;
        if (twins[i] < first_new) {
            g->moved += split != twin->split;
            split = twin->split;
            row.label = row.label == AVO_UNLABELLED ? twin->row->label : row.label;
        }
        g_array_append_val(g->rows[split], row);
    }
    return true;
}

bool avo_onto_combine(const char *folder, const avo_set *base, const avo_set *added,
                      const avo_ingest_options *options, avo_error *err)
{
    g_auto(growth) g = growth_of(base);
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        for (int i = 0; i < added->splits[split].count; i++)
            admit(&g, &added->splits[split].rows[i], split);
    if (g.photos->len > 0 && !place_photos(&g, base, folder, options->threads, err))
        return false;
    if (g.known > 0)
        avo_note("%d images are in %s already, under the same path", g.known, base->folder);
    if (g.moved > 0)
        avo_note("%d images repeat photos in another split, and join them there", g.moved);
    if (base->header.masker)
        avo_note("the grown set has no masks yet; `avocet mask` computes only those that it has not cached");
    g_autoptr(avo_set_writer) writer = avo_set_writer_new(folder, &added->header, NULL, options->shard_rows);
    return avo_set_writer_link(writer, base, err) && avo_set_writer_inherit(writer, base, err) &&
           avo_set_writer_inherit(writer, added, err) &&
           avo_set_writer_copy(writer, g.rows, options->threads, err) && avo_set_writer_finish(writer, err);
}
