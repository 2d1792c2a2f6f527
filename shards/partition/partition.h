/* Deals rows into parts: splits, folds, or a validation share.
 *
 * Each class is dealt in proportion. These always stay together: rows of one `group`, `hash` or source file,
 * the copies that an audit found, and a burst, which is photos of one class taken seconds apart. A row's
 * part depends neither on the order of the rows nor on later generations, unless a later photo proves two
 * earlier ones to be copies. */
#pragma once

#include "common/base/random.h"
#include "shards/partition/findings.h"

enum {
    AVO_BURST_SECONDS = 10 /* the longest gap within a burst */
};

typedef struct {
    int part_count;
    const double *shares;         /* one for each part, adding up to 1; NULL for equal ones */
    avo_key key;                  /* decides the deal */
    const avo_findings *findings; /* may be NULL */
    const int *fixed; /* NULL, or for each row -1 or a part that it keeps; its copies then follow it */
} avo_deal;

/* Returns each row's part, the caller's to g_free. As far as a class has separate photos, every part with
 * a share gets at least one, the largest share first. So a part is empty only if there are too few. */
int *avo_partition(const avo_row *const *rows, int count, const avo_deal *deal);
