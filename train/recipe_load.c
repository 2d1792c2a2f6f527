/* Reads a recipe: its files, then the overrides, and then the checks that span several keys. */
#include <math.h>
#include <string.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/net/hub.h"
#include "train/keys.h"

enum {
    MAX_FILES = 8
};

static char *shipped_hint(const char *name, const char *folder)
{
    avo_error ignored;
    g_autoptr(GPtrArray) names = avo_folder_list(folder, &ignored);
    if (!names)
        return g_strdup_printf("%s is missing; install avocet again", folder);
    for (guint i = 0; i < names->len; i++)
        g_strdelimit(names->pdata[i], ".", '\0');
    g_ptr_array_add(names, NULL);
    return avo_spelling_hint(name, (const char *const *)names->pdata);
}

/* A bare word is a shipped recipe if there is one; anything else is a file, relative to `folder` if given. */
static char *locate(const char *source, const char *folder, avo_error *err)
{
    bool bare = !strpbrk(source, "/.");
    g_autofree char *shipped = avo_shipped_path("share/avocet/recipes");
    g_autofree char *lower = g_ascii_strdown(source, -1);
    g_autofree char *named = g_strdup_printf("%s/%s.yaml", shipped, lower);
    if (bare && g_file_test(named, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&named);
    g_autofree char *expanded = avo_path_expand_home(source);
    g_autofree char *path = folder ? g_canonicalize_filename(expanded, folder) : g_strdup(expanded);
    if (!bare || g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_steal_pointer(&path);
    g_autofree char *hint = shipped_hint(source, shipped);
    avo_fail_call(err, "there is no recipe '%s': %s", source, hint);
    return NULL;
}

static char *folder_of(const avo_yaml *file)
{
    g_autofree char *path = g_canonicalize_filename(file->file, NULL);
    return g_path_get_dirname(path);
}

static bool read_files(train_recipe *recipe, const char *source, avo_error *err)
{
    g_autofree char *path = locate(source, NULL, err);
    while (path) {
        avo_yaml *file = avo_yaml_read(path, err);
        if (!file)
            return false;
        g_ptr_array_add(recipe->files, file);
        const avo_yaml *parent = avo_yaml_get(file, "extends");
        if (!parent)
            return true;
        if (!avo_yaml_expect(parent, AVO_YAML_TEXT, "extends", err))
            return false;
        if (recipe->files->len == MAX_FILES)
            return avo_yaml_fail(parent, err, "recipes extend each other in a circle, or over %d deep",
                                 MAX_FILES);
        g_autofree char *folder = folder_of(file);
        g_free(path);
        path = locate(parent->text, folder, err);
        if (!path)
            return avo_fail_within(err, "%s:%d", parent->file, parent->line);
    }
    return false;
}

static GPtrArray *key_names(bool with_recipe_keys)
{
    GPtrArray *names = g_ptr_array_new_null_terminated(0, NULL, true);
    if (with_recipe_keys)
        augment_setting_names(train_recipe_keys, names);
    augment_setting_names(train_stage_keys, names);
    return names;
}

static bool apply_stages(train_recipe *recipe, const avo_yaml *list, avo_error *err)
{
    if (!avo_yaml_expect(list, AVO_YAML_LIST, "stages", err))
        return false;
    if (list->count == 0 || list->count > TRAIN_MAX_STAGES)
        return avo_yaml_fail(list, err, "a recipe has from 1 to %d stages", TRAIN_MAX_STAGES);
    g_autoptr(GPtrArray) known = key_names(false);
    recipe->stage_count = (int)list->count;
    for (size_t i = 0; i < list->count; i++) {
        recipe->stages[i] = recipe->shared;
        if (!avo_yaml_expect_keys(list->items[i], (const char *const *)known->pdata, "a stage", err) ||
            !augment_settings_read(train_stage_keys, list->items[i], &recipe->stages[i], err))
            return false;
    }
    return true;
}

/* Makes a file's path absolute, so that the resolved recipe works from any folder. */
static bool anchor_weights(train_recipe *recipe, const char *folder, avo_error *err)
{
    if (!*recipe->weights || g_str_has_prefix(recipe->weights, AVO_HUB_SCHEME))
        return true;
    g_autofree char *expanded = avo_path_expand_home(recipe->weights);
    g_autofree char *path = g_canonicalize_filename(expanded, folder);
    return augment_setting_parse(augment_setting_find(train_recipe_keys, "weights"), path, recipe, err);
}

static bool apply_file(train_recipe *recipe, const avo_yaml *file, avo_error *err)
{
    g_autoptr(GPtrArray) known = key_names(true);
    g_ptr_array_add(known, "extends");
    g_ptr_array_add(known, "stages");
    g_ptr_array_add(known, "regimes");
    g_autofree char *folder = folder_of(file);
    if (!avo_yaml_expect_keys(file, (const char *const *)known->pdata, "a recipe", err))
        return false;
    if (file->count == 0)
        return avo_yaml_fail(file, err, "the recipe is empty; start it with a line such as `extends: tuned`");
    if (!augment_settings_read(train_recipe_keys, file, recipe, err) ||
        !anchor_weights(recipe, folder, err) ||
        !augment_settings_read(train_stage_keys, file, &recipe->shared, err))
        return false;
    const avo_yaml *stages = avo_yaml_get(file, "stages");
    if (stages)
        return apply_stages(recipe, stages, err);
    for (int i = 0; i < recipe->stage_count; i++)
        if (!augment_settings_read(train_stage_keys, file, &recipe->stages[i], err))
            return false;
    return true;
}

static bool fail_unknown_key(const char *key, bool in_stage, avo_error *err)
{
    g_autoptr(GPtrArray) known = key_names(!in_stage);
    g_autofree char *hint = avo_spelling_hint(key, (const char *const *)known->pdata);
    return avo_fail(err, "%s has no key '%s': %s", in_stage ? "a stage" : "a recipe", key, hint);
}

/* KEY sets a key of the recipe or of every stage, and stageN.KEY that of one stage. */
static bool set_key(train_recipe *recipe, const char *key, const char *value, avo_error *err)
{
    const augment_setting *setting = augment_setting_find(train_recipe_keys, key);
    if (setting)
        return augment_setting_parse(setting, value, recipe, err) && anchor_weights(recipe, NULL, err);

    int first = 0, end = recipe->stage_count;
    const size_t prefix = strlen("stage");
    bool one_stage = g_str_has_prefix(key, "stage") && g_ascii_isdigit(key[prefix]) && key[prefix + 1] == '.';
    if (one_stage) {
        end = g_ascii_digit_value(key[prefix]);
        first = end - 1;
        key += prefix + 2;
        if (first < 0 || end > recipe->stage_count)
            return avo_fail(err, "the recipe's stages are numbered from 1 to %d", recipe->stage_count);
    }
    setting = augment_setting_find(train_stage_keys, key);
    if (!setting)
        return fail_unknown_key(key, one_stage, err);
    for (int i = first; i < end; i++)
        if (!augment_setting_parse(setting, value, &recipe->stages[i], err))
            return false;
    return true;
}

static bool apply_override(train_recipe *recipe, const char *text, avo_error *err)
{
    g_auto(GStrv) sides = g_strsplit(text, "=", 2);
    if (g_strv_length(sides) != 2)
        return avo_fail_call(err, "--set takes KEY=VALUE, such as epochs=5, not '%s'", text);
    if (set_key(recipe, g_strstrip(sides[0]), g_strstrip(sides[1]), err))
        return true;
    avo_fail_within(err, "--set %s", text);
    err->wrong_call = true;
    return false;
}

/* Applies the cap on epochs, and drops the stages that have none. */
static bool settle_stages(train_recipe *recipe, avo_error *err)
{
    int kept = 0;
    for (int i = 0; i < recipe->stage_count; i++) {
        train_stage stage = recipe->stages[i];
        if (recipe->max_epochs && stage.epochs > recipe->max_epochs) {
            double share = (double)recipe->max_epochs / stage.epochs;
            stage.warmup_epochs *= share;
            stage.decay_epochs = (int)ceil(stage.decay_epochs * share);
            stage.epochs = recipe->max_epochs;
        }
        if (stage.epochs)
            recipe->stages[kept++] = stage;
    }
    recipe->stage_count = kept;
    return kept || avo_fail_call(err, "no stage has any epochs; raise `epochs`");
}

static bool settle_network(train_recipe *recipe, avo_error *err)
{
    const nn_backbone *backbone = nn_backbone_find(recipe->backbone, err);
    if (!backbone)
        return false;
    G_STATIC_ASSERT((int)AUGMENT_MAX_ITEMS == (int)NN_MAX_HIDDEN);
    recipe->spec = (nn_classifier_spec){
        .backbone = backbone,
        .drop_connect = (float)recipe->drop_connect,
        .epa = recipe->epa,
        .csw = recipe->csw,
        .pool = recipe->pool,
        .hidden_count = recipe->head.count,
        .norm = recipe->head_norm,
        .dropout = (float)recipe->dropout,
    };
    memcpy(recipe->spec.hidden, recipe->head.items, sizeof recipe->spec.hidden);
    recipe->micro_batch = MIN(recipe->micro_batch, recipe->batch);
    if (recipe->size % backbone->size_multiple)
        return avo_fail_call(err, "%s takes a `size` that is a multiple of %d, not %d", backbone->name,
                             backbone->size_multiple, recipe->size);
    if (!backbone->trainable && (recipe->epa || recipe->csw))
        return avo_fail_call(err, "`epa` and `csw` refine a convolutional backbone, which %s is not",
                             backbone->name);
    if (!backbone->trainable && recipe->pool != NN_POOL_MEAN)
        return avo_fail_call(err, "the head of %s reads its class token, and pools nothing; leave out `pool`",
                             backbone->name);

    bool batch_norms = recipe->epa || (recipe->head.count && recipe->head_norm != NN_HEAD_NO_NORM);
    for (int i = 0; i < recipe->stage_count; i++) {
        nn_classifier_training training = train_stage_training(&recipe->stages[i]);
        batch_norms |= training == NN_TRAIN_ALL;
        if (training != NN_TRAIN_ADDED && !backbone->trainable)
            return avo_fail_call(err, "%s runs only frozen; use the recipe 'probe', or `trains: head`",
                                 backbone->name);
    }
    if (batch_norms && recipe->micro_batch < 2)
        return avo_fail_call(err, "batch norm needs a `batch` and a `micro_batch` of at least 2");
    return true;
}

train_recipe *train_recipe_load(const char *source, const GPtrArray *overrides, avo_error *err)
{
    g_autoptr(train_recipe) recipe = g_memdup2(&train_recipe_defaults, sizeof *recipe);
    recipe->files = g_ptr_array_new_with_free_func((GDestroyNotify)avo_yaml_free);
    if (!read_files(recipe, source, err))
        return NULL;
    const avo_yaml *own = recipe->files->pdata[0];
    recipe->name = g_filename_display_basename(own->file);
    char *extension = strrchr(recipe->name, '.');
    if (extension && extension != recipe->name)
        *extension = '\0';

    for (guint i = recipe->files->len; i-- > 0;)
        if (!apply_file(recipe, recipe->files->pdata[i], err))
            return NULL;
    for (guint i = 0; overrides && i < overrides->len; i++)
        if (!apply_override(recipe, overrides->pdata[i], err))
            return NULL;
    if (!settle_stages(recipe, err) || !settle_network(recipe, err)) {
        avo_fail_within(err, "recipe %s", source);
        return NULL;
    }
    return g_steal_pointer(&recipe);
}
