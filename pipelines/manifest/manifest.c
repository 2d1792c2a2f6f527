/* Reads a manifest and those that it extends, and checks their form. */
#include "pipelines/manifest/manifest.h"

#include <string.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "pipelines/manifest/words.h"

enum {
    MOST_EXTENDED = 8
};

static const char *const kind_names[] = {"variable", "stage", "target"};
static const char *const sections[] = {"variables", "stages", "targets", "extends", NULL};
static const char *const stage_keys[] = {"run",    "download",  "checksum", "matrix", "inputs", "outputs",
                                         "stdout", "untracked", "parts",    "cores",  "gpu",    "memory",
                                         "time",   "disk",      "sbatch",   NULL};

size_t pipe_name_length(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalpha(text[length]) || text[length] == '_' || (length && g_ascii_isdigit(text[length])))
        length++;
    return length;
}

size_t pipe_item_count(const avo_yaml *node)
{
    return !node ? 0 : node->kind == AVO_YAML_LIST ? node->count : g_strcmp0(node->text, "") != 0;
}

const avo_yaml *pipe_item(const avo_yaml *node, size_t index)
{
    return node->kind == AVO_YAML_LIST ? node->items[index] : node;
}

pipe_entry *pipe_manifest_entry(const pipe_manifest *manifest, const char *name)
{
    return g_hash_table_lookup(manifest->by_name, name);
}

char *pipe_manifest_hint(const pipe_manifest *manifest, const char *word, unsigned kinds)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < manifest->entries->len; i++) {
        const pipe_entry *entry = manifest->entries->pdata[i];
        if (kinds & 1U << entry->kind)
            g_ptr_array_add(names, (char *)entry->name);
    }
    g_ptr_array_add(names, NULL);
    return avo_spelling_hint(word, (const char *const *)names->pdata);
}

static void entry_free(void *data)
{
    pipe_entry *entry = data;
    g_free(entry->given);
    g_free(entry);
}

static pipe_entry *add_entry(pipe_manifest *manifest, pipe_entry_kind kind, const char *name, char *given)
{
    pipe_entry *entry = g_new(pipe_entry, 1);
    *entry = (pipe_entry){.kind = kind, .name = name, .given = given};
    g_ptr_array_add(manifest->entries, entry);
    g_hash_table_insert(manifest->by_name, (char *)name, entry);
    return entry;
}

static bool check_words(const avo_yaml *node, const char *what, avo_error *err)
{
    for (size_t i = 0; i < pipe_item_count(node); i++)
        if (pipe_item(node, i)->kind != AVO_YAML_TEXT)
            return avo_yaml_fail(pipe_item(node, i), err,
                                 "%s must be a value or a list of values; put quotes around text that holds "
                                 "': ' or starts with {",
                                 what);
    return true;
}

static bool check_values(const avo_yaml *map, avo_error *err)
{
    for (size_t i = 0; i < map->count; i++)
        if (!check_words(map->items[i], map->keys[i]->text, err))
            return false;
    return true;
}

static bool check_variable(const avo_yaml *node, avo_error *err)
{
    if (node->kind == AVO_YAML_MAP)
        return avo_yaml_expect_keys(node, (const char *[]){"count", "from", NULL}, "a range", err) &&
               check_values(node, err) &&
               (avo_yaml_get(node, "count") || avo_yaml_fail(node, err, "a range needs a count"));
    for (size_t i = 0; i < node->count; i++) {
        const avo_yaml *item = node->items[i], *name = avo_yaml_get(item, "name");
        if (item->kind != node->items[0]->kind || (!item->text && !(name && name->text)))
            return avo_yaml_fail(item, err, "a list holds either values, or rows such as {name: a, size: 1}");
        if (name && !check_values(item, err))
            return false;
    }
    return true;
}

static bool check_stage(const avo_yaml *node, const char *name, avo_error *err)
{
    if (node->kind != AVO_YAML_MAP)
        return check_words(node, name, err);
    g_autofree char *what = g_strconcat("the stage ", name, NULL);
    if (!avo_yaml_expect_keys(node, stage_keys, what, err) || !check_values(node, err))
        return false;
    bool downloads = avo_yaml_get(node, "download");
    if (downloads == (avo_yaml_get(node, "run") != NULL))
        return avo_yaml_fail(node, err, "%s needs either 'run: COMMAND' or 'download: URL'", what);
    if (downloads != (avo_yaml_get(node, "checksum") != NULL))
        return avo_yaml_fail(node, err, "'download' and 'checksum: sha256:HEX' (or md5:HEX) go together");
    return true;
}

