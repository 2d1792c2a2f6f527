/* Sets made from other sets: by linking shards, copying rows, adding masks or joining parts. */
#include <string.h>

#include "common/cli/progress.h"
#include "common/parallel/parallel.h"
#include "shards/writing.h"

static avo_shard *link_shard(avo_set_writer *writer, const avo_shard *from, int number, bool masks,
                             avo_error *err)
{
    avo_shard *shard = avo_writer_add_shard(writer, from->split, number);
    for (int kind = 0; kind < AVO_KIND_COUNT; kind++)
        if ((masks || kind != AVO_MASKS) && !avo_shard_adopt(shard, from, kind, err))
            return NULL;
    return shard;
}

static bool link_set(avo_set_writer *writer, const avo_set *set, bool renumber, avo_error *err)
{
    const avo_set_header *header = &writer->header;
    g_assert(set->header.size == header->size && set->header.store == header->store);
    g_assert(set->header.masker || !header->masker);
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        for (int i = 0; i < set->splits[split].shard_count; i++) {
            const avo_shard *from = set->splits[split].shards[i];
            int number = renumber ? avo_writer_next_number(writer, split) : from->number;
            if (!link_shard(writer, from, number, header->masker != NULL, err))
                return false;
        }
    }
    return true;
}

bool avo_set_writer_link(avo_set_writer *writer, const avo_set *set, avo_error *err)
{
    return link_set(writer, set, true, err);
}

typedef struct {
    avo_set_writer *writer;
    avo_split split;
    const GArray *rows;
    avo_progress *progress;
} copying;

static bool copy_row(const copying *job, int slot, avo_error *err)
{
    const avo_row *row = &g_array_index(job->rows, avo_row, slot);
    const avo_set_header *from = row->shard->header, *to = &job->writer->header;
    g_assert(from->size == to->size);
    avo_record record = {.row = *row};
    bool compressed = from->store == AVO_STORE_JPEG, stays_so = compressed && to->store == AVO_STORE_JPEG;
    g_autofree uint8_t *buffer = compressed && !stays_so ? g_malloc((size_t)3 * to->size * to->size) : NULL;
    if (stays_so)
        record.jpeg = avo_shard_bytes(row->shard, AVO_IMAGES, row->index, &record.jpeg_size, err);
    else
        record.pixels = avo_row_pixels(row, buffer, err);
    if ((!record.jpeg && !record.pixels) || !avo_row_source(row, &record.source, &record.source_size, err))
        return false;
    if (to->masker) {
        record.mask = avo_row_mask(row, err);
        if (!record.mask)
            return false;
    }
    avo_progress_add(job->progress, 1);
    return avo_writer_store(job->writer, job->split, slot, &record, err);
}

/* A shard a thread, since writers of one file take turns. */
static bool copy_shard(void *context, int64_t index, G_GNUC_UNUSED int worker, avo_error *err)
{
    const copying *job = context;
    const avo_batch *batch = job->writer->batches[job->split]->pdata[index];
    for (int i = 0; batch->wanted && i < batch->slots; i++)
        if (!copy_row(job, batch->first + i, err))
            return false;
    return true;
}

bool avo_set_writer_copy(avo_set_writer *writer, GArray *const rows[AVO_SPLIT_COUNT], int threads,
                         avo_error *err)
{
    int counts[AVO_SPLIT_COUNT];
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        counts[split] = rows[split] ? (int)rows[split]->len : 0;
    if (!avo_set_writer_plan(writer, counts, threads, err))
        return false;
    g_autoptr(avo_progress) progress = avo_progress_start("copying", avo_set_writer_wanted(writer), "images");
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        if (!avo_parallel(writer->batches[split]->len, threads, copy_shard,
                          &(copying){writer, split, rows[split], progress}, err))
            return false;
    return true;
}

