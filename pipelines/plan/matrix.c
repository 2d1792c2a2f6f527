/* Expands each stage over its matrix, and gathers the outputs of the cells that $stage stands for. */
#include "pipelines/plan/draft.h"

#include <string.h>

enum {
    MOST_AXES = 16,
    LONGEST_NAME = 120
};

typedef struct {
    const char *name;
    GPtrArray *values;
    GHashTable *positions; /* value -> its index + 1 */
} axis;

typedef struct {
    const pipe_entry *entry;
    axis axes[MOST_AXES];
    size_t axis_count;
    GPtrArray *cells; /* the draft that ends each cell; the last axis varies fastest */
    bool complete;
} matrix;

typedef struct {
    pipe_scope scope;     /* first, so that gather() can find the rest */
    GHashTable *matrices; /* by stage */
    GHashTable *names;    /* of jobs */
    GPtrArray *drafts;
} drafter;

static void matrix_free(void *data)
{
    matrix *m = data;
    for (size_t i = 0; i < m->axis_count; i++) {
        g_hash_table_unref(m->axes[i].positions);
        g_ptr_array_unref(m->axes[i].values);
    }
    g_ptr_array_unref(m->cells);
    g_free(m);
}

static bool read_axes(drafter *d, matrix *m, avo_error *err)
{
    const avo_yaml *names = avo_yaml_get(m->entry->node, "matrix");
    if (pipe_item_count(names) > MOST_AXES)
        return avo_yaml_fail(names, err, "a matrix has at most %d variables", MOST_AXES);
    size_t cells = 1;
    for (size_t i = 0; i < pipe_item_count(names); i++) {
        const pipe_entry *variable = pipe_manifest_entry(d->scope.manifest, pipe_item(names, i)->text);
        axis *a = &m->axes[m->axis_count++];
        *a = (axis){variable->name, pipe_strings_new(), g_hash_table_new(g_str_hash, g_str_equal)};
        if (!pipe_expand_entry(&d->scope, variable, names, NULL, a->values, err))
            return false;
        for (guint j = 0; j < a->values->len; j++)
            if (!g_hash_table_insert(a->positions, a->values->pdata[j], GUINT_TO_POINTER(j + 1)))
                return avo_yaml_fail(names, err, "%s holds '%s' twice; keep one", a->name,
                                     (char *)a->values->pdata[j]) ||
                       pipe_scope_reject(&d->scope, a->values->pdata[j], err);
        cells *= a->values->len;
        if (d->drafts->len + cells > PIPE_MOST_JOBS)
            return avo_yaml_fail(names, err, "the manifest has more than %d jobs; split the study",
                                 PIPE_MOST_JOBS);
    }
    return true;
}

