/* Replaces $name, $name?, ${name.column} and ${name?text} in words. */
#include "pipelines/manifest/expand.h"

#include <string.h>

#include "common/base/files.h"
#include "common/base/text.h"

enum {
    MOST_DEPTH = 200,
    MOST_BYTES = 256 << 20,
    STRING_OVERHEAD = 48
};

typedef struct {
    char *name;
    char *column;  /* ${name.column} */
    char *if_true; /* ${name?text} */
    bool optional; /* $name? */
} reference;

static void reference_clear(reference *r)
{
    g_free(r->name);
    g_free(r->column);
    g_free(r->if_true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reference, reference_clear)

const char *pipe_binding_value(const pipe_binding *bound, const char *name)
{
    while (bound && strcmp(bound->name, name) != 0)
        bound = bound->outer;
    return bound ? bound->value : NULL;
}

bool pipe_scope_spend(pipe_scope *scope, size_t bytes, const avo_yaml *at, avo_error *err)
{
    scope->spent += bytes + STRING_OVERHEAD;
    return scope->spent <= MOST_BYTES ||
           avo_yaml_fail(at, err, "the manifest expands to more than %d MiB; split the study",
                         MOST_BYTES >> 20);
}

bool pipe_scope_reject(const pipe_scope *scope, const char *value, avo_error *err)
{
    err->wrong_call = g_strv_contains((const char *const *)scope->manifest->typed->pdata, value);
    return false;
}

bool pipe_scope_boolean(const pipe_scope *scope, const avo_yaml *at, const char *what, const char *text,
                        bool *value, avo_error *err)
{
    avo_yaml node = {.file = at->file, .line = at->line, .text = (char *)text};
    return avo_yaml_boolean(&node, what, value, err) || pipe_scope_reject(scope, text, err);
}

/* `text` follows a $. Returns what follows the reference, or NULL if it is malformed. */
static const char *read_reference(const char *text, reference *r)
{
    bool braced = *text == '{';
    text += braced;
    r->name = g_strndup(text, pipe_name_length(text));
    text += strlen(r->name);
    if (braced && *text == '.') {
        r->column = g_strndup(text + 1, pipe_name_length(text + 1));
        text += 1 + strlen(r->column);
    }
    r->optional = *text == '?';
    text += r->optional;
    if (braced && r->optional && *text != '}') {
        r->if_true = g_strndup(text, strcspn(text, "}"));
        text += strlen(r->if_true);
    }
    return *r->name && (!braced || *text == '}') ? text + braced : NULL;
}

static bool has_rows(const pipe_entry *entry)
{
    const avo_yaml *node = entry->node;
    return node && node->kind == AVO_YAML_LIST && node->count && node->items[0]->kind == AVO_YAML_MAP;
}

static const avo_yaml *find_row(const pipe_entry *entry, const char *name, avo_error *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (size_t i = 0; i < entry->node->count; i++) {
        g_ptr_array_add(names, avo_yaml_get(entry->node->items[i], "name")->text);
        if (strcmp(names->pdata[i], name) == 0)
            return entry->node->items[i];
    }
    g_autofree char *hint = avo_spelling_hint(name, (const char *const *)names->pdata);
    avo_fail_call(err, "%s cannot be '%s'; %s", entry->name, name, hint);
    return NULL;
}

static bool is_plain_text(const char *text)
{
    return g_utf8_validate(text, -1, NULL) && !strpbrk(text, PIPE_WORK_MARK PIPE_QUOTE_MARK);
}

static bool add_given(const pipe_entry *entry, GPtrArray *values, avo_error *err)
{
    if (!is_plain_text(entry->given))
        return avo_fail_call(err, "the value of %s is not UTF-8 text; rename the file", entry->name);
    bool is_list = entry->is_axis || (entry->node && entry->node->kind != AVO_YAML_TEXT);
    g_auto(GStrv) items = g_strsplit(entry->given, ",", is_list ? -1 : 1);
    for (char **item = items; *item; item++) {
        const char *value = is_list ? g_strstrip(*item) : *item;
        if (*value && has_rows(entry) && !find_row(entry, value, err))
            return false;
        if (*value)
            g_ptr_array_add(values, g_strdup(value));
    }
    return true;
}

static bool add_range(pipe_scope *scope, const avo_yaml *range, const pipe_binding *bound, GPtrArray *values,
                      avo_error *err)
{
    int count = 0, from = 0;
    if (!pipe_expand_number(scope, range, "count", bound, 1, &count, err) ||
        !pipe_expand_number(scope, range, "from", bound, 0, &from, err) ||
        !pipe_scope_spend(scope, (size_t)count * STRING_OVERHEAD, range, err))
        return false;
    for (int i = 0; i < count; i++)
        g_ptr_array_add(values, g_strdup_printf("%d", from + i));
    return true;
}

static bool add_items(pipe_scope *scope, const avo_yaml *node, const pipe_binding *bound, GPtrArray *values,
                      avo_error *err)
{
    for (size_t i = 0; i < pipe_item_count(node); i++) {
        const avo_yaml *item = pipe_item(node, i);
        const char *text = item->text ? item->text : avo_yaml_get(item, "name")->text;
        if (!pipe_expand_word(scope, text, item, bound, values, err))
            return false;
    }
    return true;
}

static bool add_variable(pipe_scope *scope, const pipe_entry *entry, const pipe_binding *bound,
                         GPtrArray *values, avo_error *err)
{
    guint first = values->len;
    bool ok = entry->given                        ? add_given(entry, values, err)
              : entry->node->kind == AVO_YAML_MAP ? add_range(scope, entry->node, bound, values, err)
                                                  : add_items(scope, entry->node, bound, values, err);
    for (guint i = first; ok && i < values->len; i++) {
        g_autofree char *value = values->pdata[i];
        values->pdata[i] = avo_path_expand_home(value);
    }
    return ok;
}

bool pipe_expand_entry(pipe_scope *scope, const pipe_entry *entry, const avo_yaml *at,
                       const pipe_binding *bound, GPtrArray *values, avo_error *err)
{
    const char *held = pipe_binding_value(bound, entry->name);
    if (scope->work && strcmp(entry->name, "work") == 0)
        held = PIPE_WORK_MARK;
    if (held) {
        g_ptr_array_add(values, g_strdup(held));
        return true;
    }
    if (scope->depth > MOST_DEPTH)
        return avo_yaml_fail(at, err, "$%s depends on itself, or on a chain of more than %d names",
                             entry->name, MOST_DEPTH);
    scope->depth++;
    bool ok = entry->kind == PIPE_STAGE ? scope->gather(scope, entry, bound, values, err)
                                        : add_variable(scope, entry, bound, values, err);
    scope->depth--;
    return ok;
}

static bool add_column(pipe_scope *scope, const pipe_entry *entry, const char *column, const avo_yaml *at,
                       const pipe_binding *bound, GPtrArray *values, avo_error *err)
{
    const avo_yaml *row = has_rows(entry) ? find_row(entry, bound->value, err) : NULL;
    const avo_yaml *cell = avo_yaml_get(row, column);
    if (!cell)
        return avo_yaml_fail(at, err, "the row '%s' of %s has no '%s'; write rows as {name: a, %s: b}",
                             bound->value, entry->name, column, column);
    return pipe_scope_spend(scope, entry->node->count, at, err) && add_items(scope, cell, bound, values, err);
}

/* What a reference gives when its name is held at bound->value. */
static bool add_pieces(pipe_scope *scope, const pipe_entry *entry, const reference *r, const avo_yaml *at,
                       const pipe_binding *bound, GPtrArray *pieces, avo_error *err)
{
    if (!r->column)
        g_ptr_array_add(pieces, g_strdup(bound->value));
    else if (!add_column(scope, entry, r->column, at, bound, pieces, err))
        return false;
    if (!r->if_true || pieces->len == 0)
        return true;
    bool on;
    if (!pipe_scope_boolean(scope, at, r->name, pieces->pdata[0], &on, err))
        return false;
    g_ptr_array_set_size(pieces, 0);
    if (on)
        g_ptr_array_add(pieces, g_strdup(r->if_true));
    return true;
}

static const pipe_entry *look_up(pipe_scope *scope, const reference *r, const avo_yaml *at,
                                 const pipe_binding *bound, GPtrArray *values, avo_error *err)
{
    const pipe_entry *entry = pipe_manifest_entry(scope->manifest, r->name);
    if (!entry || entry->kind == PIPE_TARGET) {
        g_autofree char *hint = pipe_manifest_hint(scope->manifest, r->name, ~(1U << PIPE_TARGET));
        avo_yaml_fail(at, err, "$%s is no variable or stage; %s (write $$ for a plain $)", r->name, hint);
        return NULL;
    }
    if (!pipe_expand_entry(scope, entry, at, bound, values, err))
        return NULL;
    if (values->len > 0 || r->optional || entry->kind == PIPE_STAGE)
        return entry;
    if (scope->lenient) {
        g_ptr_array_add(values, g_strdup(r->name));
        return entry;
    }
    avo_fail_call(err, "%s:%d: %s has no value; add %s=... to the command line", at->file, at->line, r->name,
                  r->name);
    return NULL;
}

static bool expand_rest(pipe_scope *scope, GString *word, const char *rest, const avo_yaml *at,
                        const pipe_binding *bound, GPtrArray *words, avo_error *err);

/* Each value is held for the rest of the word, so that $a/$a pairs a value only with itself. */
static bool expand_reference(pipe_scope *scope, GString *word, const char *text, const avo_yaml *at,
                             const pipe_binding *bound, GPtrArray *words, avo_error *err)
{
    g_auto(reference) r = {0};
    const char *rest = read_reference(text, &r);
    if (!rest)
        return avo_yaml_fail(at, err, "a $ must start $name or ${name}; write $$ for a plain $");
    g_autoptr(GPtrArray) values = pipe_strings_new();
    const pipe_entry *entry = look_up(scope, &r, at, bound, values, err);
    bool ok = entry &&
              (scope->depth <= MOST_DEPTH + 1 || avo_yaml_fail(at, err, "$%s is nested too deeply", r.name));
    size_t length = word->len;
    scope->depth++;
    for (guint i = 0; ok && i < values->len; i++) {
        pipe_binding held = {r.name, values->pdata[i], bound};
        g_autoptr(GPtrArray) pieces = pipe_strings_new();
        ok = add_pieces(scope, entry, &r, at, &held, pieces, err);
        for (guint j = 0; ok && j < pieces->len; j++) {
            g_string_append(g_string_truncate(word, length), pieces->pdata[j]);
            ok = pipe_scope_spend(scope, word->len, at, err) &&
                 expand_rest(scope, word, rest, at, &held, words, err);
        }
    }
    scope->depth--;
    return ok;
}

static bool expand_rest(pipe_scope *scope, GString *word, const char *rest, const avo_yaml *at,
                        const pipe_binding *bound, GPtrArray *words, avo_error *err)
{
    for (; *rest; rest++) {
        if (*rest == '$' && *++rest != '$')
            return expand_reference(scope, word, rest, at, bound, words, err);
        if (*rest != *PIPE_QUOTE_MARK)
            g_string_append_c(word, *rest);
    }
    g_ptr_array_add(words, g_strdup(word->str));
    return true;
}

bool pipe_expand_word(pipe_scope *scope, const char *word, const avo_yaml *at, const pipe_binding *bound,
                      GPtrArray *words, avo_error *err)
{
    g_autoptr(GString) start = g_string_new(NULL);
    return pipe_scope_spend(scope, strlen(word), at, err) &&
           expand_rest(scope, start, word, at, bound, words, err);
}

bool pipe_expand_words(pipe_scope *scope, const avo_yaml *node, const pipe_binding *bound, GPtrArray *words,
                       avo_error *err)
{
    g_autoptr(GPtrArray) written = pipe_strings_new();
    bool ok = pipe_words_split(node, written, err);
    for (guint i = 0; ok && i < written->len; i++)
        ok = pipe_expand_word(scope, written->pdata[i], node, bound, words, err);
    return ok;
}

bool pipe_expand_text(pipe_scope *scope, const avo_yaml *map, const char *key, const pipe_binding *bound,
                      char **text, avo_error *err)
{
    const avo_yaml *node = avo_yaml_get(map, key);
    if (!node)
        return true;
    g_autoptr(GPtrArray) values = pipe_strings_new();
    if (!add_items(scope, node, bound, values, err))
        return false;
    *text = g_strdup(values->pdata[0]);
    return values->len <= 1 || avo_yaml_fail(node, err, "%s must be one value, and is %u", key, values->len);
}

bool pipe_expand_number(pipe_scope *scope, const avo_yaml *map, const char *key, const pipe_binding *bound,
                        int least, int *number, avo_error *err)
{
    g_autofree char *text = NULL;
    int64_t value = *number;
    if (!pipe_expand_text(scope, map, key, bound, &text, err))
        return false;
    if (text && (!avo_parse_integer(text, &value) || value < least || value > PIPE_MOST_JOBS)) {
        const avo_yaml *node = avo_yaml_get(map, key);
        bool named = node->text && *node->text == '$';
        avo_yaml_fail(node, err, "%s must be a whole number from %d to %d, not '%s'",
                      named ? node->text + 1 : key, least, PIPE_MOST_JOBS, text);
        return pipe_scope_reject(scope, text, err);
    }
    *number = (int)value;
    return true;
}
