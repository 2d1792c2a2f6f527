#include "augment/mask/job.h"

#include <string.h>

#include "augment/mask/cache.h"
#include "common/base/text.h"
#include "common/cli/progress.h"
#include "common/parallel/parallel.h"

enum {
    LONG_SECONDS = 30,
    HOURS_SECONDS = 3600
};

typedef struct {
    avo_digest key;
    int width, height; /* of its view; 0 if it was dropped */
    bool cached;
} entry;

typedef struct {
    mask_job *job;
    mask_model *model;
    const mask_traits *traits;
    entry *entries;
    GArray *misses; /* the items that the model must see, rising */
    /* Two batches, since a photo is needed both before and after the network: miss i lies at i % their size.
     */
    avo_image **photos;
    int finishing, finish_count; /* the misses of this exchange */
    int loading, load_count;
    int taken; /* items handed over so far */
    avo_progress *progress;
} pipeline;

avo_image *mask_view_of(const void *bytes, size_t size, int limit, avo_error *err)
{
    avo_image_info info;
    if (!avo_image_probe(bytes, size, &info, err))
        return NULL;
    g_autoptr(avo_image) view = avo_image_new(MIN(info.width, limit), MIN(info.height, limit), 3);
    return avo_image_decode_into(bytes, size, view, err) ? g_steal_pointer(&view) : NULL;
}

static bool view(const pipeline *p, int item, avo_image **photo, avo_error *err)
{
    return p->job->view(p->job->context, item, p->traits->kind.resolution, photo, err);
}

static bool look_up(void *context, int64_t item, G_GNUC_UNUSED int worker, avo_error *err)
{
    pipeline *p = context;
    g_autoptr(avo_image) photo = NULL;
    if (!view(p, (int)item, &photo, err))
        return false;
    if (photo) {
        avo_digest key = mask_cache_key(p->traits->digest, photo);
        g_autoptr(avo_image) mask = mask_cache_read(key);
        bool fits = mask && mask->width == photo->width && mask->height == photo->height;
        p->entries[item] = (entry){key, photo->width, photo->height, fits};
    }
    avo_progress_add(p->progress, 1);
    return true;
}

static bool find_misses(pipeline *p, avo_error *err)
{
    g_autoptr(avo_progress) progress = p->progress = avo_progress_start("reading", p->job->count, "photos");
    if (!avo_parallel_on_team(p->job->count, p->traits->threads, look_up, p, err))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (int item = 0; item < p->job->count; item++) {
        entry *e = &p->entries[item];
        if (e->width && !e->cached && g_hash_table_add(seen, e->key.hex))
            g_array_append_val(p->misses, item);
    }
    return true;
}

static void announce(const pipeline *p)
{
    const mask_kind *kind = &p->traits->kind;
    double seconds = p->traits->seconds * p->misses->len;
    g_autofree char *folder = mask_cache_folder();
    g_autofree char *duration = avo_format_duration(seconds);
    avo_note("%u of %d photos need a new mask; the cache is %s", p->misses->len, p->job->count, folder);
    if (seconds >= LONG_SECONDS)
        avo_note("expect this to take about %s", duration);
    if (seconds >= HOURS_SECONDS && !kind->quick)
        avo_note("for less work, try --model birefnet-lite (a quarter of birefnet's) or --model quick (a "
                 "thirtieth, "
                 "and coarser); in a manifest, masker=birefnet-lite or masker=quick");
}

static avo_image **photo_of(const pipeline *p, int miss)
{
    return &p->photos[miss % (2 * p->traits->batch)];
}

static bool finish(const pipeline *p, int miss, avo_error *err)
{
    const entry *e = &p->entries[g_array_index(p->misses, int, miss)];
    g_autoptr(avo_image) mask = avo_image_new(e->width, e->height, 1);
    mask_model_finish(p->model, miss - p->finishing, *photo_of(p, miss), mask);
    g_clear_pointer(photo_of(p, miss), avo_image_free);
    avo_progress_add(p->progress, 1);
    return mask_cache_write(e->key, mask, err);
}