/* A name that can be typed, and can name a log file. */
static const char *job_name(drafter *d, const matrix *m, const pipe_binding *cell)
{
    GString *name = g_string_new(m->entry->name);
    for (size_t i = 0; i < m->axis_count; i++)
        g_string_append_printf(name, ".%s", pipe_binding_value(cell, m->axes[i].name));
    avo_digest digest = avo_digest_bytes(name->str, name->len);
    g_strcanon(name->str, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+.", '_');
    if (name->len > LONGEST_NAME || g_hash_table_contains(d->names, name->str))
        g_string_append_printf(g_string_truncate(name, LONGEST_NAME), "~%.8s", digest.hex);
    while (g_hash_table_contains(d->names, name->str))
        g_string_append_c(name, '~');
    char *text = g_string_free(name, FALSE);
    g_hash_table_add(d->names, text);
    return text;
}

static bool draft_cells(drafter *d, matrix *m, size_t next, const pipe_binding *cell, avo_error *err)
{
    if (next == m->axis_count) {
        if (!pipe_draft_cell(&d->scope, m->entry, cell, job_name(d, m, cell), d->drafts, err))
            return false;
        g_ptr_array_add(m->cells, d->drafts->pdata[d->drafts->len - 1]);
        return true;
    }
    const axis *a = &m->axes[next];
    for (guint i = 0; i < a->values->len; i++)
        if (!draft_cells(d, m, next + 1, &(pipe_binding){a->name, a->values->pdata[i], cell}, err))
            return false;
    return true;
}

/* A stage is drafted when it is first named, so stages may be written in any order. */
static const matrix *draft_stage(drafter *d, const pipe_entry *stage, avo_error *err)
{
    matrix *m = g_hash_table_lookup(d->matrices, stage);
    if (m && !m->complete) {
        avo_yaml_fail(stage->node, err, "the stage %s waits for itself, through $%s", stage->name,
                      stage->name);
        return NULL;
    }
    if (m)
        return m;
    m = g_new(matrix, 1);
    *m = (matrix){.entry = stage, .cells = g_ptr_array_new()};
    g_hash_table_insert(d->matrices, (void *)stage, m);
    m->complete = read_axes(d, m, err) && draft_cells(d, m, 0, NULL, err);
    return m->complete ? m : NULL;
}

static void gather_cells(const matrix *m, size_t next, size_t index, const pipe_binding *bound,
                         GPtrArray *values)
{
    if (next == m->axis_count) {
        const pipe_draft *draft = m->cells->pdata[index];
        for (guint i = 0; i < draft->outputs->len; i++)
            g_ptr_array_add(values, g_strdup(draft->outputs->pdata[i]));
        return;
    }
    const axis *a = &m->axes[next];
    const char *held = pipe_binding_value(bound, a->name);
    guint end = held ? GPOINTER_TO_UINT(g_hash_table_lookup(a->positions, held)) : a->values->len;
    for (guint i = held && end ? end - 1 : 0; i < end; i++)
        gather_cells(m, next + 1, index * a->values->len + i, bound, values);
}

static bool gather(pipe_scope *scope, const pipe_entry *stage, const pipe_binding *bound, GPtrArray *values,
                   avo_error *err)
{
    if (!scope->work)
        return avo_yaml_fail(stage->node, err, "work cannot depend on the stage %s", stage->name);
    const matrix *m = draft_stage((drafter *)scope, stage, err);
    if (!m)
        return false;
    if (m->cells->len > 0 && ((pipe_draft *)m->cells->pdata[0])->outputs->len == 0)
        return avo_yaml_fail(stage->node, err,
                             "$%s is used, but the stage has no outputs; add 'outputs: PATH'", stage->name);
    gather_cells(m, 0, 0, bound, values);
    return true;
}

static char *work_folder(pipe_scope *scope, avo_error *err)
{
    const avo_yaml *top = scope->manifest->trees->pdata[0];
    g_autoptr(GPtrArray) values = pipe_strings_new();
    if (!pipe_expand_entry(scope, pipe_manifest_entry(scope->manifest, "work"), top, NULL, values, err))
        return NULL;
    if (values->len != 1 || !*(char *)values->pdata[0]) {
        avo_fail_call(err, "%s: work must name one folder; add work=FOLDER to the command line", top->file);
        return NULL;
    }
    char *work = values->pdata[0];
    for (size_t end = strlen(work); end > 1 && work[end - 1] == '/'; end--)
        work[end - 1] = '\0';
    return g_strconcat(*work == '-' ? "./" : "", work, NULL);
}

GPtrArray *pipe_draft_manifest(const pipe_manifest *manifest, bool lenient, char **work, avo_error *err)
{
    g_autoptr(GHashTable) matrices = g_hash_table_new_full(NULL, NULL, NULL, matrix_free);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func((GDestroyNotify)pipe_draft_free);
    drafter d = {{.manifest = manifest, .gather = gather}, matrices, names, drafts};
    d.scope.work = *work = work_folder(&d.scope, err);
    d.scope.lenient = lenient;
    bool ok = *work != NULL;
    for (guint i = 0; ok && i < manifest->entries->len; i++) {
        const pipe_entry *entry = manifest->entries->pdata[i];
        ok = entry->kind != PIPE_STAGE || draft_stage(&d, entry, err);
    }
    return ok ? g_steal_pointer(&drafts) : NULL;
}