static bool define(pipe_manifest *manifest, pipe_entry_kind kind, const avo_yaml *key, const avo_yaml *node,
                   avo_error *err)
{
    const char *name = key->text;
    if (!*name || name[pipe_name_length(name)])
        return avo_yaml_fail(key, err, "'%s' cannot name a %s; use letters, digits and _", name,
                             kind_names[kind]);
    pipe_entry *entry = pipe_manifest_entry(manifest, name);
    if (entry && entry->kind != kind)
        return avo_yaml_fail(key, err, "'%s' names a %s already; choose another name", name,
                             kind_names[entry->kind]);
    if (!entry)
        entry = add_entry(manifest, kind, name, NULL);
    entry->node = node;
    g_clear_pointer(&entry->given, g_free);
    return kind == PIPE_VARIABLE ? check_variable(node, err)
           : kind == PIPE_STAGE  ? check_stage(node, name, err)
                                 : check_words(node, name, err);
}

static bool take_tree(pipe_manifest *manifest, avo_yaml *tree, avo_error *err);

static bool extend(pipe_manifest *manifest, const avo_yaml *base, avo_error *err)
{
    if (!avo_yaml_expect(base, AVO_YAML_TEXT, "extends", err))
        return false;
    if (manifest->trees->len > MOST_EXTENDED)
        return avo_yaml_fail(base, err, "more than %d manifests extend each other; is there a circle?",
                             MOST_EXTENDED);
    /* A bare name always means a shipped manifest, so that regimes.yaml may extend `regimes`. */
    g_autofree char *folder = g_path_get_dirname(base->file);
    g_autofree char *name = strpbrk(base->text, "./") && !g_path_is_absolute(base->text)
                                ? g_build_filename(folder, base->text, NULL)
                                : g_strdup(base->text);
    g_autofree char *path = pipe_manifest_find(name, err);
    if (!path) {
        err->wrong_call = false;
        return avo_fail_within(err, "%s:%d", base->file, base->line);
    }
    avo_yaml *tree = avo_yaml_read(path, err);
    return tree && take_tree(manifest, tree, err);
}

static bool take_tree(pipe_manifest *manifest, avo_yaml *tree, avo_error *err)
{
    g_ptr_array_add(manifest->trees, tree);
    const avo_yaml *base = avo_yaml_get(tree, "extends");
    if (!avo_yaml_expect_keys(tree, sections, "a manifest", err) || (base && !extend(manifest, base, err)))
        return false;
    for (pipe_entry_kind kind = PIPE_VARIABLE; kind <= PIPE_TARGET; kind++) {
        const avo_yaml *section = avo_yaml_get(tree, sections[kind]);
        if (pipe_item_count(section) == 0)
            continue;
        if (!avo_yaml_expect(section, AVO_YAML_MAP, sections[kind], err))
            return false;
        for (size_t i = 0; i < section->count; i++)
            if (!define(manifest, kind, section->keys[i], section->items[i], err))
                return false;
    }
    return true;
}

/* The names in a matrix must be variables, and those in a target must be stages. */
static bool check_references(const pipe_manifest *manifest, const pipe_entry *entry, avo_error *err)
{
    bool target = entry->kind == PIPE_TARGET;
    const avo_yaml *names = target ? entry->node : avo_yaml_get(entry->node, "matrix");
    pipe_entry_kind kind = target ? PIPE_STAGE : PIPE_VARIABLE;
    for (size_t i = 0; i < pipe_item_count(names); i++) {
        const avo_yaml *name = pipe_item(names, i);
        pipe_entry *named = pipe_manifest_entry(manifest, name->text);
        if (!named || named->kind != kind) {
            g_autofree char *hint = pipe_manifest_hint(manifest, name->text, 1U << kind);
            return avo_yaml_fail(name, err, "'%s' is not a %s; %s", name->text, kind_names[kind], hint);
        }
        named->is_axis = !target;
    }
    return true;
}

