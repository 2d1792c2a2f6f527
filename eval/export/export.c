/* What surrounds the network: the crop and the mirror before it, and the softmax after. */
#include "eval/export/export.h"

#include "common/base/files.h"
#include "eval/export/network.h"
#include "train/run.h"

enum {
    ROW_AXIS = 1,
    COLUMN_AXIS = 2,
    WEIGHT_ONE = 1 << NN_WARP_WEIGHT_BITS
};

/* The warp's first pass or its second. Outside training it treats the two axes apart, and in whole numbers
 * the exported model draws the very pixels that the engine does. The result is WEIGHT_ONE times too large. */
static const char *resample(onnx_model *m, const char *image, const nn_warp *warp, augment_framing framing,
                            int axis)
{
    int size = framing.input_size;
    const char *terms[2];
    for (int side = 0; side < 2; side++) {
        g_autofree int64_t *indexes = g_new(int64_t, size);
        g_autofree int32_t *weights = g_new(int32_t, size);
        for (int i = 0; i < size; i++) {
            nn_warp_tap tap =
                nn_warp_locate(axis == ROW_AXIS ? warp->map + 3 : warp->map, i, i, framing.photo_size);
            indexes[i] = side ? tap.high : tap.low;
            weights[i] = side ? tap.weight : WEIGHT_ONE - tap.weight;
        }
        const char *taken = ONNX_NODE(m, "Gather", image, onnx_integers(m, (onnx_list){size, indexes}));
        onnx_set_integer(m, "axis", axis);
        onnx_list dims = axis == ROW_AXIS ? ONNX_LIST(size, 1, 1) : ONNX_LIST(size, 1);
        terms[side] = ONNX_NODE(m, "Mul", taken, onnx_constant(m, ONNX_INT32, dims, weights));
    }
    return ONNX_NODE(m, "Add", terms[0], terms[1]);
}

static const char *whole_number(onnx_model *m, int32_t value)
{
    return onnx_constant(m, ONNX_INT32, (onnx_list){0}, &value);
}

/* The network's view of the photos, as floats in 0..255. */
static const char *draw(onnx_model *m, const char *photos, const train_model *model, bool mirrored)
{
    augment_framing framing = model->framing;
    if (!mirrored && framing.crop == 1 && framing.input_size == framing.photo_size)
        return onnx_cast(m, photos, ONNX_FLOAT);
    nn_warp warp = train_model_warp(model, NN_SHOW_PHOTO, mirrored);
    const char *image = resample(m, onnx_cast(m, photos, ONNX_INT32), &warp, framing, COLUMN_AXIS);
    image = resample(m, image, &warp, framing, ROW_AXIS);
    image = ONNX_NODE(m, "Add", image, whole_number(m, WEIGHT_ONE * WEIGHT_ONE / 2));
    return onnx_cast(m, ONNX_NODE(m, "Div", image, whole_number(m, WEIGHT_ONE * WEIGHT_ONE)), ONNX_FLOAT);
}

/* The logits, [N,classes]. Mirror images follow the photos in one batch, so that the weights are stored once.
 */
static const char *add_logits(onnx_model *m, const char *photos, const train_model *model, avo_error *err)
{
    const char *pixels = draw(m, photos, model, false);
    if (model->mirror) {
        pixels = ONNX_NODE(m, "Concat", pixels, draw(m, photos, model, true));
        onnx_set_integer(m, "axis", 0);
    }
    g_autoptr(nn_graph) g = nn_graph_new((nn_target){.precision = NN_F32, .image_channels = 3}, 1);
    nn_tensor result = train_model_build(model, g).logits;
    const char *logits = eval_export_network(m, g, model->weights, pixels, result, err);
    if (!logits)
        return NULL;
    logits = ONNX_NODE(m, "ReduceMean",
                       onnx_reshape(m, logits, ONNX_LIST(1 + model->mirror, -1, model->spec.classes)));
    onnx_set_list(m, "axes", ONNX_LIST(0));
    onnx_set_integer(m, "keepdims", 0);
    return logits;
}

static void describe(onnx_model *m, const train_run *run, const train_model *model)
{
    g_autoptr(json_t) classes = json_array();
    for (char **name = model->classes; *name; name++)
        json_array_append_new(classes, json_string(*name));
    g_autofree char *class_list = json_dumps(classes, JSON_COMPACT);
    g_autofree char *size = g_strdup_printf("%d", model->framing.photo_size);
    onnx_property(m, "classes", class_list);
    onnx_property(m, "size", size);
    onnx_property(m, "fit", avo_fit_names[model->fit]);
    onnx_property(m, "crop_box", model->crop_box ? "true" : "false");
    if (run) {
        onnx_property(m, "recipe", run->recipe_name);
        onnx_property(m, "regime", run->regime);
    }
}

bool eval_export(const char *run_folder, const char *path, avo_error *err)
{
    if (g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR))
        return avo_fail_call(err, "%s is a folder; name a file in it, such as model.onnx", path);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_str_has_suffix(path, ".onnx"))
        return avo_fail(err, "%s exists and is no .onnx file, so it is left alone; choose another output",
                        path);
    g_autoptr(train_run) run = NULL;
    g_autoptr(train_model) model = train_model_find(run_folder, &run, err);
    if (!model)
        return false;
    g_autoptr(onnx_model) m = onnx_model_new();
    int size = model->framing.photo_size;
    const char *logits =
        add_logits(m, onnx_input(m, "image", ONNX_UINT8, ONNX_LIST(size, size, 3)), model, err);
    if (!logits)
        return false;
    onnx_output(m, ONNX_NODE(m, "Softmax", logits), "probabilities", ONNX_LIST(model->spec.classes));
    describe(m, run, model);
    g_autofree char *folder = g_path_get_dirname(path);
    return avo_folder_make(folder, err) && onnx_model_save(m, path, err);
}
