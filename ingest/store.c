/* Each thread takes a file from the archive, decodes it, and fills that photo's slot. */
#include "ingest/store.h"

#include "common/cli/progress.h"

typedef struct {
    avo_split split;
    int slot;
} destination;

typedef struct {
    const avo_set_header *header;
    const avo_layout *layout;
    avo_set_writer *writer;
    GArray *destinations; /* one for each wanted entry */
    uint8_t **pixels;     /* a buffer for each thread */
    avo_progress *progress;
} storing;

/* `mask` needs the source unless the stored image shows all of it, and nothing else, in full detail. */
static bool is_worth_keeping(const avo_frame *frame)
{
    int width = frame->source_width, height = frame->source_height;
    return MAX(width, height) > frame->size || frame->rect.width < width || frame->rect.height < height ||
           (frame->fit == AVO_FIT_PAD && width != height);
}

/* A failure is the file's fault, and `problem` says why. */
static bool make_record(const avo_set_header *header, const avo_photo *photo, const void *bytes, size_t size,
                        uint8_t *pixels, avo_record *record, avo_error *problem)
{
    avo_image_info info;
    if (!avo_image_probe(bytes, size, &info, problem))
        return false;
    avo_rect box = avo_rect_clip(avo_rect_upright(photo->box, &info), info.width, info.height);
    if (header->crop_box && box.width == 0)
        return avo_fail(problem, "--crop-box needs its box, which is missing or lies outside the image");
    avo_frame frame =
        avo_frame_make(info.width, info.height, header->crop_box ? &box : NULL, header->fit, header->size);
    bool keep = is_worth_keeping(&frame);
    bool as_is = info.plain_jpeg && !keep && info.width == header->size && info.height == header->size;
    *record = (avo_record){.row = {.key = photo->key,
                                   .label = photo->label,
                                   .source_width = info.width,
                                   .source_height = info.height,
                                   .orientation = info.orientation,
                                   .rect = frame.rect,
                                   .box = box,
                                   .file_hash = avo_hash64(bytes, size),
                                   .captured = info.captured},
                           .pixels = pixels,
                           .source = bytes,
                           .source_size = keep ? size : 0,
                           .jpeg = as_is ? bytes : NULL,
                           .jpeg_size = size};
    return avo_image_decode_fit(bytes, size, &info, &frame, pixels, problem);
}

static bool store_photo(void *context, int item, int worker, const void *bytes, size_t size, avo_error *err)
{
    const storing *job = context;
    destination to = g_array_index(job->destinations, destination, item);
    const avo_photo *photo = &g_array_index(job->layout->photos[to.split], avo_photo, to.slot);
    if (!job->pixels[worker])
        job->pixels[worker] = g_malloc((size_t)3 * job->header->size * job->header->size);
    avo_record record;
    avo_error problem;
    bool usable = make_record(job->header, photo, bytes, size, job->pixels[worker], &record, &problem);
    avo_progress_add(job->progress, 1);
    return usable ? avo_set_writer_put(job->writer, to.split, to.slot, &record, err)
                  : avo_set_writer_reject(job->writer, to.split, to.slot, photo->key, problem.message, err);
}

static bool fill(storing *job, const avo_archive *archive, int threads, avo_error *err)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) destinations = g_array_new(FALSE, FALSE, sizeof(destination));
    guint planned = 0;
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        const GArray *photos = job->layout->photos[split];
        planned += photos->len;
        for (int slot = 0; slot < (int)photos->len; slot++) {
            if (avo_set_writer_wants(job->writer, split, slot)) {
                g_array_append_val(entries, g_array_index(photos, avo_photo, slot).entry);
                g_array_append_vals(destinations, &(destination){split, slot}, 1);
            }
        }
    }
    if (entries->len < planned && job->header->part.count == 0)
        avo_note("%u images are left to do, of %u in all", entries->len, planned);
    g_autoptr(avo_progress) progress = avo_progress_start("ingesting", entries->len, "images");
    g_autofree uint8_t **pixels = g_new0(uint8_t *, threads);
    job->destinations = destinations;
    job->progress = progress;
    job->pixels = pixels;
    bool ok =
        avo_archive_read(archive, (int *)entries->data, (int)entries->len, threads, store_photo, job, err);
    for (int i = 0; i < threads; i++)
        g_free(pixels[i]);
    return ok;
}

bool avo_ingest_store(const char *folder, const avo_set_header *header, const json_t *step,
                      const avo_archive *archive, const avo_layout *layout, const avo_ingest_options *options,
                      avo_error *err)
{
    g_autoptr(avo_set_writer) writer = avo_set_writer_new(folder, header, step, options->shard_rows);
    for (guint i = 0; i < layout->left_out->len; i++) {
        const avo_left_out *file = &g_array_index(layout->left_out, avo_left_out, i);
        avo_set_writer_omit(writer, file->kind, file->key, file->reason);
    }
    avo_set_writer_keep_rows(writer);
    int counts[AVO_SPLIT_COUNT];
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        counts[split] = (int)layout->photos[split]->len;
    return avo_set_writer_plan(writer, counts, options->threads, err) &&
           fill(&(storing){header, layout, .writer = writer}, archive, options->threads, err) &&
           avo_set_writer_check_rejected(writer, options->strict, err) && avo_set_writer_finish(writer, err);
}
