#include "augment/regimes/batch.h"

#include "common/parallel/parallel.h"

struct augment_batch {
    const avo_set *set;
    int capacity, threads;
    bool recurring;
    nn_sample *samples;
    uint8_t *decoded; /* for a JPEG set: a photo and a backdrop for each sample */
    const augment_draw *draws;
};

int augment_row_number(const avo_set *set, const avo_row *row)
{
    int first = 0;
    for (int s = 0; s < AVO_SPLIT_COUNT; s++) {
        const avo_set_split *split = &set->splits[s];
        uintptr_t index = ((uintptr_t)row - (uintptr_t)split->rows) / sizeof *row;
        if (index < (uintptr_t)split->count)
            return first + (int)index;
        first += split->count;
    }
    g_assert_not_reached();
}

int augment_row_count(const avo_set *set)
{
    int count = 0;
    for (int s = 0; s < AVO_SPLIT_COUNT; s++)
        count += set->splits[s].count;
    return count;
}

static size_t photo_bytes(const avo_set *set)
{
    return (size_t)set->header.size * set->header.size * 3;
}

augment_batch *augment_batch_new(const avo_set *set, int capacity, bool recurring, int threads)
{
    bool decodes = set->header.store == AVO_STORE_JPEG;
    augment_batch *batch = g_new(augment_batch, 1);
    *batch = (augment_batch){
        .set = set,
        .capacity = capacity,
        .threads = decodes ? threads : 1, /* a raw row is only a pointer */
        .recurring = recurring,
        .samples = g_new(nn_sample, capacity),
        .decoded = decodes ? g_malloc(2 * photo_bytes(set) * capacity) : NULL,
    };
    return batch;
}

void augment_batch_free(augment_batch *batch)
{
    g_free(batch->samples);
    g_free(batch->decoded);
    g_free(batch);
}

static bool load_photo(const augment_batch *batch, const avo_row *row, int64_t slot, bool masked,
                       nn_photo *photo, avo_error *err)
{
    uint8_t *buffer = batch->decoded ? batch->decoded + slot * photo_bytes(batch->set) : NULL;
    photo->id = batch->recurring ? augment_row_number(batch->set, row) : -1;
    photo->pixels = avo_row_pixels(row, buffer, err);
    if (!photo->pixels)
        return false;
    photo->mask = masked ? avo_row_mask(row, err) : NULL;
    return !masked || photo->mask;
}

/* The mean colour outside the mask, from a sparse grid. Painted in it, a subject leaves little trace. */
static uint32_t background_colour(const nn_photo *photo, int size)
{
    enum {
        GRID = 16
    };
    int64_t sums[3] = {0}, weight = 0;
    for (int point = 0; point < GRID * GRID; point++) {
        int x = (2 * (point % GRID) + 1) * size / (2 * GRID),
            y = (2 * (point / GRID) + 1) * size / (2 * GRID);
        int outside = 255 - photo->mask[y * size + x];
        weight += outside;
        for (int c = 0; c < 3; c++)
            sums[c] += outside * photo->pixels[3 * (y * size + x) + c];
    }
    uint32_t colour = 0;
    for (int c = 0; c < 3 && weight; c++)
        colour |= (uint32_t)((sums[c] + weight / 2) / weight) << (8 * c);
    return colour;
}

static bool load_sample(void *context, int64_t index, int worker G_GNUC_UNUSED, avo_error *err)
{
    augment_batch *batch = context;
    const augment_draw *draw = &batch->draws[index];
    nn_sample *sample = &batch->samples[index];
    *sample = (nn_sample){.warp = draw->warp, .backdrop.id = -1};
    if (!load_photo(batch, draw->row, 2 * index, draw->warp.show != NN_SHOW_PHOTO, &sample->photo, err))
        return false;
    if (draw->warp.show != NN_SHOW_SWAP)
        return true;
    if (!load_photo(batch, draw->backdrop, 2 * index + 1, true, &sample->backdrop, err))
        return false;
    sample->warp.colour = background_colour(&sample->backdrop, batch->set->header.size);
    return true;
}

const nn_sample *augment_batch_load(augment_batch *batch, const augment_draw *draws, int count,
                                    avo_error *err)
{
    g_assert(count <= batch->capacity);
    batch->draws = draws;
    return avo_parallel_on_team(count, batch->threads, load_sample, batch, err) ? batch->samples : NULL;
}
