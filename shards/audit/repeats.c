/* Exact copies come from hashes. For the rest, the index names candidates, their features must agree on one
 * geometry, and then their pixels must too. Only the first of several exact copies is examined. */
#include "shards/audit/repeats.h"

#include <malloc.h>
#include <stdio.h>

#include "common/base/files.h"
#include "common/cli/progress.h"
#include "common/parallel/parallel.h"
#include "shards/audit/index.h"
#include "shards/audit/overlay.h"
#include "shards/partition/clusters.h"

enum {
    MOST_PARTNERS = 16,  /* in a large group, a photo is paired with this many others, not with all */
    BLOCK_PHOTOS = 4096, /* whose features are saved together */
};

/* The fewer features agree, the more the pixels must: some pair of birds on wires will always line up. */
static float least_score(int agreeing_features)
{
    return 0.27F + 2 / (float)agreeing_features;
}

typedef struct {
    audit_result *result;
    const char *scratch;
    int threads;
    int first_new; /* earlier photos are not compared with each other */
    int block;     /* the first photo of those being described */
    int *original; /* each photo's first exact copy */
    avo_clusters *groups;
    audit_features *features;
    GArray *pairs; /* being checked */
    float *scores; /* 0 for a pair that is no repeat */
    avo_progress *progress;
} search;

static audit_result *list_photos(const avo_set *set, const GArray *added)
{
    GArray *photos = g_array_new(FALSE, FALSE, sizeof(audit_photo));
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        for (int i = 0; i < set->splits[split].count; i++)
            g_array_append_vals(photos, &(audit_photo){&set->splits[split].rows[i], split, 0}, 1);
    if (added)
        g_array_append_vals(photos, added->data, added->len);
    audit_result *result = g_new(audit_result, 1);
    result->count = (int)photos->len;
    result->photos = (audit_photo *)g_array_free(photos, FALSE);
    result->repeats = g_array_new(FALSE, FALSE, sizeof(audit_repeat));
    return result;
}

void audit_result_free(audit_result *result)
{
    g_free(result->photos);
    g_array_unref(result->repeats);
    g_free(result);
}

static void join_exact_copies(search *s)
{
    g_autofree uint64_t *hashes = g_new(uint64_t, s->result->count);
    for (int i = 0; i < s->result->count; i++)
        hashes[i] = s->result->photos[i].row->hash;
    avo_clusters_join_equal(s->groups, hashes);
    for (int i = 0; i < s->result->count; i++)
        s->original[i] = avo_clusters_first(s->groups, i);
}

static bool find_features(void *context, int64_t index, int worker G_GNUC_UNUSED, avo_error *err)
{
    search *s = context;
    index += s->block;
    avo_progress_add(s->progress, 1);
    if (s->original[index] != index)
        return true;
    g_autoptr(audit_plane) photo = audit_plane_of(s->result->photos[index].row, err);
    if (photo)
        audit_features_find(photo, &s->features[index]);
    return photo != NULL;
}

static bool load_block(const char *path, audit_features *features)
{
    FILE *file = fopen(path, "rbe");
    bool whole = file && fread(features, sizeof *features, BLOCK_PHOTOS, file) == BLOCK_PHOTOS;
    if (file)
        fclose(file);
    return whole;
}

/* This takes most of the time, so each full block is saved for a run that resumes. */
static bool describe_photos(search *s, avo_error *err)
{
    g_autoptr(avo_progress) progress = s->progress =
        avo_progress_start("describing", s->result->count, "photos");
    for (s->block = 0; s->block < s->result->count; s->block += BLOCK_PHOTOS) {
        int count = MIN(s->result->count - s->block, BLOCK_PHOTOS);
        audit_features *features = s->features + s->block;
        g_autofree char *path = g_strdup_printf("%s/features-%d" AVO_UNFINISHED_SUFFIX, s->scratch, s->block);
        if (count == BLOCK_PHOTOS && load_block(path, features))
            avo_progress_add(progress, count);
        else if (!avo_parallel(count, s->threads, find_features, s, err) ||
                 (count == BLOCK_PHOTOS && !avo_file_write(path, features, count * sizeof *features, err)))
            return false;
    }
    return true;
}

