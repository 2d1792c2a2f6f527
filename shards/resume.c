/* Resuming. Each finished shard leaves a receipt with its checksums, and counts as done only
 * while its files match them, so neither has to reach the disk before work goes on. */
#include <string.h>

#include "common/base/files.h"
#include "common/parallel/parallel.h"
#include "shards/writing.h"

/* Its suffix makes avo_output_commit remove it. */
static char *receipt_path(const avo_shard *shard)
{
    g_autofree char *path = avo_shard_path(shard, AVO_IMAGES);
    return g_strconcat(path, ".receipt" AVO_UNFINISHED_SUFFIX, NULL);
}

bool avo_writer_sign_off(const avo_batch *batch, avo_error *err)
{
    g_autofree char *path = receipt_path(batch->shard);
    g_autoptr(json_t) receipt = avo_shard_to_json(batch->shard);
    json_object_set(receipt, "rejected", batch->rejected);
    return json_dump_file(receipt, path, 0) == 0 || avo_fail_errno(err, "cannot write %s", path);
}

typedef struct {
    avo_set_writer *writer;
    GPtrArray *batches;
    avo_set *finished; /* if the run was stopped while committing, after receipts were removed */
} resumption;

static const avo_shard *find_shard(const avo_set *set, const avo_shard *like)
{
    for (int i = 0; set && i < set->splits[like->split].shard_count; i++)
        if (set->splits[like->split].shards[i]->number == like->number)
            return set->splits[like->split].shards[i];
    return NULL;
}

static void keep_if_finished(const resumption *job, avo_batch *batch)
{
    avo_shard *shard = batch->shard;
    avo_error unusable; /* whatever is wrong, the shard is written again */
    g_autofree char *path = receipt_path(shard);
    g_autoptr(json_t) receipt = json_load_file(path, 0, NULL);
    g_autoptr(avo_shard) signed_off =
        avo_shard_from_json(shard->folder, shard->header, shard->split, receipt, &unusable);
    const avo_shard *done = signed_off ? signed_off : find_shard(job->finished, shard);
    if (!done)
        return;
    for (int kind = 0; kind < AVO_KIND_COUNT; kind++) {
        bool linked = shard->files[kind].bytes > 0;
        if (!linked && !avo_shard_check(done, kind, true, &unusable))
            return;
    }
    shard->count = done->count;
    memcpy(shard->files, done->files, sizeof shard->files);
    batch->wanted = false;
    const json_t *rejected = json_object_get(receipt, "rejected");
    const char *key, *reason;
    for (size_t i = 0; json_unpack(json_array_get(rejected, i), "[s, s]", &key, &reason) == 0; i++)
        avo_set_writer_omit(job->writer, AVO_REJECTED, key, reason);
}

static void keep_rows(avo_batch *batch)
{
    batch->draft = avo_draft_new(batch->shard, batch->slots, true);
    batch->restored = g_new(bool, batch->slots);
    for (int slot = 0; slot < batch->slots; slot++) {
        batch->restored[slot] = avo_draft_has(batch->draft, slot);
        batch->unfilled -= batch->restored[slot];
    }
    if (batch->unfilled == batch->slots)
        g_clear_pointer(&batch->draft, avo_draft_free); /* its memory is not needed until its first row */
}

static bool resume_batch(void *context, int64_t index, G_GNUC_UNUSED int worker, G_GNUC_UNUSED avo_error *err)
{
    const resumption *job = context;
    avo_batch *batch = job->batches->pdata[index];
    keep_if_finished(job, batch);
    if (batch->wanted && batch->journals)
        keep_rows(batch);
    return true;
}

bool avo_writer_resume(avo_set_writer *writer, int threads, avo_error *err)
{
    g_autoptr(GPtrArray) batches = g_ptr_array_new();
    for (int split = 0; split < AVO_SPLIT_COUNT; split++)
        g_ptr_array_extend(batches, writer->batches[split], NULL, NULL);
    avo_error unfinished;
    g_autoptr(avo_set) finished = avo_set_open_any(writer->folder, &unfinished);
    return (!finished || avo_set_writer_inherit(writer, finished, err)) &&
           avo_parallel(batches->len, threads, resume_batch, &(resumption){writer, batches, finished}, err);
}
