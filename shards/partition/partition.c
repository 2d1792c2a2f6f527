/* Bundles the rows that must stay together, and gives each bundle to the part that its class owes most. */
#include "shards/partition/partition.h"

#include <stdlib.h>

#include "shards/partition/clusters.h"

#define ORDER_BY(a, b) \
    if ((a) != (b))    \
    return (a) < (b) ? -1 : 1

/* Rows that stay together. Only those of its first generation describe it, so later ones cannot move it. */
typedef struct {
    int generation, size, stratum, part;
    uint64_t lot;
} bundle;

typedef struct {
    const avo_row *row;
    bundle *bundle;
    int index;
} member;

/* A class, or the whole set. */
typedef struct {
    int rows;    /* up to the end of the generation being dealt */
    int waiting; /* bundles of that generation */
    int *dealt;  /* rows in each part */
} stratum;

static int stratum_of(const avo_row *row)
{
    return row->label - AVO_UNLABELLED;
}

static int by_capture(const void *left, const void *right)
{
    const avo_row *a = ((const member *)left)->row, *b = ((const member *)right)->row;
    ORDER_BY(a->label, b->label);
    ORDER_BY(a->captured, b->captured);
    return 0;
}

static void join_bursts(avo_clusters *clusters, member *members, int count)
{
    qsort(members, count, sizeof *members, by_capture);
    for (int i = 1; i < count; i++) {
        const avo_row *earlier = members[i - 1].row, *later = members[i].row;
        if (earlier->captured > 0 && earlier->label == later->label &&
            later->captured - earlier->captured <= AVO_BURST_SECONDS)
            avo_clusters_join(clusters, members[i - 1].index, members[i].index);
    }
}

static void join_copies(avo_clusters *clusters, const avo_row *const *rows, int count,
                        const avo_findings *findings)
{
    g_autofree uint64_t *groups = g_new(uint64_t, count), *files = g_new(uint64_t, count);
    g_autofree uint64_t *pixels = g_new(uint64_t, count), *found = g_new(uint64_t, count);
    for (int i = 0; i < count; i++) {
        groups[i] = rows[i]->group;
        pixels[i] = rows[i]->hash;
        files[i] = rows[i]->file_hash;
        found[i] = findings ? avo_findings_group(findings, rows[i]->source_key) : 0;
    }
    avo_clusters_join_equal(clusters, groups);
    avo_clusters_join_equal(clusters, pixels);
    avo_clusters_join_equal(clusters, files);
    avo_clusters_join_equal(clusters, found);
}

static void add_to_bundle(bundle *to, const avo_row *row, avo_key key)
{
    uint64_t lot = avo_random(key, row->file_hash ? row->file_hash : row->hash);
    if (to->size == 0 || row->generation < to->generation)
        *to = (bundle){row->generation, 0, stratum_of(row), -1, lot};
    if (row->generation > to->generation)
        return;
    to->size++;
    if (lot < to->lot || (lot == to->lot && stratum_of(row) < to->stratum)) {
        to->lot = lot;
        to->stratum = stratum_of(row);
    }
}

/* In each generation: rows whose part is settled, then large bundles, which small ones can even out. */
static int by_turn(const void *left, const void *right)
{
    const member *a = left, *b = right;
    ORDER_BY(a->row->generation, b->row->generation);
    ORDER_BY(b->bundle->part >= 0, a->bundle->part >= 0);
    ORDER_BY(a->bundle->generation, b->bundle->generation);
    ORDER_BY(b->bundle->size, a->bundle->size);
    ORDER_BY(a->bundle->lot, b->bundle->lot);
    ORDER_BY(a->bundle, b->bundle);
    return 0;
}

static double share_of(const avo_deal *deal, int part)
{
    return deal->shares ? deal->shares[part] : 1.0 / deal->part_count;
}

/* In millionths of a row, so that rounding cannot break a tie. */
static int64_t owed(const avo_deal *deal, const stratum *to, int part)
{
    return (int64_t)(share_of(deal, part) * to->rows * 1e6 + 0.5) - to->dealt[part] * INT64_C(1000000);
}

static int choose_part(const avo_deal *deal, const stratum *class, const stratum *whole)
{
    int empty = 0, best = -1;
    for (int part = 0; part < deal->part_count; part++)
        empty += share_of(deal, part) > 0 && class->dealt[part] == 0;
    for (int part = 0; part < deal->part_count; part++) {
        if (share_of(deal, part) == 0 || (class->waiting <= empty && class->dealt[part] > 0))
            continue;
        int64_t lead = best < 0 ? 1 : owed(deal, class, part) - owed(deal, class, best);
        if (lead > 0 || (lead == 0 && owed(deal, whole, part) > owed(deal, whole, best)))
            best = part;
    }
    return best;
}

static void deal_generation(const avo_deal *deal, const member *members, int count, stratum *strata,
                            stratum *whole)
{
    whole->rows += count;
    for (int i = 0; i < count; i++) {
        strata[stratum_of(members[i].row)].rows++;
        if (members[i].bundle->part < 0 && (i == 0 || members[i].bundle != members[i - 1].bundle))
            strata[members[i].bundle->stratum].waiting++;
    }
    for (int i = 0; i < count; i++) {
        bundle *next = members[i].bundle;
        if (next->part < 0) {
            next->part = choose_part(deal, &strata[next->stratum], whole);
            strata[next->stratum].waiting--;
        }
        strata[stratum_of(members[i].row)].dealt[next->part]++;
        whole->dealt[next->part]++;
    }
}

static void deal_members(const avo_deal *deal, member *members, int count)
{
    int classes = 0;
    for (int i = 0; i < count; i++)
        classes = MAX(classes, stratum_of(members[i].row) + 1);
    g_autofree stratum *strata = g_new0(stratum, classes + 1);
    g_autofree int *dealt = g_new0(int, (size_t)(classes + 1) * deal->part_count);
    for (int i = 0; i <= classes; i++)
        strata[i].dealt = dealt + (size_t)i * deal->part_count;

    qsort(members, count, sizeof *members, by_turn);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].row->generation == members[first].row->generation)
            end++;
        deal_generation(deal, members + first, end - first, strata, &strata[classes]);
    }
}

int *avo_partition(const avo_row *const *rows, int count, const avo_deal *deal)
{
    int *parts = g_new(int, count + 1);
    g_autofree member *members = g_new(member, count + 1);
    for (int i = 0; i < count; i++)
        members[i] = (member){.row = rows[i], .index = i};
    g_autoptr(avo_clusters) clusters = avo_clusters_new(count);
    join_copies(clusters, rows, count, deal->findings);
    join_bursts(clusters, members, count);

    g_autofree bundle *bundles = g_new0(bundle, count);
    for (int i = 0; i < count; i++)
        add_to_bundle(&bundles[avo_clusters_first(clusters, i)], rows[i], deal->key);
    int free_count = 0;
    for (int i = 0; i < count; i++) {
        bundle *own = &bundles[avo_clusters_first(clusters, i)];
        parts[i] = deal->fixed ? deal->fixed[i] : -1;
        own->part = MAX(own->part, parts[i]);
        if (parts[i] < 0)
            members[free_count++] = (member){rows[i], own, i};
    }
    deal_members(deal, members, free_count);
    for (int i = 0; i < free_count; i++)
        parts[members[i].index] = members[i].bundle->part;
    return parts;
}
