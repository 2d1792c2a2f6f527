/* Reading shard sets. docs/shards.md describes the files.
 *
 * Opening a set checks and loads every row's fields. A file of pixels is checked against its checksum and
 * mapped when it is first used. Any thread may read rows, and no file stays open. */
#pragma once

#include "common/base/json.h"
#include "common/image/image.h"

enum {
    AVO_SET_MIN_SIZE = 8,
    AVO_SET_MAX_SIZE = 4096,
    AVO_SET_MAX_CLASSES = 100000,
    AVO_SET_MAX_ROWS = 20000000, /* in a split */
    AVO_SET_MAX_SHARDS = 60000,  /* so that their list fits the limit for set.json */
    AVO_SET_MAX_PARTS = 100000,
    AVO_SHARD_MAX_ROWS = 65536,
    AVO_UNLABELLED = -1,
};

typedef enum {
    AVO_TRAIN,
    AVO_VALID,
    AVO_TEST,
    AVO_SPLIT_COUNT,
} avo_split;

typedef enum {
    AVO_STORE_RAW,
    AVO_STORE_JPEG,
} avo_store;

extern const char *const avo_split_names[]; /* NULL-terminated, for AVO_CHOICE */
extern const char *const avo_store_names[];

/* Part `index` of `count`, from 1. Both are 0 for a whole set. */
typedef struct {
    int index, count;
} avo_part;

/* What holds for every row. To write a set like another, copy this struct and change what differs. */
typedef struct {
    int class_count;
    char **classes; /* NULL-terminated */
    int size;       /* images are size x size */
    avo_fit fit;
    bool crop_box;
    avo_store store;
    json_t *masker;    /* an object with at least "name"; NULL if the set has no masks */
    json_t *augmented; /* an object with at least "regime"; NULL unless `augment` drew the samples */
    json_t *history;   /* an array with an object for each step that made the set; NULL for none yet */
    avo_part part;
} avo_set_header;

typedef struct avo_shard avo_shard;

typedef struct {
    const char *key;                     /* the source's path below the data set's root; unique in the set */
    int32_t label;                       /* an index into the classes, or AVO_UNLABELLED */
    int32_t source_width, source_height; /* upright */
    int32_t orientation;                 /* EXIF's 1 to 8, already applied to everything here */
    avo_rect rect;                       /* the part of the source that is stored */
    avo_rect box;                        /* the subject, in the source's pixels; all 0 if unknown */
    uint64_t hash;                       /* of the stored pixels, before any JPEG compression */
    uint64_t file_hash;                  /* of the source file, so the same at any size and fit */
    uint64_t group;                      /* shared by copies of one photo: the `hash` of the first */
    int64_t captured;                    /* as in avo_image_info */
    /* 0, or the number of the `ingest --onto` that added it. Whatever is dealt out one generation after
     * another, as folds are, stays put when the set grows. */
    int32_t generation;
    int32_t epoch;          /* in an augmented set, the epoch that drew it; otherwise 0 */
    const char *source_key; /* in an augmented set, the key of its photo; otherwise `key` */
    avo_shard *shard;       /* where its pixels lie; a copy of the row reads the same ones */
    int32_t index;          /* in the shard */
} avo_row;

typedef struct {
    int count;
    avo_row *rows;
    int shard_count;
    avo_shard **shards;
} avo_set_split;

/* Callers only read these fields. */
typedef struct {
    char *folder;
    json_t *json;      /* all of set.json */
    avo_digest digest; /* of the content, checksums included; the same wherever the folder lies */
    avo_set_header header;
    avo_set_split splits[AVO_SPLIT_COUNT]; /* an absent split has no rows */
} avo_set;

/* Refuses one part of a set, which is good only for merging. */
AVO_CHECKED avo_set *avo_set_open(const char *folder, avo_error *err);
/* Takes a part or a whole set. */
AVO_CHECKED avo_set *avo_set_open_any(const char *folder, avo_error *err);
/* Only checks and loads the text of a set.json, touching no file: the splits have counts but no rows. */
AVO_CHECKED avo_set *avo_set_parse(const char *folder, const char *text, size_t size, avo_error *err);
void avo_set_close(avo_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(avo_set, avo_set_close)

/* Checks now, in parallel, what reading a split's pixels and masks would check later. After it, those reads
 * cannot fail in a raw set. */
AVO_CHECKED bool avo_set_load(const avo_set *set, avo_split split, int threads, avo_error *err);
/* Checks every file of every split, kept sources included. */
AVO_CHECKED bool avo_set_verify(const avo_set *set, int threads, avo_error *err);

/* [size, size, 3], until the set is closed. A JPEG set decodes into `buffer` and returns that; a raw set
 * ignores `buffer`, which may then be NULL. */
AVO_CHECKED const uint8_t *avo_row_pixels(const avo_row *row, uint8_t *buffer, avo_error *err);
/* [size, size], mapped in both storage forms. A set without masks gives an error that says how to get them.
 */
AVO_CHECKED const uint8_t *avo_row_mask(const avo_row *row, avo_error *err);
/* The source's encoded file. *size is 0 if it was not kept, because the stored image shows all of it. */
AVO_CHECKED bool avo_row_source(const avo_row *row, const void **bytes, size_t *size, avo_error *err);
/* How the source was fitted: for avo_image_fit on its mask, and avo_frame_map on its box. */
avo_frame avo_row_frame(const avo_row *row);

/* Equal for class names that differ only in spacing, letter case or Unicode form. The caller's to g_free. */
char *avo_class_fold(const char *name);
/* Natural order, in which "2" comes before "10". */
int avo_class_compare(const char *a, const char *b);

/* Parses the "I/N" of --part. NULL means the whole set. */
AVO_CHECKED bool avo_part_parse(const char *text, avo_part *part, avo_error *err);
