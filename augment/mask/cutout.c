#include "augment/mask/cutout.h"

#include "augment/mask/job.h"
#include "augment/mask/matte.h"
#include "augment/mask/targets.h"
#include "common/base/files.h"
#include "common/parallel/parallel.h"

enum {
    PIXELS_AT_ONCE = 100000000 /* of the photos that all threads hold at full size: about 1.2 GB */
};

typedef struct {
    const mask_cutout_request *request;
    GPtrArray *targets; /* the unfinished ones */
    mask_cutout_counts *counts;
    GMutex lock;
    GCond room;
    int64_t pixels; /* held now */
} cutting;

/* A photo's file, and its share of PIXELS_AT_ONCE. */
typedef struct {
    cutting *owner;
    char *bytes;
    size_t size;
    int64_t pixels;
} held_photo;

static bool hold(held_photo *held, cutting *c, const char *path, avo_error *err)
{
    avo_image_info info;
    held->bytes = avo_file_read(path, AVO_IMAGE_MAX_BYTES, &held->size, err);
    if (!held->bytes)
        return false;
    if (!avo_image_probe(held->bytes, held->size, &info, err))
        return avo_fail_within(err, "%s", path);
    held->owner = c;
    held->pixels = (int64_t)info.width * info.height;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&c->lock);
    while (c->pixels > 0 && c->pixels + held->pixels > PIXELS_AT_ONCE)
        g_cond_wait(&c->room, &c->lock);
    c->pixels += held->pixels;
    return true;
}

static void release(held_photo *held)
{
    g_free(held->bytes);
    if (!held->owner)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&held->owner->lock);
    held->owner->pixels -= held->pixels;
    g_cond_broadcast(&held->owner->room);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(held_photo, release)

static bool give_up_on_photo(cutting *c, const avo_error *cause)
{
    g_printerr("avocet cutout: %s\n", cause->message);
    g_atomic_int_inc(&c->counts->failed);
    return true;
}

static bool view(void *context, int item, int limit, avo_image **photo, G_GNUC_UNUSED avo_error *err)
{
    cutting *c = context;
    const mask_target *target = c->targets->pdata[item];
    g_auto(held_photo) held = {0};
    avo_error cause = {0};
    if (hold(&held, c, target->photo, &cause)) {
        *photo = mask_view_of(held.bytes, held.size, limit, &cause);
        if (!*photo)
            avo_fail_within(&cause, "%s", target->photo);
    }
    return *photo || give_up_on_photo(c, &cause);
}

static avo_image *render(const mask_cutout_request *request, const avo_image *photo, const avo_image *mask)
{
    g_autoptr(avo_image) alpha = avo_image_new(photo->width, photo->height, 1);
    avo_image_resize(mask, AVO_BICUBIC, alpha);
    /* What was transparent in the photo stays so. */
    for (size_t i = 0, count = avo_image_bytes(alpha); i < count; i++)
        alpha->pixels[i] = MIN(alpha->pixels[i], photo->pixels[4 * i + 3]);
    if (request->mask_only)
        return g_steal_pointer(&alpha);
    avo_image *cutout = mask_matte(photo, alpha);
    if (request->flatten)
        mask_flatten(cutout, request->background);
    return cutout;
}

static bool take(void *context, int item, const avo_image *mask, avo_error *err)
{
    cutting *c = context;
    const mask_target *target = c->targets->pdata[item];
    g_auto(held_photo) held = {0};
    if (!hold(&held, c, target->photo, err))
        return false;
    g_autoptr(avo_image) photo = avo_image_decode(held.bytes, held.size, AVO_DECODE_RGBA, err);
    if (!photo)
        return avo_fail_within(err, "%s", target->photo);
    g_autoptr(avo_image) result = render(c->request, photo, mask);
    g_clear_pointer(&photo, avo_image_free);
    g_atomic_int_inc(&c->counts->written);
    return mask_target_write(target, avo_digest_bytes(held.bytes, held.size), result, err);
}

static bool judge_target(void *targets, int64_t index, G_GNUC_UNUSED int worker, G_GNUC_UNUSED avo_error *err)
{
    mask_target *target = ((GPtrArray *)targets)->pdata[index];
    target->finished = mask_target_is_finished(target);
    return true;
}

static json_t *settings_of(const mask_cutout_request *request, const mask_model *model)
{
    const uint8_t *colour = request->background;
    g_autofree char *background = g_strdup_printf("#%02x%02x%02x", colour[0], colour[1], colour[2]);
    json_t *masker = json_deep_copy(mask_model_traits(model)->description);
    json_object_del(masker, "precision"); /* another machine may finish the folder */
    return json_pack("{so sb ss?}", "masker", masker, "mask_only", request->mask_only, "background",
                     request->flatten ? background : NULL);
}

bool mask_cutout(const mask_cutout_request *request, mask_cutout_counts *counts, avo_error *err)
{
    g_autoptr(GPtrArray) all = mask_targets_list(request->inputs, request->input_count, request->output, err);
    g_autoptr(mask_model) model = all ? mask_model_open(&request->choice, err) : NULL;
    g_autoptr(json_t) settings = model ? settings_of(request, model) : NULL;
    if (!settings || !mask_targets_claim(request->output, settings, err) ||
        !avo_parallel(all->len, mask_model_traits(model)->threads, judge_target, all, err))
        return false;
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        if (!((mask_target *)all->pdata[i])->finished)
            g_ptr_array_add(targets, all->pdata[i]);
    }
    *counts = (mask_cutout_counts){.skipped = (int)(all->len - targets->len)};
    cutting c = {.request = request, .targets = targets, .counts = counts};
    g_mutex_init(&c.lock);
    g_cond_init(&c.room);
    mask_job job = {.count = (int)targets->len, .context = &c, .view = view, .take = take};
    bool ok = mask_job_run(&job, model, err);
    g_cond_clear(&c.room);
    g_mutex_clear(&c.lock);
    return ok;
}
