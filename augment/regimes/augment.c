#include "augment/regimes/augment.h"

#include <string.h>

#include "augment/regimes/sampler.h"
#include "common/base/files.h"
#include "common/cli/output.h"
#include "common/cli/progress.h"
#include "common/parallel/parallel.h"
#include "nn/draw.h"
#include "shards/writer.h"

/* One thread's room to draw a sample in. */
typedef struct {
    augment_batch *batch;
    avo_image *image;
} easel;

typedef struct {
    const augment_job *job;
    const avo_set *set;
    const augment_sampler *sampler;
    easel *easels;
    avo_set_writer *writer;
    avo_split split;    /* being written */
    int count, stretch; /* its slots, and how many of them a thread takes at a time */
    avo_progress *progress;
} drawing;

static bool paint(const easel *e, const augment_draw *draw, avo_error *err)
{
    const nn_sample *sample = augment_batch_load(e->batch, draw, 1, err);
    int size = e->image->width;
    if (sample)
        nn_sample_draw(sample, size, size, e->image->pixels, size, size);
    return sample;
}

/* A row for each of some photos: the photo as it is stored, and then its samples, epoch after epoch. */
static bool write_preview(const drawing *d, avo_error *err)
{
    enum {
        PHOTOS = 8,
        COLUMNS = 9,
        CELL = 160
    };
    int views = augment_sampler_views(d->sampler), count = d->set->splits[AVO_TRAIN].count;
    int photos = MIN(PHOTOS, count);
    augment_framing whole = augment_framing_whole(d->set->header.size);
    g_autoptr(avo_image) sheet = avo_sheet_new(COLUMNS, photos, CELL);
    for (int cell = 0; cell < photos * COLUMNS; cell++) {
        int photo = (int)((int64_t)(cell / COLUMNS) * count / photos), sample = cell % COLUMNS - 1;
        augment_draw draw = {.row = &d->set->splits[AVO_TRAIN].rows[photo],
                             .warp = augment_warp_centre(&whole, false)};
        if (sample >= 0)
            draw = augment_sampler_draw(d->sampler, d->job->stage, 1 + sample / views,
                                        photo * views + sample % views);
        if (!paint(d->easels, &draw, err))
            return false;
        avo_sheet_put(sheet, CELL, cell, d->easels->image);
    }
    g_autofree char *folder = g_path_get_dirname(d->job->preview);
    return avo_folder_make(folder, err) && avo_image_write_png(sheet, d->job->preview, err);
}

/* "a/b.jpg" gives "a/b.jpg.e1.v2-cutout". The source's key stays whole, so keys stay unique. */
static char *sample_key(const augment_draw *draw, int epoch, int view)
{
    return g_strdup_printf("%s.e%d.v%d-%s", draw->row->key, epoch, view + 1,
                           augment_view_names[draw->warp.show]);
}

static bool write_sample(drawing *d, const easel *e, int slot, avo_error *err)
{
    int count = augment_sampler_count(d->sampler), epoch = 1 + slot / count, index = slot % count;
    augment_draw draw = augment_sampler_draw(d->sampler, d->job->stage, epoch, index);
    g_autofree char *key = sample_key(&draw, epoch, index % augment_sampler_views(d->sampler));
    avo_record record = {.row = *draw.row, .pixels = e->image->pixels};
    record.row.key = key;
    record.row.epoch = epoch;
    record.row.box = (avo_rect){0}; /* the warp has moved the subject */
    return paint(e, &draw, err) && avo_set_writer_put(d->writer, AVO_TRAIN, slot, &record, err);
}

static bool write_unchanged(drawing *d, const easel *e, int slot, avo_error *err)
{
    const avo_row *row = &d->set->splits[d->split].rows[slot];
    avo_record record = {.row = *row, .pixels = avo_row_pixels(row, e->image->pixels, err)};
    return record.pixels && avo_set_writer_put(d->writer, d->split, slot, &record, err);
}

/* A file system lets one thread at a time write to a file, so threads work far enough apart to be in shards
 * of their own. */
static bool write_stretch(void *context, int64_t index, int worker, avo_error *err)
{
    drawing *d = context;
    for (int slot = (int)index * d->stretch, end = MIN(slot + d->stretch, d->count); slot < end; slot++) {
        if (!avo_set_writer_wants(d->writer, d->split, slot))
            continue;
        if (!(d->split == AVO_TRAIN ? write_sample : write_unchanged)(d, &d->easels[worker], slot, err))
            return false;
        avo_progress_add(d->progress, 1);
    }
    return true;
}

