/* Private to ingest: what the readers of each layout share while they judge the files. */
#pragma once

#include "ingest/layout.h"

enum {
    AVO_NO_SPLIT = -1
};

typedef struct {
    bool is_image;
    bool placed; /* it is a sample, and the next three fields hold */
    avo_split split;
    const char *class_name; /* NULL if unlabelled */
    avo_rect box;
    const char *rejected, *ignored; /* at most one reason */
} avo_verdict;

typedef struct {
    const avo_entry *entries;
    avo_verdict *verdicts; /* one for each entry */
    int count;
    const avo_layout_options *options;
    const char *root;      /* the folders that wrap the data set, with a final '/'; NULL until one is known */
    const char *unplaced;  /* why an image without a verdict is ignored */
    const char *unmatched; /* about the first table none of whose paths led to an image; or NULL */
    GPtrArray *missing;    /* pairs of a path that an index lists in vain, and the reason */
    avo_layout *layout;
} avo_survey;

/* ---- layout.c ---- */

/* Formats a text that lasts as long as the layout. */
const char *avo_survey_text(avo_survey *survey, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Shortens the root until the first `length` bytes of `path` lie within it, in whole folders. */
void avo_survey_cover(avo_survey *survey, const char *path, size_t length);
/* Whether an entry could be an index file: it is neither clutter nor stray. */
bool avo_survey_is_candidate(const avo_survey *survey, int entry);
/* The whole text of an index file, checked to be UTF-8. */
AVO_CHECKED const char *avo_survey_index(avo_survey *survey, int entry, size_t *size, avo_error *err);
void avo_survey_miss(avo_survey *survey, const char *path, int index_entry, int line);

/* ---- The readers. Each of the first two leaves *found false if the files are not in its layout. ---- */

AVO_CHECKED bool avo_survey_cub(avo_survey *survey, bool *found, avo_error *err);
AVO_CHECKED bool avo_survey_csv(avo_survey *survey, bool *found, avo_error *err);
void avo_survey_folders(avo_survey *survey);
/* Fails if the folders inside the class folders look more like the classes, as in colour/owl/ and grey/owl/.
 */
AVO_CHECKED bool avo_survey_check_depth(const avo_survey *survey, avo_error *err);
/* Whether any image lies in SPLIT/CLASS/. */
bool avo_survey_has_split_folders(const avo_survey *survey);
bool avo_is_cub_index(const char *name);
bool avo_is_csv_index(const char *name);

/* ---- names.c ---- */

/* The split that a folder's, a file's or a cell's name stands for, or AVO_NO_SPLIT. */
int avo_split_named(const char *name, size_t length);
/* The deepest folder of `path`, among its first `length` bytes, that names a split. *start gets its place. */
int avo_split_in_path(const char *path, size_t length, size_t *start);
const char *avo_base_name(const char *path);
/* The length of the folders before the base name, with their final '/'. */
size_t avo_folder_length(const char *path);
/* Rewrites a whole number in place without leading zeros or a fraction of zero, as "040.0" becomes "40". */
void avo_plain_number(char *text);

/* ---- stems.c ---- */

/* A copy of the entries in which birds_train/ and birds_test/ read ______train/ and ______test/, so that
 * every name keeps its length. The caller's to g_free; NULL if there is no such folder. */
avo_entry *avo_survey_without_stems(avo_survey *survey);

/* ---- finder.c: from a path as an index file gives it to an image ---- */

typedef struct avo_finder avo_finder;

enum {
    AVO_MISSING = -1,
    AVO_AMBIGUOUS = -2,
};

avo_finder *avo_finder_new(const avo_survey *survey);
void avo_finder_free(avo_finder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(avo_finder, avo_finder_free)
/* The entry for `path`, which is relative to `folder`, or lacks some folders or its extension, or starts with
 * folders of another machine. `split` chooses between files of one name; it may be AVO_NO_SPLIT. */
int avo_finder_find(const avo_finder *finder, const char *folder, const char *path, int split);
