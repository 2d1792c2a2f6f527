/* What makes two runs the same model, and the shortest names that tell models apart. */
#include "eval/compare/models.h"

#include <string.h>

#include "eval/page/document.h"
#include "train/recipe.h"

const eval_record *eval_model_record(const eval_model *model)
{
    return model->records->pdata[0];
}

static void model_free(void *item)
{
    eval_model *model = item;
    g_free(model->name);
    g_free(model->slug);
    json_decref(model->traits);
    g_ptr_array_unref(model->records);
    g_free(model);
}

/* Adds each leaf of a recipe under a name such as "stages.2.epochs". */
static void flatten(json_t *traits, const char *prefix, json_t *value)
{
    const char *key;
    size_t index;
    json_t *item;
    if (json_is_object(value)) {
        json_object_foreach (value, key, item) {
            g_autofree char *name = *prefix ? g_strconcat(prefix, ".", key, NULL) : g_strdup(key);
            flatten(traits, name, item);
        }
    } else if (json_is_object(json_array_get(value, 0))) {
        json_array_foreach (value, index, item) {
            g_autofree char *name = g_strdup_printf("%s.%zu", prefix, index + 1);
            flatten(traits, name, item);
        }
    } else if (json_is_string(value)) {
        json_object_set(traits, prefix, value);
    } else {
        g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(9));
        json_object_set_new(traits, prefix, json_string(text));
    }
}

static json_t *traits_of(const eval_record *record)
{
    json_t *traits =
        json_pack("{ss* so ss ss}", "masker", record->masker, "size", json_sprintf("%d", record->size), "fit",
                  record->fit, "crop-box", record->crop_box ? "true" : "false");
    g_autoptr(json_t) recipe = train_recipe_json_completed(record->recipe);
    flatten(traits, "", recipe);
    return traits;
}

static const char *trait(const eval_model *model, const char *name)
{
    return json_string_value(json_object_get(model->traits, name));
}

static bool differs(const GPtrArray *models, const char *name, const char *value)
{
    for (guint i = 0; i < models->len; i++) {
        const char *other = trait(models->pdata[i], name);
        /* A run on a set without masks used no masker, so it conflicts with none. */
        if (other ? strcmp(other, value) != 0 : strcmp(name, "masker") != 0)
            return true;
    }
    return false;
}

GPtrArray *eval_differing_traits(const GPtrArray *models)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < models->len; i++) {
        const char *name;
        json_t *value;
        json_object_foreach (((eval_model *)models->pdata[i])->traits, name, value) {
            if (differs(models, name, json_string_value(value)) &&
                !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
                g_ptr_array_add(names, (char *)name);
        }
    }
    return names;
}

static eval_model *find_model(const GPtrArray *models, const eval_record *record, const json_t *traits)
{
    for (guint i = 0; i < models->len; i++) {
        eval_model *model = models->pdata[i];
        const eval_record *other = eval_model_record(model);
        if (g_strcmp0(other->name, record->name) == 0 && strcmp(other->regime, record->regime) == 0 &&
            json_equal(model->traits, traits) &&
            !eval_known_to_differ(other->regime_definition, record->regime_definition))
            return model;
    }
    return NULL;
}

static const char *plain_name(const eval_model *model)
{
    const eval_record *record = eval_model_record(model);
    return record->name ? record->name : record->regime;
}

/* What sets a model apart from the others of its plain name: its regime, its recipe, or else its traits. */
static char *distinction(const eval_model *model, const GPtrArray *namesakes)
{
    const eval_record *own = eval_model_record(model);
    int same_regime = 0, same_recipe = 0;
    for (guint i = 0; i < namesakes->len; i++) {
        same_regime += strcmp(eval_model_record(namesakes->pdata[i])->regime, own->regime) == 0;
        same_recipe += strcmp(eval_model_record(namesakes->pdata[i])->recipe_name, own->recipe_name) == 0;
    }
    if (same_regime == 1 || same_recipe == 1)
        return g_strdup(same_regime == 1 ? own->regime : own->recipe_name);
    g_autoptr(GPtrArray) names = eval_differing_traits(namesakes);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++)
        if (trait(model, names->pdata[i]))
            g_ptr_array_add(settings, g_strconcat(names->pdata[i], "=", trait(model, names->pdata[i]), NULL));
    return settings->len ? eval_join_words(settings) : g_strdup_printf("model %d", model->colour + 1);
}

static void name_model(eval_model *model, const GPtrArray *models)
{
    g_autoptr(GPtrArray) namesakes = g_ptr_array_new();
    for (guint i = 0; i < models->len; i++)
        if (strcmp(plain_name(models->pdata[i]), plain_name(model)) == 0)
            g_ptr_array_add(namesakes, models->pdata[i]);
    g_autofree char *detail = namesakes->len > 1 ? distinction(model, namesakes) : NULL;
    model->name =
        detail ? g_strdup_printf("%s (%s)", plain_name(model), detail) : g_strdup(plain_name(model));
    g_autofree char *slug = eval_slug(model->name);
    model->slug = g_strdup_printf("%d-%s", model->colour + 1, slug);
}

static int regime_place(const eval_model *model)
{
    static const char *const shipped[] = {"none", "classic", "cutout", "hybrid"};
    size_t place = 0;
    while (place < G_N_ELEMENTS(shipped) && strcmp(shipped[place], eval_model_record(model)->regime) != 0)
        place++;
    return (int)place;
}

static int by_regime(const void *a, const void *b)
{
    return regime_place(*(eval_model *const *)a) - regime_place(*(eval_model *const *)b);
}

static int by_seed_and_fold(const void *a, const void *b)
{
    const eval_record *left = *(eval_record *const *)a, *right = *(eval_record *const *)b;
    if (left->seed != right->seed)
        return left->seed < right->seed ? -1 : 1;
    return avo_class_compare(left->fold ? left->fold : "", right->fold ? right->fold : "");
}

GPtrArray *eval_group_models(const GPtrArray *records)
{
    GPtrArray *models = g_ptr_array_new_with_free_func(model_free);
    for (guint i = 0; i < records->len; i++) {
        g_autoptr(json_t) traits = traits_of(records->pdata[i]);
        eval_model *model = find_model(models, records->pdata[i], traits);
        if (!model) {
            model = g_new0(eval_model, 1);
            model->traits = json_incref(traits);
            model->records = g_ptr_array_new();
            g_ptr_array_add(models, model);
        }
        g_ptr_array_add(model->records, records->pdata[i]);
    }
    g_ptr_array_sort(models, by_regime);
    for (guint i = 0; i < models->len; i++) {
        eval_model *model = models->pdata[i];
        model->colour = (int)i;
        g_ptr_array_sort(model->records, by_seed_and_fold);
        name_model(model, models);
    }
    return models;
}
