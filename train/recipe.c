/* What follows from a loaded recipe. */
#include "train/recipe.h"

#include <math.h>

#include "common/net/hub.h"
#include "train/keys.h"

void train_recipe_free(train_recipe *recipe)
{
    g_free(recipe->name);
    g_ptr_array_unref(recipe->files);
    g_free(recipe);
}

bool train_recipe_regime(const train_recipe *recipe, const char *name, augment_regime *regime, avo_error *err)
{
    return augment_regime_find(name, (const avo_yaml *const *)recipe->files->pdata, (int)recipe->files->len,
                               regime, err);
}

bool train_recipe_framing(const train_recipe *recipe, const avo_set *set, augment_framing *framing,
                          avo_error *err)
{
    int photo = set->header.size, multiple = recipe->spec.backbone->size_multiple;
    double reach = recipe->crop * recipe->enlarge;
    int largest = MIN(AVO_SET_MAX_SIZE, (int)round(photo * reach));
    int fitting = recipe->max_size ? MIN(largest, recipe->max_size) : largest;
    int input = recipe->size ? recipe->size : MAX(multiple, fitting / multiple * multiple);
    if (input > largest) {
        int needed = (int)ceil(input / reach);
        return avo_fail(
            err,
            "%s: its images have %d pixels a side, which is smaller than the %d that the recipe '%s' "
            "needs for its crops of %d; ingest with --size %d, or lower the key `size`",
            set->folder, photo, needed, recipe->name, input, needed);
    }
    *framing = (augment_framing){
        .photo_size = photo,
        .input_size = input,
        .crop = round(photo * recipe->crop) / photo,
        .random_crop = recipe->crop < 1,
        .min_area = recipe->min_area,
        .mirror = recipe->mirror,
        .rotation = recipe->rotation,
        .erase = recipe->erase,
    };
    return true;
}

char *train_recipe_weights(const train_recipe *recipe)
{
    if (*recipe->weights)
        return g_strdup(recipe->weights);
    return g_strconcat(AVO_HUB_SCHEME, recipe->spec.backbone->repository, "/model.safetensors", NULL);
}

bool train_recipe_validates(const train_recipe *recipe)
{
    for (int i = 0; i < recipe->stage_count; i++)
        if (recipe->stages[i].patience)
            return true;
    return false;
}

nn_classifier_training train_stage_training(const train_stage *stage)
{
    return NN_TRAIN_ADDED + stage->trains;
}

json_t *train_recipe_json(const train_recipe *recipe)
{
    json_t *json = augment_settings_json(train_recipe_keys, recipe), *stages = json_array();
    json_object_del(json, "max_epochs"); /* it has done its work on the stages */
    for (int i = 0; i < recipe->stage_count; i++)
        json_array_append_new(stages, augment_settings_json(train_stage_keys, &recipe->stages[i]));
    json_object_set_new(json, "stages", stages);
    return json;
}

static json_t *adjust_to_defaults(const json_t *recipe, int (*adjust)(json_t *keys, json_t *defaults))
{
    g_autoptr(json_t) defaults = train_recipe_json(&train_recipe_defaults);
    g_autoptr(json_t) stage = json_incref(json_array_get(json_object_get(defaults, "stages"), 0));
    json_object_del(defaults, "stages");
    json_t *copy = json_deep_copy(recipe), *stages = json_object_get(copy, "stages");
    adjust(copy, defaults);
    for (size_t i = 0; i < json_array_size(stages); i++)
        adjust(json_array_get(stages, i), stage);
    return copy;
}

static int drop_equal(json_t *keys, json_t *defaults)
{
    const char *key;
    json_t *value;
    json_object_foreach (defaults, key, value)
        if (json_equal(value, json_object_get(keys, key)))
            json_object_del(keys, key);
    return 0;
}

json_t *train_recipe_json_completed(const json_t *recipe)
{
    return adjust_to_defaults(recipe, json_object_update_missing);
}

json_t *train_recipe_json_pruned(const json_t *recipe)
{
    return adjust_to_defaults(recipe, drop_equal);
}

/* A line for each key. JSON values are YAML too. */
static void append_keys(GString *text, json_t *object, const char *first_indent, const char *indent)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        g_autofree char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        g_string_append_printf(text, "%s%s: %s\n", first_indent, key, dumped);
        first_indent = indent;
    }
}

char *train_recipe_yaml(const train_recipe *recipe, const augment_regime *regime)
{
    g_autoptr(json_t) json = train_recipe_json(recipe);
    g_autoptr(json_t) stages = json_incref(json_object_get(json, "stages"));
    g_autoptr(json_t) definition = augment_regime_json(regime);
    json_object_del(json, "stages");

    GString *text = g_string_new(NULL);
    append_keys(text, json, "", "");
    g_string_append(text, "stages:\n");
    for (size_t i = 0; i < json_array_size(stages); i++)
        append_keys(text, json_array_get(stages, i), "  - ", "    ");
    g_string_append_printf(text, "regimes:\n  \"%s\":\n", regime->name);
    append_keys(text, definition, "    ", "    ");
    return g_string_free(text, false);
}
