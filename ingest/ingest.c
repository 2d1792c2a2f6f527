/* The steps of an ingest, from the listing to the committed folder. */
#include "ingest/ingest.h"

#include <string.h>

#include "common/base/files.h"
#include "common/cli/output.h"
#include "common/cli/progress.h"
#include "ingest/onto.h"
#include "ingest/store.h"

typedef struct {
    const avo_ingest_options *options;
    avo_set *base; /* the set to grow, if any */
    avo_archive *archive;
    avo_layout *layout;
    avo_set_header header; /* borrows its parts */
    json_t *step;
} job;

static void job_clear(job *j)
{
    avo_set_close(j->base);
    avo_archive_close(j->archive);
    avo_layout_free(j->layout);
    json_decref(j->step);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job, job_clear)

static int chosen(int option, int fallback)
{
    return option == AVO_INGEST_UNSET ? fallback : option;
}

static bool choose_header(job *j, avo_error *err)
{
    const avo_ingest_options *o = j->options;
    avo_set_header old = {.size = AVO_INGEST_DEFAULT_SIZE};
    if (o->onto && o->part.count > 0)
        return avo_fail_call(err, "--onto and --part do not go together; grow the set in one run");
    if (o->onto) {
        j->base = avo_set_open(o->onto, err);
        if (!j->base)
            return false;
        old = j->base->header;
    }
    avo_set_header *h = &j->header;
    *h = (avo_set_header){.size = chosen(o->size, old.size),
                          .fit = chosen(o->fit, old.fit),
                          .store = chosen(o->store, old.store),
                          .crop_box = o->crop_box || old.crop_box,
                          .history = old.history,
                          .part = o->part};
    if (old.augmented)
        return avo_fail(err, "%s holds augmented samples; grow the set that they were drawn from", o->onto);
    if (o->onto &&
        (h->size != old.size || h->fit != old.fit || h->store != old.store || h->crop_box != old.crop_box))
        return avo_fail_call(
            err, "%s was made with --size %d --fit %s --store %s%s; leave these options out to match it",
            o->onto, old.size, avo_fit_names[old.fit], avo_store_names[old.store],
            old.crop_box ? " --crop-box" : " and no --crop-box");
    return true;
}

/* Tells apart the parts of different data sets, whatever they were packed in. */
static avo_digest listing_digest(const job *j)
{
    g_autoptr(avo_hasher) hasher = avo_hasher_new();
    avo_hasher_add(hasher, &j->options->shard_rows, sizeof(int));
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        avo_hasher_add_text(hasher, avo_split_names[split]);
        for (guint i = 0; i < j->layout->photos[split]->len; i++) {
            const avo_photo *photo = &g_array_index(j->layout->photos[split], avo_photo, i);
            avo_hasher_add_text(hasher, photo->key);
            avo_hasher_add(hasher, &photo->label, sizeof photo->label);
            avo_hasher_add(hasher, &photo->box, sizeof photo->box);
            avo_hasher_add(hasher, &avo_archive_entry(j->archive, photo->entry)->size, sizeof(int64_t));
        }
    }
    return avo_hasher_digest(hasher);
}

static bool has_boxes(const avo_layout *layout)
{
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        for (guint i = 0; i < layout->photos[split]->len; i++)
            if (g_array_index(layout->photos[split], avo_photo, i).box.width > 0)
                return true;
    return false;
}

static bool survey(job *j, avo_error *err)
{
    const avo_ingest_options *o = j->options;
    j->archive = avo_archive_open(
        o->source, &(avo_archive_options){avo_layout_head_size, o->name_encoding, o->output, o->threads},
        err);
    if (!j->archive)
        return false;
    int count = avo_archive_count(j->archive);
    j->layout = avo_layout_read(count ? avo_archive_entry(j->archive, 0) : NULL, count, &o->layout, err);
    if (!j->layout)
        return avo_fail_within(err, "%s", o->source);
    if (j->header.crop_box && !has_boxes(j->layout))
        return avo_fail(err, "%s has no boxes, which --crop-box takes from CUB's bounding_boxes.txt",
                        o->source);
    if (j->base && !avo_onto_match_classes(j->layout, j->base, err))
        return false;
    j->header.classes = (char **)j->layout->classes->pdata;
    j->header.class_count = (int)j->layout->classes->len;
    j->step = json_pack("{s:s, s:s, s:s}", "step", "ingest", "layout", avo_layout_names[j->layout->kind],
                        "listing", listing_digest(j).hex);
    for (guint i = 0; i < j->layout->notes->len; i++)
        avo_note("%s", (char *)j->layout->notes->pdata[i]);
    return true;
}

