/* Finds the photos of a set that repeat one another. */
#pragma once

#include "shards/set.h"

typedef struct {
    const avo_row *row;
    avo_split split;
    int group; /* the first photo among those that a chain of repeats joins it to */
} audit_photo;

typedef struct {
    int a, b;    /* photos, a < b; so only b can be held out while the other is trained on */
    float score; /* how much of their overlap they share; 1 for exact copies */
} audit_repeat;

typedef struct {
    int count;
    audit_photo *photos; /* train, then valid, then test */
    GArray *repeats;     /* of audit_repeat, sorted by b and then a */
} audit_result;

/* `scratch` is a partial output folder, where a long search keeps what it needs to resume. */
AVO_CHECKED audit_result *audit_find_repeats(const avo_set *set, const char *scratch, int threads,
                                             avo_error *err);
/* The same for `set` followed by the photos of `added`, an array of audit_photo with the same labels. Only
 * repeats that involve one of those are looked for. */
AVO_CHECKED audit_result *audit_find_twins(const avo_set *set, const GArray *added, const char *scratch,
                                           int threads, avo_error *err);
void audit_result_free(audit_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(audit_result, audit_result_free)
