#include "train/features.h"

#include <string.h>

#include "augment/regimes/batch.h"
#include "common/base/files.h"
#include "common/parallel/parallel.h"
#include "train/predictor.h"

enum {
    BLOCK_ROWS = 128,
    VIEWS = NN_SHOW_BACKGROUND + 1,
};

typedef struct {
    const avo_row *rows;
    int count;
    nn_warp warp;
    char *path;    /* in the cache */
    float *values; /* [count, width], and then their checksum */
} block;

struct train_features {
    nn_device *device;
    const train_model *model;
    const avo_set *set;
    uint32_t fill;
    int width;
    avo_digest network;    /* of all but the photos */
    block **by_row[VIEWS]; /* by row number; NULL where nothing was asked for */
    GPtrArray *blocks;
};

static bool hash_weights(avo_hasher *hasher, const nn_graph *g, const nn_weights *weights, avo_error *err)
{
    for (guint i = 0; i < g->stored->len; i++) {
        const nn_stored *stored = &g_array_index(g->stored, nn_stored, i);
        g_autofree float *values = g_new(float, nn_dims_size(stored->dims));
        if (!nn_weights_read(weights, stored->name, stored->dims, values, err))
            return false;
        avo_hasher_add_text(hasher, stored->name);
        avo_hasher_add(hasher, values, nn_dims_size(stored->dims) * sizeof *values);
    }
    return true;
}

/* Results are the same only for one build, device, precision and thread count, so all of those count. */
static bool identify_network(train_features *features, avo_error *err)
{
    const train_model *model = features->model;
    g_autoptr(nn_graph) g = nn_graph_new(nn_device_target(features->device), 1);
    nn_classifier body = nn_classifier_body(g, &model->spec, NN_TRAIN_NOTHING, train_model_image(model, g));
    features->width = nn_shape_of(g, body.features).c;

    avo_digest build;
    g_autoptr(avo_hasher) hasher = avo_hasher_new();
    if (!avo_digest_file("/proc/self/exe", &build, err) || !hash_weights(hasher, g, model->weights, err))
        return false;
    int settings[] = {g->target.precision, nn_device_threads(features->device), model->framing.input_size,
                      model->spec.pool};
    avo_hasher_add(hasher, settings, sizeof settings);
    avo_hasher_add_text(hasher, build.hex);
    avo_hasher_add_text(hasher, nn_device_description(features->device));
    features->network = avo_hasher_digest(hasher);
    return true;
}

static void block_free(void *data)
{
    block *b = data;
    g_free(b->path);
    g_free(b->values);
    g_free(b);
}

train_features *train_features_new(nn_device *device, const train_model *model, const avo_set *set,
                                   uint32_t fill, avo_error *err)
{
    g_autoptr(train_features) features = g_new(train_features, 1);
    *features = (train_features){.device = device, .model = model, .set = set, .fill = fill};
    features->blocks = g_ptr_array_new_with_free_func(block_free);
    for (int view = 0; view < VIEWS; view++)
        features->by_row[view] = g_new0(block *, augment_row_count(set));
    return identify_network(features, err) ? g_steal_pointer(&features) : NULL;
}

void train_features_free(train_features *features)
{
    for (int view = 0; view < VIEWS; view++)
        g_free(features->by_row[view]);
    g_ptr_array_unref(features->blocks);
    g_free(features);
}

void train_features_want(train_features *features, const avo_row *row, nn_show show)
{
    int number = augment_row_number(features->set, row), index = number;
    if (features->by_row[show][number])
        return;
    const avo_set_split *split = features->set->splits;
    for (; index >= split->count; split++)
        index -= split->count;

    int before = index % BLOCK_ROWS;
    block *b = g_new(block, 1);
    *b = (block){.rows = row - before,
                 .count = MIN(BLOCK_ROWS, split->count - (index - before)),
                 .warp = train_model_warp(features->model, show, false)};
    b->warp.colour = show == NN_SHOW_PHOTO ? 0 : features->fill;
    g_ptr_array_add(features->blocks, b);
    for (int i = 0; i < b->count; i++)
        features->by_row[show][number - before + i] = b;
}