/* Everything that decides the samples. */
static json_t *describe(const augment_job *job, const avo_set *set)
{
    bool masked = augment_regime_needs_masks(&job->regime);
    return json_pack("{s:s, s:o, s:b, s:i, s:i, s:i, s:O*, s:s}", "regime", job->regime.name, "definition",
                     augment_regime_json(&job->regime), "equal_steps", job->equal_steps, "seed", job->seed,
                     "stage", job->stage, "epochs", job->epochs, "masker", masked ? set->header.masker : NULL,
                     "source", set->digest.hex);
}

static bool write_set(drawing *d, int samples, avo_error *err)
{
    const augment_job *job = d->job;
    g_autoptr(json_t) description = describe(job, d->set);
    g_autoptr(avo_output) output = avo_output_open(job->output, "augment", description, err);
    if (!output)
        return false;

    avo_set_header header = d->set->header;
    header.masker = NULL;
    header.augmented = description;
    header.store = AVO_STORE_RAW; /* compressed, they would no longer be the samples that `train` draws */
    g_autoptr(json_t) step = json_pack("{s:s, s:s}", "step", "augment", "regime", job->regime.name);
    g_autoptr(avo_set_writer) writer = avo_set_writer_new(avo_output_folder(output), &header, step, 0);
    int counts[AVO_SPLIT_COUNT] = {samples, d->set->splits[AVO_VALID].count, d->set->splits[AVO_TEST].count};
    if (!avo_set_writer_plan(writer, counts, job->threads, err))
        return false;

    g_autoptr(avo_progress) progress =
        avo_progress_start("augment", avo_set_writer_wanted(writer), "samples");
    d->writer = writer;
    d->progress = progress;
    for (d->split = 0; d->split < AVO_SPLIT_COUNT; d->split++) {
        d->count = counts[d->split];
        d->stretch = CLAMP(d->count / (8 * job->threads), 1, 512);
        if (!avo_parallel((d->count + d->stretch - 1) / d->stretch, job->threads, write_stretch, d, err))
            return false;
    }
    return avo_set_writer_inherit(writer, d->set, err) && avo_set_writer_finish(writer, err) &&
           avo_output_commit(output, err);
}

static void easel_clear(void *data)
{
    easel *e = data;
    augment_batch_free(e->batch);
    avo_image_free(e->image);
}

static bool write_outputs(drawing *d, int samples, avo_error *err)
{
    const augment_job *job = d->job;
    int size = d->set->header.size;
    g_autoptr(GArray) easels = g_array_new(false, false, sizeof(easel));
    g_array_set_clear_func(easels, easel_clear);
    for (int i = 0; i < job->threads; i++) {
        easel e = {augment_batch_new(d->set, 1, false, 1), avo_image_new(size, size, 3)};
        g_array_append_val(easels, e);
    }
    d->easels = &g_array_index(easels, easel, 0);
    return (!job->preview || write_preview(d, err)) && (!job->output || write_set(d, samples, err));
}

bool augment_write(const augment_job *job, int *samples, avo_error *err)
{
    g_autoptr(avo_set) set = avo_set_open(job->set, err);
    if (!set)
        return false;
    const avo_set_split *train = &set->splits[AVO_TRAIN];
    if (set->header.augmented)
        return avo_fail(err, "%s is already augmented; start from the set that it came from", set->folder);
    if (train->count == 0)
        return avo_fail(err, "%s has no training split, and only that is augmented", set->folder);
    augment_sampling sampling = {job->regime, augment_framing_whole(set->header.size), job->equal_steps,
                                 job->seed};
    if (!augment_sampling_check(&sampling, set, err) || !avo_set_load(set, AVO_TRAIN, job->threads, err))
        return false;

    g_autofree const avo_row **rows = g_new(const avo_row *, train->count);
    for (int i = 0; i < train->count; i++)
        rows[i] = &train->rows[i];
    g_autoptr(augment_sampler) sampler =
        augment_sampler_new(&sampling, set, rows, train->count, job->threads, err);
    if (!sampler)
        return false;
    int64_t total = (int64_t)augment_sampler_count(sampler) * job->epochs;
    if (total > AVO_SET_MAX_ROWS)
        return avo_fail(
            err, "%s: %d epochs make %" G_GINT64_FORMAT " samples, and the limit is %d; lower --epochs",
            set->folder, job->epochs, total, AVO_SET_MAX_ROWS);
    *samples = (int)total;
    return write_outputs(&(drawing){.job = job, .set = set, .sampler = sampler}, *samples, err);
}
