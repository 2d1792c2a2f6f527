#include "augment/mask/model.h"

#include <malloc.h>

#include "augment/mask/quick.h"
#include "common/cli/progress.h"
#include "common/net/hub.h"
#include "nn/arithmetic.h"
#include "nn/draw.h"
#include "nn/layers.h"
#include "nn/models/birefnet.h"
#include "nn/models/dinov2.h"
#include "nn/program.h"

enum {
    MAX_RESULTS = 2,
    MAX_CARD_BATCH = 32,
    LIBRARY_BYTES = 1500000000 /* what cuDNN and its workspace take of a card */
};

typedef struct {
    nn_tensor tensor;
    size_t size; /* of one photo's */
    float *values;
} result;

struct mask_model {
    mask_traits traits;
    int tile_order;
    nn_swin_dims swin;
    nn_device *device;
    nn_weights *weights; /* until they are loaded */
    nn_graph *graph;
    nn_program *program;
    result results[MAX_RESULTS]; /* BiRefNet's logits, or DINOv2's tokens and attention */
};

void mask_model_close(mask_model *model)
{
    if (!model)
        return;
    for (int i = 0; i < MAX_RESULTS; i++)
        g_free(model->results[i].values);
    nn_program_free(model->program);
    nn_graph_free(model->graph);
    nn_weights_free(model->weights);
    nn_device_close(model->device);
    json_decref(model->traits.description);
    g_free(model);
}

const mask_traits *mask_model_traits(const mask_model *model)
{
    return &model->traits;
}

static void build(mask_model *model, int batch)
{
    nn_graph_free(model->graph);
    nn_graph *g = model->graph = nn_graph_new(nn_device_target(model->device), batch);
    int side = model->traits.kind.resolution;
    nn_tensor image = nn_image(g, side, side, side, side);
    if (model->traits.kind.quick) {
        nn_dinov2_outputs outputs = nn_dinov2(g, image, nn_dinov2_small_dims, NN_F32);
        model->results[0].tensor = nn_output(g, outputs.tokens);
        model->results[1].tensor = nn_output(g, outputs.attention);
    } else {
        nn_arrangement order =
            model->tile_order == MASK_TILES_OLD ? NN_TO_TILES_BY_COLUMN : NN_TO_TILES_BY_COLOUR;
        model->results[0].tensor = nn_output(g, nn_birefnet(g, image, &model->swin, order));
    }
    model->traits.batch = batch;
}

/* From the graph of one photo. It never depends on how many photos there are, so neither does a mask. */
static int choose_batch(const mask_model *model)
{
    const nn_graph *g = model->graph;
    size_t memory = nn_device_memory(model->device);
    int threads = model->traits.threads;
    if (memory == 0) {
        /* quick's photos each go to one thread. BiRefNet's are too large for that, and come several at once
         * only to give many threads some decoding each. */
        return model->traits.kind.quick ? MIN(4 * threads, MAX(threads, 64)) : MAX(threads / 8, 1);
    }
    size_t largest = 0;
    for (nn_tensor t = 1; t < (nn_tensor)g->tensors->len; t++)
        largest = MAX(largest, nn_info(g, t)->batched ? nn_tensor_bytes(nn_info(g, t)) : 0);
    /* A few tensors are live at once, and the kernels count in 31 bits. */
    size_t fixed =
        LIBRARY_BYTES + nn_graph_stored_values(g) * (sizeof(float) + nn_type_size(g->target.precision));
    size_t room = memory - MIN(memory, fixed);
    size_t allowed = MIN(room / 8, G_MAXINT32);
    int batch = 1;
    while (batch < MAX_CARD_BATCH && largest * 2 * batch <= allowed)
        batch *= 2;
    return batch;
}

/* The matrix products' arithmetic, at a rate typical of the kind of device. */
static double guess_seconds(const mask_model *model)
{
    const nn_graph *g = model->graph;
    double operations = 0;
    for (int i = 0; i < (int)g->ops->len; i++) {
        const nn_op *op = nn_op_at(g, i);
        nn_shape y = nn_shape_of(g, op->out[0]);
        if (op->kind == NN_OP_CONV || op->kind == NN_OP_DEFORM_CONV)
            operations += 2.0 * y.h * y.w *
                          (double)nn_shape_size(nn_shape_of(g, op->in[op->kind == NN_OP_CONV ? 1 : 2]));
        else if (op->kind == NN_OP_ATTENTION)
            operations += 4.0 * y.w * y.w * y.c;
    }
    double rate = nn_device_memory(model->device) ? 5e12 : 7e10 * model->traits.threads;
    return operations / (g->target.precision == NN_F32 ? rate : 4 * rate);
}