static size_t value_bytes(const train_features *features, const block *b)
{
    return (size_t)b->count * features->width * sizeof(float);
}

static bool name_block(const train_features *features, block *b, avo_error *err)
{
    size_t area = (size_t)features->set->header.size * features->set->header.size;
    uint32_t view[] = {b->warp.show, b->warp.colour};
    g_autoptr(avo_hasher) hasher = avo_hasher_new();
    avo_hasher_add_text(hasher, features->network.hex);
    avo_hasher_add(hasher, b->warp.map, sizeof b->warp.map);
    avo_hasher_add(hasher, view, sizeof view);

    g_autoptr(augment_batch) batch = augment_batch_new(features->set, 1, false, 1);
    for (int i = 0; i < b->count; i++) {
        const nn_sample *sample =
            augment_batch_load(batch, &(augment_draw){.row = &b->rows[i], .warp = b->warp}, 1, err);
        if (!sample)
            return false;
        avo_hasher_add(hasher, sample->photo.pixels, 3 * area);
        if (sample->photo.mask)
            avo_hasher_add(hasher, sample->photo.mask, area);
    }
    g_autofree char *name = g_strconcat("features/", avo_hasher_digest(hasher).hex, NULL);
    b->path = avo_cache_path(name);
    return true;
}

/* A file that is missing or damaged leaves the block to be computed. */
static bool read_block(void *context, int64_t index, int worker G_GNUC_UNUSED, avo_error *err)
{
    train_features *features = context;
    block *b = features->blocks->pdata[index];
    if (!name_block(features, b, err))
        return false;
    size_t bytes = value_bytes(features, b);
    g_autofree char *content = NULL;
    gsize size;
    if (!g_file_get_contents(b->path, &content, &size, NULL) || size != bytes + sizeof(uint64_t))
        return true;
    uint64_t checksum = avo_hash64(content, bytes);
    if (memcmp(content + bytes, &checksum, sizeof checksum) == 0)
        b->values = (float *)g_steal_pointer(&content);
    return true;
}

static bool write_block(const train_features *features, block *b, avo_error *err)
{
    size_t bytes = value_bytes(features, b);
    uint64_t checksum = avo_hash64(b->values, bytes);
    memcpy((char *)b->values + bytes, &checksum, sizeof checksum);
    return avo_cache_write(b->path, b->values, bytes + sizeof checksum, err);
}

static bool compute_blocks(train_features *features, int64_t photos, avo_error *err)
{
    g_autoptr(train_predictor) body =
        train_predictor_new(features->device, features->model, TRAIN_BODY, BLOCK_ROWS, err);
    if (!body)
        return false;
    g_autoptr(avo_progress) progress = avo_progress_start("frozen features", photos, "photos");
    bool caching = true;
    for (guint i = 0; i < features->blocks->len; i++) {
        block *b = features->blocks->pdata[i];
        if (b->values)
            continue;
        const avo_row *rows[BLOCK_ROWS];
        for (int r = 0; r < b->count; r++)
            rows[r] = &b->rows[r];
        b->values = g_malloc(value_bytes(features, b) + sizeof(uint64_t));
        if (!train_predict_warped(body, features->set, rows, b->count, b->warp, b->values, progress, err))
            return false;
        avo_error cause = {0};
        if (caching && !write_block(features, b, &cause)) {
            avo_note("Other runs will compute these features again: %s. AVOCET_CACHE moves the cache",
                     cause.message);
            caching = false;
        }
    }
    return true;
}

bool train_features_gather(train_features *features, avo_error *err)
{
    if (!avo_parallel_on_team(features->blocks->len, nn_device_threads(features->device), read_block,
                              features, err))
        return false;
    int64_t missing = 0;
    for (guint i = 0; i < features->blocks->len; i++) {
        const block *b = features->blocks->pdata[i];
        missing += b->values ? 0 : b->count;
    }
    return missing == 0 || compute_blocks(features, missing, err);
}

const float *train_features_of(const train_features *features, const avo_row *row, nn_show show)
{
    const block *b = features->by_row[show][augment_row_number(features->set, row)];
    return b->values + (row - b->rows) * features->width;
}
