/* Expands one cell of a stage into its command, its files and its resources. */
#include "pipelines/plan/draft.h"

#include <string.h>

#include "common/base/text.h"
#include "common/net/download.h"

static const char *const programs_with_a_device[] = {"mask",    "cutout",  "train", "eval",
                                                     "explain", "predict", NULL};
static const char *const programs_with_parts[] = {"ingest", "mask", NULL};

static pipe_draft *draft_new(const pipe_entry *stage, const char *name)
{
    pipe_draft *draft = g_new(pipe_draft, 1);
    *draft = (pipe_draft){pipe_job_new(), pipe_strings_new(), pipe_strings_new(), pipe_strings_new(),
                          pipe_strings_new()};
    const avo_yaml *run = avo_yaml_get(stage->node, "run"), *at = run ? run : stage->node;
    g_autofree char *file = g_utf8_make_valid(at->file, -1);
    draft->job->name = g_strdup(name);
    draft->job->stage = g_strdup(stage->name);
    draft->job->place = g_strdup_printf("%s:%d", file, at->line);
    return draft;
}

void pipe_draft_free(pipe_draft *draft)
{
    g_clear_pointer(&draft->job, pipe_job_free);
    g_ptr_array_unref(draft->command);
    g_ptr_array_unref(draft->inputs);
    g_ptr_array_unref(draft->outputs);
    g_ptr_array_unref(draft->untracked);
    g_free(draft);
}

char *pipe_word_with_work(const char *word, const char *work)
{
    GString *text = g_string_new(word);
    g_string_replace(text, PIPE_WORK_MARK, work, 0);
    return g_string_free(text, FALSE);
}

/* The value of the last "--name VALUE" or "--name=VALUE", or NULL. */
static char *option_value(const GPtrArray *words, const char *option)
{
    size_t length = strlen(option);
    for (guint i = words->len; i-- > 0;) {
        char *word = words->pdata[i];
        if (strncmp(word, option, length) == 0 && (!word[length] || word[length] == '='))
            return word[length] ? word + length + 1 : words->pdata[i + 1];
    }
    return NULL;
}

static void add_output(pipe_draft *draft, const char *path)
{
    if (path && !g_strv_contains((const char *const *)draft->outputs->pdata, path))
        g_ptr_array_add(draft->outputs, g_strdup(path));
}

/* avocet's own programs say on their command line what they write and whether they want a GPU. */
static void read_avocet_command(pipe_draft *draft)
{
    GPtrArray *words = draft->command;
    if (strcmp(words->pdata[0], "avocet") != 0 || words->len < 2 || *(char *)words->pdata[1] == '-')
        return;
    pipe_job *job = draft->job;
    job->program = g_strdup(words->pdata[1]);
    add_output(draft, option_value(words, "-o"));
    add_output(draft, option_value(words, "--output"));
    add_output(draft, option_value(words, "--preview"));
    const char *device = option_value(words, "--device");
    int64_t card;
    if (device && g_ascii_strncasecmp(device, "cuda", 4) == 0) {
        job->gpu = PIPE_GPU_REQUIRED;
        if (device[4] == ':' && avo_parse_integer(device + 5, &card))
            job->card = (int)CLAMP(card, 0, G_MAXINT);
    } else if (g_strv_contains(programs_with_a_device, job->program) &&
               (!device || g_ascii_strcasecmp(device, "auto") == 0)) {
        job->gpu = PIPE_GPU_IF_ANY;
    }
}

static bool read_download(pipe_scope *scope, const avo_yaml *node, const pipe_binding *cell,
                          pipe_draft *draft, avo_error *err)
{
    pipe_job *job = draft->job;
    if (!pipe_expand_text(scope, node, "download", cell, &job->url, err) ||
        !pipe_expand_text(scope, node, "checksum", cell, &job->checksum, err))
        return false;
    if (!job->url || draft->outputs->len != 1)
        return avo_yaml_fail(node, err, "a download needs a URL, and one file under 'outputs'");
    return (job->checksum && avo_checksum_is_valid(job->checksum)) ||
           avo_yaml_fail(avo_yaml_get(node, "checksum"), err, "write the checksum as sha256:HEX or md5:HEX");
}

static bool read_command(pipe_scope *scope, const avo_yaml *node, const pipe_binding *cell, pipe_draft *draft,
                         avo_error *err)
{
    const avo_yaml *run = node->kind == AVO_YAML_MAP ? avo_yaml_get(node, "run") : node;
    g_autofree char *saved = NULL;
    if (!pipe_expand_words(scope, run, cell, draft->command, err) ||
        !pipe_expand_text(scope, node, "stdout", cell, &saved, err))
        return false;
    if (draft->command->len == 0)
        return avo_yaml_fail(run, err, "the stage %s has no command", draft->job->stage);
    read_avocet_command(draft);
    add_output(draft, saved);
    draft->job->stdout_path = saved ? pipe_word_with_work(saved, scope->work) : NULL;
    return true;
}

static bool read_size(pipe_scope *scope, const avo_yaml *node, const char *key, const pipe_binding *cell,
                      int64_t *bytes, avo_error *err)
{
    g_autofree char *text = NULL;
    if (!pipe_expand_text(scope, node, key, cell, &text, err))
        return false;
    if (!text)
        return true;
    static const char units[] = "KMGT";
    if (!g_regex_match_simple("^[0-9]{1,6}(\\.[0-9]+)? ?[KMGT](i?B)?$", text, G_REGEX_CASELESS, 0))
        return avo_yaml_fail(avo_yaml_get(node, key), err, "%s must be a size such as 500M or 16G", key) ||
               pipe_scope_reject(scope, text, err);
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    int power = (int)(strchr(units, g_ascii_toupper(unit[*unit == ' '])) - units) + 1;
    *bytes = (int64_t)(number * (double)((int64_t)1 << 10 * power));
    return true;
}