pipe_manifest *pipe_manifest_from(avo_yaml *tree, avo_error *err)
{
    g_autoptr(pipe_manifest) manifest = g_new(pipe_manifest, 1);
    *manifest = (pipe_manifest){.path = g_strdup(tree->file),
                                .entries = g_ptr_array_new_with_free_func(entry_free),
                                .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                                .trees = g_ptr_array_new_with_free_func((GDestroyNotify)avo_yaml_free),
                                .typed = pipe_strings_new()};
    g_autofree char *stem = g_path_get_basename(tree->file);
    stem[strcspn(stem, ".")] = '\0';
    add_entry(manifest, PIPE_VARIABLE, "work", g_build_filename("work", stem, NULL));
    add_entry(manifest, PIPE_VARIABLE, "here", g_path_get_dirname(tree->file));
    add_entry(manifest, PIPE_VARIABLE, "cache", avo_cache_path(NULL));
    if (!take_tree(manifest, tree, err))
        return NULL;
    bool has_stages = false;
    for (guint i = 0; i < manifest->entries->len; i++) {
        const pipe_entry *entry = manifest->entries->pdata[i];
        has_stages |= entry->kind == PIPE_STAGE;
        if (entry->kind != PIPE_VARIABLE && !check_references(manifest, entry, err))
            return NULL;
    }
    if (!has_stages) {
        avo_yaml_fail(tree, err, "there are no stages; `avocet init` writes a manifest to start from");
        return NULL;
    }
    return g_steal_pointer(&manifest);
}

char *pipe_manifest_find(const char *name, avo_error *err)
{
    if (g_file_test(name, G_FILE_TEST_EXISTS) && !g_file_test(name, G_FILE_TEST_IS_DIR))
        return g_strdup(name);
    g_autofree char *folder = avo_shipped_path("share/avocet/pipelines");
    g_autoptr(GPtrArray) shipped = avo_folder_list(folder, err);
    for (guint i = 0; shipped && i < shipped->len; i++) {
        char *file = shipped->pdata[i];
        file[strcspn(file, ".")] = '\0';
        if (strcmp(file, name) == 0)
            return g_strdup_printf("%s/%s.yaml", folder, name);
    }
    if (shipped) {
        g_ptr_array_add(shipped, NULL);
        g_autofree char *hint = avo_spelling_hint(name, (const char *const *)shipped->pdata);
        avo_fail_call(err, "%s is neither a file nor a shipped manifest; %s", name, hint);
    }
    return NULL;
}

pipe_manifest *pipe_manifest_load(const char *name, avo_error *err)
{
    g_autofree char *path = pipe_manifest_find(name, err);
    avo_yaml *tree = path ? avo_yaml_read(path, err) : NULL;
    return tree ? pipe_manifest_from(tree, err) : NULL;
}

void pipe_manifest_free(pipe_manifest *manifest)
{
    g_free(manifest->path);
    g_hash_table_unref(manifest->by_name);
    g_ptr_array_unref(manifest->entries);
    g_ptr_array_unref(manifest->trees);
    g_ptr_array_unref(manifest->typed);
    g_free(manifest);
}

bool pipe_manifest_assign(pipe_manifest *manifest, const char *assignment, avo_error *err)
{
    g_autofree char *name = g_strndup(assignment, strcspn(assignment, "="));
    const char *value = assignment + strlen(name) + 1;
    pipe_entry *entry = pipe_manifest_entry(manifest, name);
    if (!entry || entry->kind != PIPE_VARIABLE) {
        g_autofree char *hint = pipe_manifest_hint(manifest, name, 1U << PIPE_VARIABLE);
        return avo_fail_call(err, "%s has no variable '%s'; %s", manifest->path, name, hint);
    }
    g_free(entry->given);
    entry->given = g_strdup(value);
    g_ptr_array_add(manifest->typed, g_strdup(value));
    g_auto(GStrv) items = g_strsplit(value, ",", -1);
    for (char **item = items; *item; item++)
        g_ptr_array_add(manifest->typed, g_strdup(g_strstrip(*item)));
    return true;
}