static bool plan_masks(avo_set_writer *writer, const avo_set_split *split, bool deal, avo_error *err)
{
    for (int i = 0, first = 0; i < split->shard_count; first += split->shards[i++]->count) {
        if (deal && !avo_writer_takes_next(writer))
            continue;
        avo_shard *shard = link_shard(writer, split->shards[i], split->shards[i]->number, false, err);
        if (!shard)
            return false;
        avo_writer_add_batch(writer, shard, first, shard->count);
    }
    return true;
}

avo_set_writer *avo_set_writer_for_masks(const char *folder, const avo_set *set, const json_t *masker,
                                         avo_part part, int threads, avo_error *err)
{
    if (part.count > 0 && set->header.part.count > 0) {
        avo_fail_call(err, "%s is already one part of a set; leave out --part", set->folder);
        return NULL;
    }
    avo_set_header header = set->header;
    header.masker = (json_t *)masker;
    header.part = part.count > 0 ? part : header.part;
    g_autoptr(json_t) step =
        json_pack("{s:s, s:O}", "step", "mask", "masker", json_object_get(masker, "name"));
    if (set->header.part.count == 0) /* lets avo_set_join tell the parts of different sets apart */
        json_object_set_new(step, "input", json_string(set->digest.hex));
    g_autoptr(avo_set_writer) writer = avo_set_writer_new(folder, &header, step, 0);
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        if (!plan_masks(writer, &set->splits[split], part.count > 0, err))
            return NULL;
    bool ok = avo_set_writer_inherit(writer, set, err) && avo_writer_resume(writer, threads, err);
    return ok ? g_steal_pointer(&writer) : NULL;
}

bool avo_set_writer_put_mask(avo_set_writer *writer, avo_split split, int slot, const uint8_t *mask,
                             avo_error *err)
{
    avo_piece pieces[AVO_KIND_COUNT] = {
        [AVO_MASKS] = {mask, (size_t)writer->header.size * writer->header.size}};
    return avo_writer_fill(writer, split, slot, NULL, pieces, err);
}

static avo_digest job_of(const avo_set *part)
{
    avo_set_header header = part->header;
    header.part.index = 0;
    g_autoptr(json_t) json = avo_header_to_json(&header);
    return avo_json_digest(json);
}

static bool check_parts(avo_set *const *parts, int count, avo_error *err)
{
    int due = parts[0]->header.part.count;
    avo_digest job = job_of(parts[0]);
    g_autofree bool *seen = g_new0(bool, due + 1);
    for (int i = 0; i < count; i++) {
        avo_part part = parts[i]->header.part;
        if (part.count == 0)
            return avo_fail(err, "%s is a whole set; join the parts first, then merge whole sets",
                            parts[i]->folder);
        if (strcmp(job_of(parts[i]).hex, job.hex) != 0)
            return avo_fail(
                err,
                "%s and %s are parts of different jobs; make all parts from one input with the same options",
                parts[0]->folder, parts[i]->folder);
        if (seen[part.index])
            return avo_fail(err, "%s is part %d of %d a second time; name each part once", parts[i]->folder,
                            part.index, due);
        seen[part.index] = true;
    }
    for (int index = 1; index <= due; index++)
        if (!seen[index])
            return avo_fail(err, "part %d of %d is missing; make it with --part %d/%d, and name all parts",
                            index, due, index, due);
    return true;
}

bool avo_set_join(const char *folder, avo_set *const *parts, int count, avo_error *err)
{
    if (!check_parts(parts, count, err))
        return false;
    avo_set_header header = parts[0]->header;
    header.part = (avo_part){0};
    g_autoptr(avo_set_writer) writer = avo_set_writer_new(folder, &header, NULL, 0);
    for (int i = 0; i < count; i++)
        if (!link_set(writer, parts[i], false, err) || !avo_set_writer_inherit(writer, parts[i], err))
            return false;
    bool fresh = json_array_size(header.history) == 1; /* later steps only inherit their rejections */
    return (!fresh || avo_set_writer_check_rejected(writer, false, err)) &&
           avo_set_writer_finish(writer, err);
}