static bool load(const pipeline *p, int miss, avo_error *err)
{
    int item = g_array_index(p->misses, int, miss), side = p->traits->kind.resolution;
    g_autoptr(avo_image) photo = NULL;
    if (!view(p, item, &photo, err))
        return false;
    if (!photo || strcmp(mask_cache_key(p->traits->digest, photo).hex, p->entries[item].key.hex) != 0)
        return avo_fail(err, "a photo changed while it was being masked; run the command again");
    *photo_of(p, miss) = avo_image_new(side, side, 3);
    avo_image_resize(photo, AVO_BILINEAR, *photo_of(p, miss));
    return true;
}

static bool exchange_row(void *context, int64_t row, G_GNUC_UNUSED int worker, avo_error *err)
{
    const pipeline *p = context;
    return (row >= p->finish_count || finish(p, p->finishing + (int)row, err)) &&
           (row >= p->load_count || load(p, p->loading + (int)row, err));
}

static int batch_size(const pipeline *p, int first)
{
    return first < 0 ? 0 : CLAMP((int)p->misses->len - first, 0, p->traits->batch);
}

/* While the network has the batch from `running` on, finishes the one before and loads the one after. */
static bool exchange(pipeline *p, int running, avo_error *err)
{
    p->finishing = running - p->traits->batch;
    p->finish_count = batch_size(p, p->finishing);
    p->loading = running + p->traits->batch;
    p->load_count = batch_size(p, p->loading);
    return avo_parallel_on_team(MAX(p->finish_count, p->load_count), p->traits->threads, exchange_row, p,
                                err);
}

static bool take(void *context, int64_t index, G_GNUC_UNUSED int worker, avo_error *err)
{
    const pipeline *p = context;
    int item = p->taken + (int)index;
    if (!p->entries[item].width)
        return true;
    g_autoptr(avo_image) mask = mask_cache_read(p->entries[item].key);
    if (!mask) {
        g_autofree char *folder = mask_cache_folder();
        return avo_fail(err, "%s: a mask vanished from the cache while it was in use; run the command again",
                        folder);
    }
    return p->job->take(p->job->context, item, mask, err);
}

/* Hands over, in order, all the items before miss `unfinished`, once there is one for each thread or no more
 * are to come. */
static bool hand_over(pipeline *p, int unfinished, avo_error *err)
{
    int end = unfinished < (int)p->misses->len ? g_array_index(p->misses, int, unfinished) : p->job->count;
    if (end < p->job->count && end - p->taken < p->traits->threads)
        return true;
    bool ok = avo_parallel_on_team(end - p->taken, p->traits->threads, take, p, err);
    p->taken = end;
    return ok;
}

static bool compute(pipeline *p, avo_error *err)
{
    int batch = p->traits->batch, running = 0;
    if (!mask_model_load(p->model, err))
        return false;
    g_autoptr(avo_progress) progress = p->progress = avo_progress_start("masking", p->misses->len, "photos");
    if (!exchange(p, -batch, err))
        return false;
    for (; batch_size(p, running) > 0; running += batch) {
        if (!mask_model_start(p->model, photo_of(p, running), batch_size(p, running), err) ||
            !exchange(p, running, err) || !hand_over(p, running, err) || !mask_model_collect(p->model, err))
            return false;
    }
    return exchange(p, running, err);
}

bool mask_job_run(mask_job *job, mask_model *model, avo_error *err)
{
    const mask_traits *traits = mask_model_traits(model);
    g_autofree entry *entries = g_new0(entry, job->count);
    g_autoptr(GArray) misses = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GPtrArray) photos = g_ptr_array_new_with_free_func((GDestroyNotify)avo_image_free);
    g_ptr_array_set_size(photos, 2 * traits->batch);
    pipeline p = {.job = job,
                  .model = model,
                  .traits = traits,
                  .entries = entries,
                  .misses = misses,
                  .photos = (avo_image **)photos->pdata};
    if (!find_misses(&p, err))
        return false;
    announce(&p);
    job->computed = (int)misses->len;
    return (misses->len == 0 || compute(&p, err)) && hand_over(&p, (int)misses->len, err);
}
