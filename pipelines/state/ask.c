/* Puts --result-version and --needs to programs, in parallel, through a cache of their answers. */
#include "pipelines/state/ask.h"

#include <string.h>

#include "common/net/hub.h"
#include "common/parallel/parallel.h"
#include "pipelines/capture.h"
#include "pipelines/manifest/words.h"

typedef struct {
    avo_digest key;
    GPtrArray *argv;
    char *answer;
    char *complaint; /* if there is no answer */
} question;

typedef struct {
    json_t *cache;         /* key -> [answer, the stamps of the files that it names] */
    GHashTable *questions; /* by key */
    GPtrArray *open;       /* those that the cache cannot answer */
    GHashTable *stamps;    /* by path */
    GHashTable *paths;     /* by source */
    char *here;
    const GPtrArray *typed;
} asker;

static void question_free(void *data)
{
    question *q = data;
    g_ptr_array_unref(q->argv);
    g_free(q->answer);
    g_free(q->complaint);
    g_free(q);
}

static const char *stamp_of(asker *a, const char *path)
{
    char *stamp = g_hash_table_lookup(a->stamps, path);
    struct stat status;
    if (!stamp) {
        stamp = g_strdup(stat(path, &status) == 0 ? pipe_stamp(&status).hex : PIPE_MISSING);
        g_hash_table_insert(a->stamps, g_strdup(path), stamp);
    }
    return stamp;
}

static avo_digest stamp_of_answer(asker *a, const char *answer)
{
    g_autoptr(avo_hasher) hasher = avo_hasher_new();
    g_auto(GStrv) sources = g_strsplit(answer, "\n", -1);
    for (char **source = sources; *source; source++)
        avo_hasher_add_text(hasher, stamp_of(a, *source));
    return avo_hasher_digest(hasher);
}

/* Puts `flag` to the job's program, after the first `words` of its arguments. */
static const question *pose(asker *a, const GPtrArray *job_argv, guint words, const char *flag)
{
    g_autoptr(GPtrArray) argv = pipe_strings_new();
    for (guint i = 1; i < MIN(job_argv->len, words + 2); i++)
        g_ptr_array_add(argv, g_strdup(job_argv->pdata[i]));
    guint end = 0;
    while (end < argv->len && strcmp(argv->pdata[end], "--") != 0)
        end++;
    g_ptr_array_insert(argv, (int)end, g_strdup(flag));
    g_autoptr(avo_hasher) hasher = avo_hasher_new();
    avo_hasher_add_text(hasher, a->here);
    avo_hasher_add_text(hasher, stamp_of(a, argv->pdata[0]));
    for (guint i = 0; i < argv->len; i++)
        avo_hasher_add_text(hasher, argv->pdata[i]);
    avo_digest key = avo_hasher_digest(hasher);
    question *q = g_hash_table_lookup(a->questions, key.hex);
    if (q)
        return q;
    q = g_new(question, 1);
    *q = (question){.key = key, .argv = g_steal_pointer(&argv)};
    g_hash_table_insert(a->questions, q->key.hex, q);
    const char *answer, *stamp;
    if (json_unpack(json_object_get(a->cache, key.hex), "[ss]", &answer, &stamp) == 0 &&
        strcmp(stamp, stamp_of_answer(a, answer).hex) == 0)
        q->answer = g_strdup(answer);
    else
        g_ptr_array_add(a->open, q);
    return q;
}

static bool answer_question(void *open, int64_t index, G_GNUC_UNUSED int worker, avo_error *err)
{
    question *q = ((GPtrArray *)open)->pdata[index];
    q->answer = pipe_capture((const char *const *)q->argv->pdata, err);
    q->complaint = q->answer ? NULL : g_strdup(err->message);
    return true;
}

/* Losing the cache costs only time. It is not written before a first run has made its folder. */
static void save_answers(asker *a, const char *path)
{
    enum {
        SPARE_ANSWERS = 2000
    };
    if (json_object_size(a->cache) > g_hash_table_size(a->questions) + SPARE_ANSWERS)
        json_object_clear(a->cache);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, a->questions);
    for (question *q; g_hash_table_iter_next(&iterator, NULL, (void **)&q);)
        if (q->answer)
            json_object_set_new(a->cache, q->key.hex,
                                json_pack("[ss]", q->answer, stamp_of_answer(a, q->answer).hex));
    g_autofree char *text = json_dumps(a->cache, JSON_COMPACT);
    g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0666, NULL);
}