static bool read_resources(pipe_scope *scope, const avo_yaml *node, const pipe_binding *cell, pipe_job *job,
                           avo_error *err)
{
    g_autofree char *gpu = NULL;
    g_autofree char *time = NULL;
    int64_t memory = 0;
    if (!pipe_expand_number(scope, node, "cores", cell, 1, &job->cores, err) ||
        !pipe_expand_text(scope, node, "gpu", cell, &gpu, err) ||
        !pipe_expand_text(scope, node, "time", cell, &time, err) ||
        !read_size(scope, node, "memory", cell, &memory, err) ||
        !read_size(scope, node, "disk", cell, &job->disk, err))
        return false;
    if (memory)
        g_ptr_array_add(job->sbatch, g_strdup_printf("--mem=%" G_GINT64_FORMAT "M", MAX(memory >> 20, 1)));
    if (time && !g_regex_match_simple("^([0-9]+-)?[0-9]+(:[0-9]+){0,2}$", time, 0, 0))
        return avo_yaml_fail(avo_yaml_get(node, "time"), err, "time must be minutes, H:MM:SS or D-H:MM:SS") ||
               pipe_scope_reject(scope, time, err);
    if (time)
        g_ptr_array_add(job->sbatch, g_strconcat("--time=", time, NULL));
    bool wanted = false;
    if (gpu && !pipe_scope_boolean(scope, avo_yaml_get(node, "gpu"), "gpu", gpu, &wanted, err))
        return false;
    job->gpu = wanted ? PIPE_GPU_REQUIRED : job->gpu;
    return pipe_expand_words(scope, avo_yaml_get(node, "sbatch"), cell, job->sbatch, err);
}

static pipe_draft *read_cell(pipe_scope *scope, const pipe_entry *stage, const pipe_binding *cell,
                             const char *name, avo_error *err)
{
    enum {
        JOB_BYTES = 1024
    };
    const avo_yaml *node = stage->node;
    g_autoptr(pipe_draft) draft = draft_new(stage, name);
    bool ok =
        pipe_scope_spend(scope, JOB_BYTES, node, err) &&
        pipe_expand_words(scope, avo_yaml_get(node, "inputs"), cell, draft->inputs, err) &&
        pipe_expand_words(scope, avo_yaml_get(node, "outputs"), cell, draft->outputs, err) &&
        pipe_expand_words(scope, avo_yaml_get(node, "untracked"), cell, draft->untracked, err) &&
        (avo_yaml_get(node, "download") ? read_download : read_command)(scope, node, cell, draft, err) &&
        read_resources(scope, node, cell, draft->job, err);
    return ok ? g_steal_pointer(&draft) : NULL;
}

/* Points the cell's output at OUT.parts/I-of-N. */
static void make_part(pipe_draft *draft, int index, int count)
{
    g_autofree char *whole = g_ptr_array_steal_index(draft->outputs, 0);
    g_autofree char *part = g_strdup_printf("%d/%d", index, count);
    g_ptr_array_add(draft->outputs, g_strdup_printf("%s.parts/%d-of-%d", whole, index, count));
    for (guint i = draft->command->len; i-- > 0;) {
        char *word = draft->command->pdata[i];
        const char *equals = *word == '-' ? strchr(word, '=') : NULL;
        if (strcmp(equals ? equals + 1 : word, whole) == 0) {
            word[strlen(word) - strlen(whole)] = '\0';
            draft->command->pdata[i] = g_strconcat(word, draft->outputs->pdata[0], NULL);
            g_free(word);
        }
    }
    pipe_strings_add(draft->command, (const char *[]){"--part", part, NULL});
}

bool pipe_draft_cell(pipe_scope *scope, const pipe_entry *stage, const pipe_binding *cell, const char *name,
                     GPtrArray *drafts, avo_error *err)
{
    int parts = 1;
    g_autoptr(pipe_draft) whole = read_cell(scope, stage, cell, name, err);
    if (!whole || !pipe_expand_number(scope, stage->node, "parts", cell, 1, &parts, err))
        return false;
    if (parts == 1) {
        g_ptr_array_add(drafts, g_steal_pointer(&whole));
        return true;
    }
    const char *program = whole->job->program;
    if (!program || !g_strv_contains(programs_with_parts, program) || whole->outputs->len != 1)
        return avo_yaml_fail(avo_yaml_get(stage->node, "parts"), err,
                             "only avocet ingest and avocet mask, with one output, can run in parts");
    g_autoptr(pipe_draft) merge = draft_new(stage, name);
    pipe_strings_add(merge->command, (const char *[]){"avocet", "shards", "merge", NULL});
    for (int i = 1; i <= parts; i++) {
        g_autofree char *part_name = g_strdup_printf("%s.part%d", name, i);
        pipe_draft *part = read_cell(scope, stage, cell, part_name, err);
        if (!part)
            return false;
        make_part(part, i, parts);
        g_ptr_array_add(drafts, part);
        g_ptr_array_add(merge->command, g_strdup(part->outputs->pdata[0]));
    }
    pipe_strings_add(merge->command, (const char *[]){"-o", whole->outputs->pdata[0], NULL});
    read_avocet_command(merge);
    pipe_strings_add(merge->job->sbatch, (const char *const *)whole->job->sbatch->pdata);
    g_ptr_array_add(drafts, g_steal_pointer(&merge));
    return true;
}
