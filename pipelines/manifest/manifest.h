/* A manifest as written: its variables, stages and targets, checked for form and not yet expanded. */
#pragma once

#include "common/yaml/yaml.h"

typedef enum {
    PIPE_VARIABLE,
    PIPE_STAGE,
    PIPE_TARGET
} pipe_entry_kind;

typedef struct {
    pipe_entry_kind kind;
    const char *name;
    const avo_yaml *node; /* NULL for a built-in variable */
    char *given;          /* a value from the command line, or a built-in one: taken literally */
    bool is_axis;         /* of some stage's matrix */
} pipe_entry;

typedef struct {
    char *path;
    GPtrArray *entries; /* pipe_entry, in the order written */
    GHashTable *by_name;
    GPtrArray *trees;
    GPtrArray *typed; /* the values that the command line gave, whole and item by item */
} pipe_manifest;

/* `name` is a path, or the name of a shipped manifest. Returns the path, the caller's to g_free. */
AVO_CHECKED char *pipe_manifest_find(const char *name, avo_error *err);
AVO_CHECKED pipe_manifest *pipe_manifest_load(const char *name, avo_error *err);
/* Takes a tree in place of a file. */
AVO_CHECKED pipe_manifest *pipe_manifest_from(avo_yaml *tree, avo_error *err);
void pipe_manifest_free(pipe_manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pipe_manifest, pipe_manifest_free)

/* Applies NAME=VALUE from the command line. */
AVO_CHECKED bool pipe_manifest_assign(pipe_manifest *manifest, const char *assignment, avo_error *err);

pipe_entry *pipe_manifest_entry(const pipe_manifest *manifest, const char *name);
/* A spelling hint among the entries whose kind is in `kinds`, a mask of 1 << kind. */
char *pipe_manifest_hint(const pipe_manifest *manifest, const char *word, unsigned kinds);

/* The length of the name at the start of `text`; 0 if there is none. */
size_t pipe_name_length(const char *text);
/* A value that may be written alone or as a list: its count, and each item. `node` may be NULL. */
size_t pipe_item_count(const avo_yaml *node);
const avo_yaml *pipe_item(const avo_yaml *node, size_t index);