/* True if `text` names a file that the job reads and that another job has yet to write, or to write again. */
static bool names_pending_input(const pipe_job *job, const char *text)
{
    bool pending = false;
    for (guint i = 0; i < job->after->len; i++)
        pending |= !pipe_job_succeeded(job->after->pdata[i]);
    for (guint i = 0; pending && i < job->inputs->len; i++) {
        const pipe_file *input = job->inputs->pdata[i];
        if (input->produced && strstr(text, input->path))
            return true;
    }
    return false;
}

static bool add_need(asker *a, pipe_job *job, const char *source, bool fetch, avo_error *err)
{
    bool on_hub = g_str_has_prefix(source, AVO_HUB_SCHEME);
    char *path = g_hash_table_lookup(a->paths, source);
    if (!path) {
        bool required = on_hub ? fetch : !names_pending_input(job, source);
        path = required ? avo_hub_fetch(source, err) : avo_hub_find(source);
        if (required && !path)
            return false;
        g_hash_table_insert(a->paths, g_strdup(source), path);
    }
    g_autofree char *name = on_hub ? g_strdup(source) : g_path_get_basename(source);
    pipe_files_add(job->needs, name, path, false);
    return true;
}

/* True if the complaint holds one of the values as a word of its own. */
static bool mentions_any(const char *complaint, const GPtrArray *values)
{
    for (guint i = 0; values && i < values->len; i++) {
        g_autofree char *value = g_regex_escape_string(values->pdata[i], -1);
        g_autofree char *pattern = g_strconcat("[ '=]", value, "([ ';:]|$)", NULL);
        if (*value && g_regex_match_simple(pattern, complaint, G_REGEX_RAW, 0))
            return true;
    }
    return false;
}

static bool take_answers(asker *a, pipe_job *job, const question *version, const question *needs, bool fetch,
                         avo_error *err)
{
    job->ask_later = names_pending_input(job, needs->answer ? needs->answer : needs->complaint);
    if (!needs->answer && !job->ask_later)
        return (mentions_any(needs->complaint, a->typed) ? avo_fail_call : avo_fail)(err, "%s",
                                                                                     needs->complaint);
    if (!version->answer)
        return avo_fail(err, "%s", version->complaint);
    job->result_version = (int)g_ascii_strtoll(version->answer, NULL, 10);
    g_ptr_array_set_size(job->needs, 0);
    g_auto(GStrv) sources = g_strsplit(needs->answer ? needs->answer : "", "\n", -1);
    for (char **line = sources; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", 2); /* a source, and what to do if it cannot be had */
        if (fields[0] && !add_need(a, job, fields[0], fetch, err))
            return fields[1] && avo_fail(err, "%s\n%s", err->message, fields[1]);
    }
    return true;
}

static bool ask_all(asker *a, pipe_workspace *workspace, const GPtrArray *jobs, bool fetch, avo_error *err)
{
    g_autofree char *path = pipe_state_path(workspace, "answers.json");
    g_autoptr(json_t) saved = json_load_file(path, 0, NULL);
    g_autoptr(json_t) cache = a->cache = json_is_object(saved) ? json_incref(saved) : json_object();
    g_autofree const question **asked = g_new0(const question *, 2 * (size_t)jobs->len);
    for (guint i = 0; i < jobs->len; i++) {
        const pipe_job *job = jobs->pdata[i];
        if (!job->program)
            continue;
        g_autoptr(GPtrArray) argv = pipe_job_argv(job, err);
        if (!argv)
            return false;
        asked[2 * i] = pose(a, argv, 0, "--result-version");
        asked[2 * i + 1] = pose(a, argv, argv->len, "--needs");
    }
    if (!avo_parallel(a->open->len, workspace->cores, answer_question, a->open, err))
        return false;
    if (a->open->len > 0)
        save_answers(a, path);
    for (guint i = 0; i < jobs->len; i++) {
        pipe_job *job = jobs->pdata[i];
        if (job->program && !take_answers(a, job, asked[2 * i], asked[2 * i + 1], fetch, err))
            return avo_fail_within(err, "%s: %s", job->place, job->name);
    }
    return true;
}

bool pipe_ask(pipe_workspace *workspace, const GPtrArray *jobs, const GPtrArray *typed, bool fetch,
              avo_error *err)
{
    g_autoptr(GHashTable) questions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, question_free);
    g_autoptr(GHashTable) stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autofree char *here = g_get_current_dir();
    asker a = {
        .questions = questions, .open = open, .stamps = stamps, .paths = paths, .here = here, .typed = typed};
    return ask_all(&a, workspace, jobs, fetch, err);
}