static bool describe(mask_model *model, const char *path, avo_error *err)
{
    mask_traits *traits = &model->traits;
    avo_digest weights;
    if (!avo_digest_file(path, &weights, err))
        return false;
    traits->description =
        json_pack("{ss si ss si}", "weights", weights.hex, "resolution", traits->kind.resolution, "precision",
                  nn_type_name(model->graph->target.precision), "version", MASK_RESULT_VERSION);
    if (!traits->kind.quick)
        json_object_set_new(traits->description, "tile_order",
                            json_string(mask_tile_orders[model->tile_order]));
    traits->digest = avo_json_digest(traits->description);
    g_autofree char *name = g_utf8_make_valid(traits->kind.name, -1);
    json_object_set_new(traits->description, "name", json_string(name));
    return true;
}

static char *fetch_weights(const mask_kind *kind, avo_error *err)
{
    char *path = avo_hub_fetch(kind->weights, err);
    if (!path && !kind->quick)
        avo_fail(err, "%s\n%s", err->message, MASK_REMEDY);
    return path;
}

mask_model *mask_model_open(const mask_choice *choice, avo_error *err)
{
    g_autoptr(mask_model) model = g_new0(mask_model, 1);
    const mask_kind *kind = &model->traits.kind;
    model->tile_order = choice->tile_order;
    if (!mask_choice_resolve(choice, &model->traits.kind, err))
        return NULL;
    model->device = nn_device_open(&choice->device, err);
    g_autofree char *path = model->device ? fetch_weights(kind, err) : NULL;
    model->weights = path ? nn_weights_open(path, err) : NULL;
    if (!model->weights)
        return NULL;
    if (!kind->quick && !nn_swin_measure(model->weights, &model->swin, err)) {
        avo_error cause = *err;
        avo_fail(err, "%s: %s; give the safetensors file of a BiRefNet with a Swin backbone", path,
                 cause.message);
        return NULL;
    }
    model->traits.threads = nn_device_threads(model->device);
    build(model, 1);
    model->traits.seconds = guess_seconds(model);
    build(model, choose_batch(model));
    if (!nn_weights_match(model->weights, model->graph,
                          kind->quick ? nn_dinov2_small.unused : nn_birefnet_unused, err) ||
        !describe(model, path, err))
        return NULL;
    avo_note("%s at %d pixels, on %s", kind->name, kind->resolution, nn_device_description(model->device));
    return g_steal_pointer(&model);
}

bool mask_model_load(mask_model *model, avo_error *err)
{
    model->program = nn_program_new(model->device, model->graph, err);
    if (!model->program || !nn_program_load(model->program, model->weights, err))
        return false;
    g_clear_pointer(&model->weights, nn_weights_free);
    /* Each photo takes and frees some megabytes, which malloc would hand back to the kernel every time. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    for (result *r = model->results; r < model->results + MAX_RESULTS && r->tensor; r++) {
        r->size = nn_shape_size(nn_shape_of(model->graph, r->tensor)) / model->traits.batch;
        r->values = g_new(float, r->size * model->traits.batch);
    }
    return true;
}

bool mask_model_start(mask_model *model, avo_image *const *photos, int count, avo_error *err)
{
    g_autofree nn_sample *samples = g_new(nn_sample, count);
    for (int i = 0; i < count; i++)
        samples[i] =
            (nn_sample){.photo = {.pixels = photos[i]->pixels, .id = -1}, .warp = nn_warp_identity()};
    return nn_program_run(model->program, (nn_step){.rows = count}, samples, err);
}

bool mask_model_collect(mask_model *model, avo_error *err)
{
    for (const result *r = model->results; r < model->results + MAX_RESULTS && r->tensor; r++) {
        if (!nn_program_read(model->program, r->tensor, r->values, err))
            return false;
    }
    return true;
}

/* Truncating, as BiRefNet's own notebook does. */
static void squash(const float *logits, size_t count, uint8_t *restrict alpha)
{
    for (size_t i = 0; i < count; i++) {
        float level = 255.0F * nn_sigmoid(logits[i]);
        alpha[i] = (uint8_t)(level > 0 ? level : 0); /* a NaN gives an empty mask, which `mask` reports */
    }
}

void mask_model_finish(const mask_model *model, int row, const avo_image *photo, avo_image *mask)
{
    const result *first = &model->results[0], *second = &model->results[1];
    g_autoptr(avo_image) square = avo_image_new(photo->width, photo->height, 1);
    if (model->traits.kind.quick) {
        mask_patches patches = {.tokens = first->values + row * first->size,
                                .attention = second->values + row * second->size,
                                .side = photo->width / NN_DINOV2_PATCH,
                                .width = nn_shape_of(model->graph, first->tensor).c,
                                .heads = nn_shape_of(model->graph, second->tensor).w};
        mask_quick(&patches, photo, square);
    } else {
        squash(first->values + row * first->size, first->size, square->pixels);
    }
    avo_image_resize(square, AVO_BICUBIC, mask);
}
