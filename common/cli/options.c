#include "common/cli/options.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/cli/progress.h"

typedef struct {
    const avo_command *command;
    GArray *options; /* avo_option: the command's, then those that every program has */
    GHashTable *given;
    bool quiet, help, version, result_version, needs;
} parser;

static void collect_options(parser *p)
{
    const avo_option standard[] = {
        {.name = "quiet", .letter = 'q', .value = &p->quiet, .help = "print no progress or notes"},
        {.name = "help", .letter = 'h', .value = &p->help, .help = "print this help"},
        {.name = "version", .value = &p->version, .help = "print avocet's version"},
        {.name = "needs",
         .value = &p->needs,
         .help = "only check the call, and list the weights and recipes it needs"},
        {.name = "result-version",
         .value = &p->result_version,
         .help = "print the number that rises whenever this program's results change"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(p->command->options); i++)
        for (const avo_option *option = p->command->options[i]; option && option->name; option++)
            g_array_append_vals(p->options, option, 1);
    g_array_append_vals(p->options, standard, G_N_ELEMENTS(standard));
}

static const avo_option *option_at(const parser *p, size_t index)
{
    return &g_array_index(p->options, avo_option, index);
}

static void print_help(const parser *p)
{
    enum {
        HELP_COLUMN = 26
    };
    printf("Usage: avocet %s %s\n\n%s\n\nOptions:\n", p->command->name, p->command->usage,
           p->command->description);
    for (size_t i = 0; i < p->options->len; i++) {
        const avo_option *option = option_at(p, i);
        g_autofree char *value =
            option->choices ? g_strjoinv("|", (char **)option->choices) : g_strdup(option->placeholder);
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s%s%s", option->name, value ? " " : "", value ? value : "");
        if (width + 2 > HELP_COLUMN)
            width = printf("\n") - 1;
        printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
    printf("\nExample:\n  %s\n", p->command->example);
}

/* `word` is "--name", "--name=value", "-x" or "-xvalue". Sets *value to the attached value, if any. */
static const avo_option *find_option(const parser *p, const char *word, const char **value, avo_error *err)
{
    bool is_long = word[1] == '-';
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(p->options->len, g_free, TRUE);
    for (size_t i = 0; i < p->options->len; i++) {
        const avo_option *option = option_at(p, i);
        bool by_letter = option->letter == word[1] && (!word[2] || option->type != AVO_FLAG) &&
                         strcmp(typed + 1, option->name) != 0;
        if (is_long ? strcmp(typed + 2, option->name) == 0 : by_letter) {
            const char *rest = word + (is_long ? strlen(typed) : 2);
            *value = *rest ? rest + (*rest == '=') : NULL;
            return option;
        }
        g_ptr_array_add(names, g_strconcat("--", option->name, NULL));
    }
    g_autofree char *hint = avo_spelling_hint(typed, (const char *const *)names->pdata);
    avo_fail_call(err, "unknown option '%s'; %s", typed, hint);
    return NULL;
}

static bool set_number(const avo_option *option, const char *text, avo_error *err)
{
    bool whole = option->type == AVO_INTEGER;
    int64_t integer = 0;
    double real = 0;
    bool parsed = whole ? avo_parse_integer(text, &integer) : avo_parse_real(text, &real);
    double number = whole ? (double)integer : real;
    if (!parsed || number < option->min || number > option->max)
        return avo_fail_call(err, "--%s takes a %snumber from %.10g to %.10g, not '%s'", option->name,
                             whole ? "whole " : "", option->min, option->max, text);
    if (whole)
        *(int *)option->value = (int)integer;
    else
        *(double *)option->value = real;
    return true;
}

static bool set_choice(const avo_option *option, const char *text, avo_error *err)
{
    for (int i = 0; option->choices[i]; i++)
        if (g_ascii_strcasecmp(text, option->choices[i]) == 0) {
            *(int *)option->value = i;
            return true;
        }
    g_autofree char *hint = avo_spelling_hint(text, option->choices);
    return avo_fail_call(err, "--%s cannot be '%s'; %s", option->name, text, hint);
}

static bool set_option(const avo_option *option, const char *text, avo_error *err)
{
    if (option->type == AVO_FLAG) {
        *(bool *)option->value = true;
        return !text || avo_fail_call(err, "--%s takes no value", option->name);
    }
    if (!text || (option->required && !*text))
        return avo_fail_call(err, "--%s needs a value", option->name);
    if (option->type == AVO_CHOICE)
        return set_choice(option, text, err);
    if (option->type == AVO_TEXT)
        *(const char **)option->value = text;
    else if (option->type == AVO_LIST)
        g_ptr_array_add(*(GPtrArray **)option->value, (char *)text);
    else
        return set_number(option, text, err);
    return true;
}

/* Leaves the words that are not options at the front of `arguments`. */
static bool read_words(parser *p, int argc, char **argv, avo_arguments *arguments, avo_error *err)
{
    *arguments = (avo_arguments){.values = argv + 1};
    bool options_ended = false;
    for (int i = 1; i < argc; i++) {
        if (options_ended || argv[i][0] != '-' || !argv[i][1]) {
            arguments->values[arguments->count++] = argv[i];
        } else if (strcmp(argv[i], "--") == 0) {
            options_ended = true;
        } else {
            const char *value;
            const avo_option *option = find_option(p, argv[i], &value, err);
            if (!option)
                return false;
            if (!value && option->type != AVO_FLAG && i + 1 < argc)
                value = argv[++i];
            if (!set_option(option, value, err))
                return false;
            g_hash_table_add(p->given, (void *)option);
        }
    }
    return true;
}

static bool check_complete(const parser *p, const avo_arguments *arguments, avo_error *err)
{
    const avo_command *command = p->command;
    if (arguments->count < command->min_arguments)
        return avo_fail_call(err, "an argument is missing");
    if (command->max_arguments >= 0 && arguments->count > command->max_arguments)
        return avo_fail_call(err, "unexpected argument '%s'", arguments->values[command->max_arguments]);
    for (size_t i = 0; i < p->options->len; i++)
        if (option_at(p, i)->required && !g_hash_table_contains(p->given, option_at(p, i)))
            return avo_fail_call(err, "--%s is required", option_at(p, i)->name);
    return true;
}

bool avo_command_parse(const avo_command *command, int argc, char **argv, avo_arguments *arguments,
                       int *status)
{
    signal(SIGXFSZ, SIG_IGN); /* a file-size limit then fails a write, as a full disk does */
    g_autoptr(GArray) options = g_array_new(FALSE, FALSE, sizeof(avo_option));
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);
    parser p = {.command = command, .options = options, .given = given};
    collect_options(&p);
    avo_error err;
    bool ok = read_words(&p, argc, argv, arguments, &err);
    if (ok && p.help) {
        print_help(&p);
    } else if (ok && p.version) {
        puts("avocet " AVOCET_VERSION);
    } else if (ok && p.result_version) {
        printf("%d\n", command->result_version);
    } else {
        ok = ok && check_complete(&p, arguments, &err);
        arguments->needs = p.needs;
        avo_set_quiet(p.quiet);
        if (ok && (!p.needs || command->lists_needs))
            return true;
    }
    *status = avo_command_finish(command, ok, &err);
    return false;
}

int avo_command_finish(const avo_command *command, bool ok, const avo_error *err)
{
    avo_error late;
    if ((fflush(stdout) != 0 || ferror(stdout)) && ok) {
        ok = avo_fail_errno(&late, "cannot write to standard output");
        err = &late;
    }
    if (ok)
        return 0;
    fprintf(stderr, "avocet %s: %s\n", command->name, err->message);
    if (err->wrong_call)
        fprintf(stderr, "Usage: avocet %s %s (see --help)\n", command->name, command->usage);
    return err->wrong_call ? 2 : 1;
}

int avo_command_run(const avo_command *command, int argc, char **argv, avo_command_body body, void *context)
{
    avo_arguments arguments;
    int status;
    if (!avo_command_parse(command, argc, argv, &arguments, &status))
        return status;
    avo_error err = {0};
    return avo_command_finish(command, body(context, &arguments, &err), &err);
}

enum {
    MOST_THREADS = 1024
};

/* A container may see every core of its host and get the time of a few. Threads that wait for each other
 * would then spend it on waiting. */
static int quota_of_cores(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/sys/fs/cgroup/cpu.max", &text, NULL, NULL))
        return MOST_THREADS;
    char *rest;
    double quota = g_ascii_strtod(text, &rest), period = g_ascii_strtod(rest, NULL);
    return quota > 0 && period > 0 ? (int)CLAMP(quota / period + 0.5, 1, MOST_THREADS) : MOST_THREADS;
}

static int default_threads(void)
{
    const char *chosen = g_getenv("AVOCET_THREADS");
    int64_t count;
    if (chosen && avo_parse_integer(chosen, &count))
        return (int)CLAMP(count, 1, MOST_THREADS);
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : MOST_THREADS;
    int quota = quota_of_cores();
    return MIN(cores, quota);
}

avo_option avo_option_threads(int *threads)
{
    *threads = default_threads();
    return (avo_option){.name = "threads",
                        .type = AVO_INTEGER,
                        .value = threads,
                        .placeholder = "N",
                        .help = "threads to use (default: $AVOCET_THREADS, or every core)",
                        .min = 1,
                        .max = MOST_THREADS};
}

avo_option avo_option_output(const char **path, const char *placeholder, const char *help)
{
    return (avo_option){.name = "output",
                        .letter = 'o',
                        .type = AVO_TEXT,
                        .value = path,
                        .placeholder = placeholder,
                        .help = help,
                        .required = true};
}

avo_option avo_option_json(bool *json)
{
    return (avo_option){.name = "json", .value = json, .help = "print the result as JSON"};
}