static bool score_pair(void *context, int64_t index, int worker G_GNUC_UNUSED, avo_error *err)
{
    search *s = context;
    avo_progress_add(s->progress, 1);
    audit_pair pair = g_array_index(s->pairs, audit_pair, index);
    int a = s->original[pair.a], b = s->original[pair.b];
    audit_map map;
    s->scores[index] = a == b;
    int agreeing = a == b || pair.b < s->first_new ? 0 : audit_align(&s->features[a], &s->features[b], &map);
    if (agreeing == 0)
        return true;
    g_autoptr(audit_plane) first = audit_plane_of(s->result->photos[a].row, err);
    g_autoptr(audit_plane) second = first ? audit_plane_of(s->result->photos[b].row, err) : NULL;
    if (!second)
        return false;
    float score = audit_overlay(first, second, &map);
    s->scores[index] = score >= least_score(agreeing) ? score : 0;
    return true;
}

/* Takes the pairs, and records those that are repeats. */
static bool check_pairs(search *s, const char *label, GArray *pairs, avo_error *err)
{
    g_autoptr(GArray) taken = s->pairs = pairs;
    g_autofree float *scores = s->scores = g_new(float, taken->len);
    g_autoptr(avo_progress) progress = s->progress = avo_progress_start(label, taken->len, "pairs");
    if (!avo_parallel(taken->len, s->threads, score_pair, s, err))
        return false;
    for (guint i = 0; i < taken->len; i++) {
        audit_pair pair = g_array_index(taken, audit_pair, i);
        if (scores[i] > 0) {
            g_array_append_vals(s->result->repeats, &(audit_repeat){pair.a, pair.b, scores[i]}, 1);
            avo_clusters_join(s->groups, pair.a, pair.b);
        }
    }
    return true;
}

static GArray *indexed_pairs(const search *s)
{
    g_autofree int *labels = g_new(int, s->result->count);
    for (int i = 0; i < s->result->count; i++)
        labels[i] = s->result->photos[i].row->label;
    return audit_index_candidates(s->features, labels, s->result->count, s->threads);
}

/* The index links each photo to its nearest repeats only. This pairs it with its exact copy and with the
 * first photos of its group, which are the training ones. */
static GArray *pairs_within_groups(search *s)
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(audit_pair));
    g_autofree int *next = g_new0(int, s->result->count), *last = g_new(int, s->result->count);
    for (int b = 0; b < s->result->count; b++) {
        int first = avo_clusters_first(s->groups, b), a = first;
        if (first != b)
            next[last[first]] = b;
        last[first] = b;
        for (int partners = 0; a != b && partners < MOST_PARTNERS; partners++, a = next[a])
            g_array_append_vals(pairs, &(audit_pair){a, b}, 1);
        if (s->original[b] != b)
            g_array_append_vals(pairs, &(audit_pair){s->original[b], b}, 1);
    }
    return pairs;
}

static int by_photos(const void *left, const void *right)
{
    const audit_repeat *a = left, *b = right;
    return a->b != b->b ? a->b - b->b : a->a - b->a;
}

static void finish(search *s)
{
    GArray *repeats = s->result->repeats;
    g_array_sort(repeats, by_photos);
    audit_repeat *all = (audit_repeat *)repeats->data;
    guint kept = 0;
    for (guint i = 0; i < repeats->len; i++)
        if (kept == 0 || by_photos(&all[i], &all[kept - 1]) != 0)
            all[kept++] = all[i];
    g_array_set_size(repeats, kept);
    for (int i = 0; i < s->result->count; i++)
        s->result->photos[i].group = avo_clusters_first(s->groups, i);
}

audit_result *audit_find_twins(const avo_set *set, const GArray *added, const char *scratch, int threads,
                               avo_error *err)
{
    g_autoptr(audit_result) result = list_photos(set, added);
    g_autofree int *original = g_new(int, result->count);
    g_autoptr(avo_clusters) groups = avo_clusters_new(result->count);
    g_autofree audit_features *features = g_new0(audit_features, result->count);
    search s = {.result = result,
                .scratch = scratch,
                .threads = threads,
                .first_new = added ? result->count - (int)added->len : 0,
                .original = original,
                .groups = groups,
                .features = features};
    /* Each photo frees megabytes, which would go back to the system, under one lock for all threads. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    join_exact_copies(&s);
    if (!describe_photos(&s, err) || !check_pairs(&s, "comparing", indexed_pairs(&s), err) ||
        !check_pairs(&s, "completing groups", pairs_within_groups(&s), err))
        return NULL;
    finish(&s);
    return g_steal_pointer(&result);
}

audit_result *audit_find_repeats(const avo_set *set, const char *scratch, int threads, avo_error *err)
{
    return audit_find_twins(set, NULL, scratch, threads, err);
}
