/* Replaces $name in words. A name stands for a list of values, and its word is repeated for each. */
#pragma once

#include "pipelines/manifest/manifest.h"
#include "pipelines/manifest/words.h"

/* Stands for the work folder in expanded words, so that what a job is does not depend on where it is. */
#define PIPE_WORK_MARK "\001"

enum {
    PIPE_MOST_JOBS = 100000
};

/* A variable that is held at one of its values, as in a cell of a matrix. */
typedef struct pipe_binding {
    const char *name, *value;
    const struct pipe_binding *outer;
} pipe_binding;

typedef struct pipe_scope pipe_scope;
struct pipe_scope {
    const pipe_manifest *manifest;
    const char *work; /* NULL until it is known; $work then gives PIPE_WORK_MARK */
    bool lenient;     /* a variable without a value stands for itself */
    /* Appends the outputs of the stage's cells that agree with the bindings. */
    bool (*gather)(pipe_scope *scope, const pipe_entry *stage, const pipe_binding *bound, GPtrArray *values,
                   avo_error *err);
    int depth;
    size_t spent; /* bytes made so far */
};

/* In each of these, `at` is the node to blame, and the results are appended as strings to g_free. */
AVO_CHECKED bool pipe_expand_word(pipe_scope *scope, const char *word, const avo_yaml *at,
                                  const pipe_binding *bound, GPtrArray *words, avo_error *err);
AVO_CHECKED bool pipe_expand_entry(pipe_scope *scope, const pipe_entry *entry, const avo_yaml *at,
                                   const pipe_binding *bound, GPtrArray *values, avo_error *err);
/* Splits a node into words and expands them. `node` may be NULL. */
AVO_CHECKED bool pipe_expand_words(pipe_scope *scope, const avo_yaml *node, const pipe_binding *bound,
                                   GPtrArray *words, avo_error *err);
/* The one value of a map's key; NULL if it is absent or empty. */
AVO_CHECKED bool pipe_expand_text(pipe_scope *scope, const avo_yaml *map, const char *key,
                                  const pipe_binding *bound, char **text, avo_error *err);
/* The same for a whole number from `least` to PIPE_MOST_JOBS. *number stays as it is if there is none. */
AVO_CHECKED bool pipe_expand_number(pipe_scope *scope, const avo_yaml *map, const char *key,
                                    const pipe_binding *bound, int least, int *number, avo_error *err);

/* After `err` has been filled about a value: makes it a wrong call if the command line gave that value. */
bool pipe_scope_reject(const pipe_scope *scope, const char *value, avo_error *err);
/* Reads expanded text as true or false. */
AVO_CHECKED bool pipe_scope_boolean(const pipe_scope *scope, const avo_yaml *at, const char *what,
                                    const char *text, bool *value, avo_error *err);
/* Counts memory that expansion makes, and fails once a manifest has made too much. */
AVO_CHECKED bool pipe_scope_spend(pipe_scope *scope, size_t bytes, const avo_yaml *at, avo_error *err);
const char *pipe_binding_value(const pipe_binding *bound, const char *name);
