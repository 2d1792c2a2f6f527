/* Command lines. A program describes itself in one table, from which parsing and --help both follow. */
#pragma once

#include "common/base/error.h"

typedef enum {
    AVO_FLAG,    /* bool */
    AVO_INTEGER, /* int, within min..max */
    AVO_REAL,    /* double, within min..max */
    AVO_TEXT,    /* const char * */
    AVO_CHOICE,  /* int: an index into `choices` */
    AVO_LIST, /* GPtrArray * (so `value` is &array), made by the caller: gains each use as a const char * */
} avo_option_type;

typedef struct {
    const char *name; /* without the dashes; NULL ends a table */
    char letter;
    avo_option_type type;
    void *value;             /* holds the default until the option is given */
    const char *placeholder; /* "N", "SET"; a choice lists its choices instead */
    const char *help;
    double min, max;
    const char *const *choices; /* NULL-terminated */
    bool required;
} avo_option;

typedef struct {
    const char *name;        /* "ingest", "shards info" */
    const char *usage;       /* "SOURCE -o SET [OPTION...]" */
    const char *description; /* a paragraph, wrapped by hand */
    const char *example;
    int min_arguments, max_arguments; /* -1: no limit */
    int result_version;               /* raised whenever the same inputs give other outputs */
    bool lists_needs;                 /* it answers --needs itself: see avo_arguments */
    const avo_option *options[4];     /* the program's own table, then shared ones */
} avo_command;

typedef struct {
    int count;
    char **values; /* points into argv */
    /* --needs: check the call, print each file besides the arguments that it would read, and do no work. */
    bool needs;
} avo_arguments;

/* Parses argv[1..], and handles --help, --version, --result-version and --quiet. Returns true if the
 * program should go on; otherwise it has printed what is due, and *status is the exit status. */
AVO_CHECKED bool avo_command_parse(const avo_command *command, int argc, char **argv,
                                   avo_arguments *arguments, int *status);
/* Ends a program: prints the error unless `ok`, checks that standard output was written, and returns the
 * exit status. */
int avo_command_finish(const avo_command *command, bool ok, const avo_error *err);

/* A whole program: those two, with `body` between them. `context` holds the options' values. */
typedef bool (*avo_command_body)(void *context, const avo_arguments *arguments, avo_error *err);
int avo_command_run(const avo_command *command, int argc, char **argv, avo_command_body body, void *context);

/* --threads N. Sets *threads to the default: $AVOCET_THREADS, or else the cores that this process may use,
 * within any CPU quota of its container. */
avo_option avo_option_threads(int *threads);
/* -o PLACEHOLDER, required. */
avo_option avo_option_output(const char **path, const char *placeholder, const char *help);
avo_option avo_option_json(bool *json);