static avo_output *open_output(const job *j, avo_error *err)
{
    const avo_set_header *h = &j->header;
    g_autoptr(json_t) identity =
        json_pack("[i, s, O, s?, [i, i, i, b, i, i]]", AVO_INGEST_RESULT_VERSION,
                  avo_archive_stamp(j->archive).hex, j->step, j->base ? j->base->digest.hex : NULL, h->size,
                  h->fit, h->store, h->crop_box, h->part.index, h->part.count);
    return avo_output_open(j->options->output, "ingest", identity, err);
}

static bool is_complete(const char *folder, int threads)
{
    avo_error unfinished;
    g_autoptr(avo_set) set = avo_set_open(folder, &unfinished);
    return set && avo_set_verify(set, threads, &unfinished);
}

static bool grow(const job *j, const char *folder, avo_error *err)
{
    g_autofree char *aside = g_build_filename(folder, "added", NULL);
    if (!is_complete(folder, j->options->threads)) {
        if (!avo_folder_make(aside, err) ||
            !avo_ingest_store(aside, &j->header, j->step, j->archive, j->layout, j->options, err))
            return false;
        g_autoptr(avo_set) added = avo_set_open(aside, err);
        if (!added || !avo_onto_combine(folder, j->base, added, j->options, err))
            return false;
    }
    return avo_tree_remove(aside, err);
}

/* An image that is ignored may be one that the user meant to be a sample, so the reasons are shown. */
static void note_ignored(const avo_layout *layout)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) firsts = g_ptr_array_new();
    for (guint i = 0; i < layout->left_out->len; i++) {
        avo_left_out *file = &g_array_index(layout->left_out, avo_left_out, i);
        if (file->kind != AVO_IGNORED)
            continue;
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, file->reason));
        if (g_hash_table_insert(counts, (char *)file->reason, GINT_TO_POINTER(count + 1)))
            g_ptr_array_add(firsts, file);
    }
    for (guint i = 0; i < firsts->len; i++) {
        const avo_left_out *file = firsts->pdata[i];
        int others = GPOINTER_TO_INT(g_hash_table_lookup(counts, file->reason)) - 1;
        g_autofree char *more = others ? g_strdup_printf(" and %d more", others) : g_strdup("");
        avo_note("ignored %s%s: %s", file->key, more, file->reason);
    }
}

static json_t *summarise(const job *j, const char *folder, avo_error *err)
{
    g_autofree char *path = g_build_filename(folder, "set.json", NULL);
    json_t *summary = avo_json_read(path, err);
    if (!summary)
        return NULL;
    json_t *splits = json_object_get(summary, "splits");
    for (void *at = json_object_iter(splits); at; at = json_object_iter_next(splits, at))
        json_object_del(json_object_iter_value(at), "shards");
    json_object_set_new(summary, "layout", json_string(avo_layout_names[j->layout->kind]));
    return summary;
}

json_t *avo_ingest(const avo_ingest_options *options, avo_error *err)
{
    g_auto(job) j = {.options = options};
    g_autoptr(avo_output) output = choose_header(&j, err) && survey(&j, err) ? open_output(&j, err) : NULL;
    if (!output)
        return NULL;
    const char *folder = avo_output_folder(output);
    note_ignored(j.layout);
    if (avo_output_resumed(output))
        avo_note("resuming in %s", folder);
    bool ok = j.base ? grow(&j, folder, err)
                     : avo_ingest_store(folder, &j.header, j.step, j.archive, j.layout, options, err);
    g_autoptr(json_t) summary = ok ? summarise(&j, folder, err) : NULL;
    return summary && avo_output_commit(output, err) ? g_steal_pointer(&summary) : NULL;
}
