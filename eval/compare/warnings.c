/* The reasons to read a verdict with care. */
#include <string.h>

#include "eval/compare/curves.h"
#include "eval/compare/verdict.h"

static void add_once(GPtrArray *words, const char *word, bool due)
{
    if (due && !g_ptr_array_find_with_equal_func(words, word, g_str_equal, NULL))
        g_ptr_array_add(words, (char *)word);
}

static int first_steps(const eval_record *record)
{
    return record->history->len ? g_array_index(record->history, train_epoch, 0).steps : 0;
}

static void add_conditions(GPtrArray *words, const eval_record *a, const eval_record *b)
{
    add_once(words, "steps per epoch", first_steps(a) != first_steps(b) && g_strcmp0(a->fold, b->fold) == 0);
    add_once(words, "training photos",
             g_strcmp0(a->fold, b->fold) == 0 && strcmp(a->trained_on, b->trained_on) != 0);
    add_once(words, "masker", eval_known_to_differ(a->masks, b->masks));
    add_once(words, "the stage scored", a->stage != b->stage);
    add_once(words, "device", strcmp(a->device, b->device) != 0);
    add_once(words, "arithmetic precision", strcmp(a->precision, b->precision) != 0);
}

GPtrArray *eval_differences(const eval_contest *contest)
{
    g_autoptr(GPtrArray) models = g_ptr_array_new();
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    for (int i = 0; i < contest->count; i++) {
        g_ptr_array_add(models, (eval_model *)contest->entrants[i].model);
        g_ptr_array_extend(records, contest->entrants[i].records, NULL, NULL);
    }
    GPtrArray *words = eval_differing_traits(models);
    for (guint a = 0; a < records->len; a++)
        for (guint b = 0; b < a; b++)
            add_conditions(words, records->pdata[a], records->pdata[b]);
    return words;
}

static char *warn_of_differences(const eval_contest *contest)
{
    g_autoptr(GPtrArray) differences = eval_differences(contest);
    g_autofree char *list = eval_join_words(differences);
    return differences->len ? g_strdup_printf("Apart from any regime, the runs differ in: %s.", list) : NULL;
}

static char *warn_of_limits(const eval_contest *contest)
{
    g_autoptr(GPtrArray) cases = g_ptr_array_new_with_free_func(g_free);
    for (const eval_entrant *e = contest->entrants; e < contest->entrants + contest->count; e++) {
        int cut_short = 0;
        for (guint r = 0; r < e->records->len; r++)
            cut_short += eval_still_improving(eval_entrant_record(e, r), eval_entrant_record(e, r)->stage);
        if (cut_short == (int)e->records->len)
            g_ptr_array_add(cases, g_strdup(e->model->name));
        else if (cut_short)
            g_ptr_array_add(
                cases, g_strdup_printf("%s (%d of %u runs)", e->model->name, cut_short, e->records->len));
    }
    g_autofree char *list = eval_join_words(cases);
    return cases->len ? g_strdup_printf("Runs were still improving at the epoch limit, so longer training "
                                        "could change the order: %s.",
                                        list)
                      : NULL;
}

static char *warn_of_leaks(const eval_contest *contest)
{
    if (contest->leak_count == 0)
        return NULL;
    return g_strdup_printf("The audit found that %d of the %d scored photos repeat a training photo. The "
                           "verdict leaves them out.",
                           contest->leak_count, contest->leak_count + contest->photo_count);
}

static char *warn_of_copies(const eval_contest *contest)
{
    int refused = eval_entrant_record(contest->entrants, 0)->refused;
    return refused ? g_strdup_printf("Exact copies of photos that the runs used were not scored: %d, listed "
                                     "in each evaluation's refused.csv.",
                                     refused)
                   : NULL;
}

static char *warn_of_split(const eval_contest *contest)
{
    const char *split = eval_entrant_record(contest->entrants, 0)->split;
    if (strcmp(split, "test") == 0 || strcmp(split, "fold") == 0)
        return NULL;
    return g_strdup_printf(
        "These scores are on the %s split, which shaped the weights, so they flatter every model.", split);
}

static char *warn_of_view(const eval_contest *contest)
{
    const char *view = contest->study->main.view;
    return strcmp(view, "photo") == 0
               ? NULL
               : g_strdup_printf("These scores are on the %s view, not on whole photos.", view);
}

static char *warn_of_absentees(const eval_contest *contest)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < contest->study->models->len; i++) {
        const eval_model *model = contest->study->models->pdata[i];
        g_autoptr(GPtrArray) records = eval_model_slice(model, contest->study->main);
        if (records->len == 0)
            g_ptr_array_add(names, model->name);
    }
    g_autofree char *list = eval_join_words(names);
    return names->len
               ? g_strdup_printf(
                     "The verdict leaves out what was scored only in folds or in another view: %s.", list)
               : NULL;
}

GPtrArray *eval_warnings(const eval_contest *contest)
{
    static char *(*const checks[])(const eval_contest *) = {
        warn_of_split, warn_of_view,   warn_of_differences, warn_of_limits,
        warn_of_leaks, warn_of_copies, warn_of_absentees};
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        char *sentence = checks[i](contest);
        if (sentence)
            g_ptr_array_add(sentences, sentence);
    }
    return sentences;
}
