#include "train/model.h"

#include "common/base/json.h"
#include "nn/layers.h"
#include "train/keys.h"

/* The safetensors metadata under this key is a JSON object that describes the model. */
#define METADATA_KEY "avocet"

enum {
    FORMAT_VERSION = 1
};

static json_t *describe(const train_model *model)
{
    const nn_classifier_spec *spec = &model->spec;
    json_t *classes = json_array(), *head = json_array();
    for (int i = 0; i < spec->classes; i++)
        json_array_append_new(classes, json_string(model->classes[i]));
    for (int i = 0; i < spec->hidden_count; i++)
        json_array_append_new(head, json_integer(spec->hidden[i]));
    return json_pack(
        "{s:i, s:o, s:{s:s, s:b, s:b, s:s, s:o, s:s}, s:{s:i, s:s, s:b, s:f, s:i, s:b, s:s}}",
        "format_version", FORMAT_VERSION, "classes", classes, "network", "backbone", spec->backbone->name,
        "epa", spec->epa, "csw", spec->csw, "pool", train_pool_names[spec->pool], "head", head, "head_norm",
        train_head_norm_names[spec->norm], "preprocessing", "photo_size", model->framing.photo_size, "fit",
        avo_fit_names[model->fit], "crop_box", model->crop_box, "crop", model->framing.crop, "input_size",
        model->framing.input_size, "mirror", model->mirror, "normalise", "imagenet");
}

bool train_model_save(const train_model *model, const char *path, avo_error *err)
{
    g_autoptr(json_t) description = describe(model);
    g_autofree char *text = json_dumps(description, JSON_COMPACT);
    nn_weights_set_metadata(model->weights, METADATA_KEY, text);
    return nn_weights_save(model->weights, path, err);
}

static bool parse_choice(const char *key, const char *text, const char *const *choices, int *index,
                         avo_error *err)
{
    augment_setting setting = {.name = key, .type = AUGMENT_INTEGER, .choices = choices};
    return augment_setting_parse(&setting, text, index, err);
}

static bool parse_classes(train_model *model, const json_t *classes, avo_error *err)
{
    size_t count = json_array_size(classes);
    if (count == 0 || count > AVO_SET_MAX_CLASSES)
        return avo_fail(err, "it lists no classes, or too many");
    model->spec.classes = (int)count;
    model->classes = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        if (!(model->classes[i] = g_strdup(json_string_value(json_array_get(classes, i)))))
            return avo_fail(err, "a class name is not text");
    return true;
}

static bool parse_network(nn_classifier_spec *spec, int input_size, json_t *network, avo_error *err)
{
    const char *backbone, *norm_name, *pool_name = train_pool_names[NN_POOL_MEAN];
    int epa, csw, pool, norm;
    json_t *head;
    json_error_t cause;
    if (json_unpack_ex(network, &cause, 0, "{s:s, s:b, s:b, s?s, s:o, s:s}", "backbone", &backbone, "epa",
                       &epa, "csw", &csw, "pool", &pool_name, "head", &head, "head_norm", &norm_name))
        return avo_fail(err, "%s", cause.text);
    spec->backbone = nn_backbone_find(backbone, err);
    if (!spec->backbone || !parse_choice("head_norm", norm_name, train_head_norm_names, &norm, err) ||
        !parse_choice("pool", pool_name, train_pool_names, &pool, err))
        return false;
    if (input_size % spec->backbone->size_multiple)
        return avo_fail(err, "its input size does not suit its backbone");
    spec->epa = epa;
    spec->csw = csw;
    spec->pool = pool;
    spec->norm = norm;
    if (json_array_size(head) > NN_MAX_HIDDEN)
        return avo_fail(err, "its head has too many layers");
    spec->hidden_count = (int)json_array_size(head);
    for (int i = 0; i < spec->hidden_count; i++) {
        json_int_t width = json_integer_value(json_array_get(head, i));
        if (width < 1 || width > TRAIN_MAX_WIDTH)
            return avo_fail(err, "its head has a width that is out of range");
        spec->hidden[i] = (int)width;
    }
    return true;
}

static bool parse_preprocessing(train_model *model, json_t *preprocessing, avo_error *err)
{
    const char *fit_name;
    int photo, input, crop_box, mirror, fit;
    double crop;
    json_error_t cause;
    if (json_unpack_ex(preprocessing, &cause, 0, "{s:i, s:s, s:b, s:F, s:i, s:b}", "photo_size", &photo,
                       "fit", &fit_name, "crop_box", &crop_box, "crop", &crop, "input_size", &input, "mirror",
                       &mirror))
        return avo_fail(err, "%s", cause.text);
    if (!parse_choice("fit", fit_name, avo_fit_names, &fit, err))
        return false;
    if (photo < AVO_SET_MIN_SIZE || photo > AVO_SET_MAX_SIZE || input < 1 || input > AVO_SET_MAX_SIZE ||
        crop <= 0 || crop > 1)
        return avo_fail(err, "its sizes are out of range");
    model->fit = fit;
    model->crop_box = crop_box;
    model->mirror = mirror;
    model->framing = augment_framing_whole(photo);
    model->framing.input_size = input;
    model->framing.crop = crop;
    return true;
}

static bool parse_description(train_model *model, const char *path, avo_error *err)
{
    const char *text = nn_weights_metadata(model->weights, METADATA_KEY);
    g_autoptr(json_t) json = text ? json_loads(text, 0, NULL) : NULL;
    if (!json)
        return avo_fail(err, "%s does not describe its model; give a file that `avocet train` wrote", path);
    if (json_integer_value(json_object_get(json, "format_version")) > FORMAT_VERSION)
        return avo_fail(err, "%s comes from a newer avocet; upgrade to open it", path);
    if (parse_classes(model, json_object_get(json, "classes"), err) &&
        parse_preprocessing(model, json_object_get(json, "preprocessing"), err) &&
        parse_network(&model->spec, model->framing.input_size, json_object_get(json, "network"), err))
        return true;
    err->wrong_call = false;
    return avo_fail_within(err, "%s is damaged, or comes from a newer avocet", path);
}

train_model *train_model_open(const char *path, avo_error *err)
{
    g_autoptr(train_model) model = g_new0(train_model, 1);
    model->weights = nn_weights_open(path, err);
    return model->weights && parse_description(model, path, err) ? g_steal_pointer(&model) : NULL;
}

void train_model_free(train_model *model)
{
    g_strfreev(model->classes);
    g_clear_pointer(&model->weights, nn_weights_free);
    g_free(model);
}

nn_tensor train_model_image(const train_model *model, nn_graph *g)
{
    const augment_framing *framing = &model->framing;
    return nn_image(g, framing->photo_size, framing->photo_size, framing->input_size, framing->input_size);
}

nn_classifier train_model_build(const train_model *model, nn_graph *g)
{
    return nn_classifier_build(g, &model->spec, NN_TRAIN_NOTHING, train_model_image(model, g));
}

nn_tensor train_model_features(const train_model *model, nn_graph *g)
{
    g_autoptr(nn_graph) body = nn_graph_new(g->target, 1);
    nn_classifier net =
        nn_classifier_body(body, &model->spec, NN_TRAIN_NOTHING, train_model_image(model, body));
    return nn_input(g, 1, 1, nn_shape_of(body, net.features).c, g->target.precision);
}

nn_warp train_model_warp(const train_model *model, nn_show show, bool mirrored)
{
    nn_warp warp = augment_warp_centre(&model->framing, mirrored);
    warp.show = show;
    return warp;
}
