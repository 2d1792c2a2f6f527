/* Planning a set's shards, filling their slots, and finishing the set. */
#include "shards/writing.h"

enum {
    DEFAULT_SHARD_ROWS = 512,
    DEFAULT_SHARD_BYTES = 96 << 20,
    JPEG_QUALITY = 95,
};

static void free_batch(void *data)
{
    avo_batch *batch = data;
    avo_draft_free(batch->draft);
    g_free(batch->restored);
    json_decref(batch->rejected);
    g_free(batch);
}

avo_set_writer *avo_set_writer_new(const char *folder, const avo_set_header *header, const json_t *step,
                                   int shard_rows)
{
    avo_set_writer *writer = g_new0(avo_set_writer, 1);
    writer->folder = g_strdup(folder);
    writer->header = avo_header_copy(header);
    if (step)
        json_array_append_new(writer->header.history, json_deep_copy(step));
    int fitting = DEFAULT_SHARD_BYTES / (3 * header->size * header->size);
    writer->shard_rows = shard_rows > 0 ? shard_rows : MIN(fitting, DEFAULT_SHARD_ROWS);
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        writer->shards[split] = g_ptr_array_new_with_free_func((GDestroyNotify)avo_shard_free);
        writer->batches[split] = g_ptr_array_new_with_free_func(free_batch);
    }
    for (int kind = 0; kind < AVO_OMISSION_COUNT; kind++)
        writer->omitted[kind] = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    return writer;
}

void avo_set_writer_free(avo_set_writer *writer)
{
    if (!writer)
        return;
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        g_ptr_array_unref(writer->batches[split]);
        g_ptr_array_unref(writer->shards[split]);
    }
    for (int kind = 0; kind < AVO_OMISSION_COUNT; kind++)
        g_ptr_array_unref(writer->omitted[kind]);
    avo_header_clear(&writer->header);
    g_free(writer->folder);
    g_free(writer);
}

void avo_set_writer_keep_rows(avo_set_writer *writer)
{
    writer->journals = true;
}

bool avo_writer_takes_next(avo_set_writer *writer)
{
    avo_part part = writer->header.part;
    return part.count == 0 || writer->dealt++ % part.count == part.index - 1;
}

avo_shard *avo_writer_add_shard(avo_set_writer *writer, avo_split split, int number)
{
    avo_shard *shard = avo_shard_new(writer->folder, &writer->header, split, number);
    g_ptr_array_add(writer->shards[split], shard);
    return shard;
}

int avo_writer_next_number(const avo_set_writer *writer, avo_split split)
{
    const GPtrArray *shards = writer->shards[split];
    return shards->len ? ((avo_shard *)shards->pdata[shards->len - 1])->number + 1 : 0;
}

void avo_writer_add_batch(avo_set_writer *writer, avo_shard *shard, int first, int slots)
{
    avo_batch *batch = g_new(avo_batch, 1);
    *batch = (avo_batch){shard,
                         first,
                         slots,
                         .wanted = true,
                         .journals = writer->journals,
                         .unfilled = slots,
                         .rejected = json_array()};
    g_ptr_array_add(writer->batches[shard->split], batch);
}

bool avo_set_writer_plan(avo_set_writer *writer, const int counts[AVO_SPLIT_COUNT], int threads,
                         avo_error *err)
{
    for (int split = 0, shards = 0; split < AVO_SPLIT_COUNT; split++) {
        if (counts[split] > AVO_SET_MAX_ROWS)
            return avo_fail(err, "%s would have %d rows, past the limit of %d in a split",
                            avo_split_names[split], counts[split], AVO_SET_MAX_ROWS);
        int number = avo_writer_next_number(writer, split);
        shards += number + (counts[split] + writer->shard_rows - 1) / writer->shard_rows;
        if (shards > AVO_SET_MAX_SHARDS)
            return avo_fail(err,
                            "at %d rows a shard, the set would have more than the limit of %d shards; "
                            "raise --shard-rows, or make several sets",
                            writer->shard_rows, AVO_SET_MAX_SHARDS);
        for (int first = 0; first < counts[split]; first += writer->shard_rows, number++)
            if (avo_writer_takes_next(writer))
                avo_writer_add_batch(writer, avo_writer_add_shard(writer, split, number), first,
                                     MIN(writer->shard_rows, counts[split] - first));
    }
    return avo_writer_resume(writer, threads, err);
}

static int compare_slot(const void *slot, const void *item)
{
    const avo_batch *batch = *(avo_batch *const *)item;
    int place = *(const int *)slot - batch->first;
    return place < 0 ? -1 : place >= batch->slots;
}

/* NULL unless the slot's shard is wanted. */
static avo_batch *batch_of(const avo_set_writer *writer, avo_split split, int slot)
{
    const GPtrArray *batches = writer->batches[split];
    avo_batch **found =
        batches->len ? bsearch(&slot, batches->pdata, batches->len, sizeof(void *), compare_slot) : NULL;
    return found && (*found)->wanted ? *found : NULL;
}

bool avo_set_writer_wants(const avo_set_writer *writer, avo_split split, int slot)
{
    const avo_batch *batch = batch_of(writer, split, slot);
    return batch && !(batch->restored && batch->restored[slot - batch->first]);
}

int64_t avo_set_writer_wanted(const avo_set_writer *writer)
{
    int64_t count = 0;
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        for (guint i = 0; i < writer->batches[split]->len; i++) {
            const avo_batch *batch = writer->batches[split]->pdata[i];
            count += batch->wanted ? batch->unfilled : 0;
        }
    }
    return count;
}

static avo_draft *draft_of(avo_batch *batch)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&batch->lock);
    if (!batch->draft)
        batch->draft = avo_draft_new(batch->shard, batch->slots, batch->journals);
    return batch->draft;
}

static bool count_slot(avo_batch *batch, avo_error *err)
{
    if (--batch->unfilled > 0)
        return true;
    bool ok = avo_draft_finish(draft_of(batch), err) && avo_writer_sign_off(batch, err);
    g_clear_pointer(&batch->draft, avo_draft_free);
    return ok;
}

bool avo_writer_fill(avo_set_writer *writer, avo_split split, int slot, const avo_row *row,
                     const avo_piece pieces[AVO_KIND_COUNT], avo_error *err)
{
    avo_batch *batch = batch_of(writer, split, slot);
    g_assert(batch);
    return avo_draft_put(draft_of(batch), slot - batch->first, row, pieces, err) && count_slot(batch, err);
}

bool avo_writer_store(avo_set_writer *writer, avo_split split, int slot, const avo_record *record,
                      avo_error *err)
{
    int size = writer->header.size;
    size_t area = (size_t)size * size;
    avo_piece pieces[AVO_KIND_COUNT] = {[AVO_IMAGES] = {record->pixels, 3 * area},
                                        [AVO_MASKS] = {record->mask, writer->header.masker ? area : 0},
                                        [AVO_SOURCES] = {record->source, record->source_size}};
    g_autoptr(GBytes) jpeg = NULL;
    if (writer->header.store == AVO_STORE_JPEG && record->jpeg) {
        pieces[AVO_IMAGES] = (avo_piece){record->jpeg, record->jpeg_size};
    } else if (writer->header.store == AVO_STORE_JPEG) {
        jpeg = avo_image_jpeg(&(avo_image){size, size, 3, (uint8_t *)record->pixels}, JPEG_QUALITY, err);
        if (!jpeg)
            return avo_fail_within(err, "%s", record->row.key);
        pieces[AVO_IMAGES] = (avo_piece){g_bytes_get_data(jpeg, NULL), g_bytes_get_size(jpeg)};
    }
    return avo_writer_fill(writer, split, slot, &record->row, pieces, err);
}

bool avo_set_writer_put(avo_set_writer *writer, avo_split split, int slot, const avo_record *record,
                        avo_error *err)
{
    avo_record whole = *record;
    avo_row *row = &whole.row;
    row->hash = avo_hash64(record->pixels, (size_t)3 * writer->header.size * writer->header.size);
    row->group = row->group ? row->group : row->hash;
    row->source_key = row->source_key ? row->source_key : row->key;
    return avo_writer_store(writer, split, slot, &whole, err);
}

bool avo_set_writer_reject(avo_set_writer *writer, avo_split split, int slot, const char *key,
                           const char *reason, avo_error *err)
{
    avo_batch *batch = batch_of(writer, split, slot);
    g_assert(batch);
    avo_set_writer_omit(writer, AVO_REJECTED, key, reason);
    g_mutex_lock(&batch->lock);
    json_array_append_new(batch->rejected, json_pack("[s, s]", key, reason));
    g_mutex_unlock(&batch->lock);
    return count_slot(batch, err);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(avo_shard *const *)a)->number - (*(avo_shard *const *)b)->number;
}

static json_t *splits_to_json(const avo_set_writer *writer)
{
    json_t *splits = json_object();
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        for (guint i = 0; i < writer->batches[split]->len; i++) {
            const avo_batch *batch = writer->batches[split]->pdata[i];
            g_assert(!batch->wanted || batch->unfilled == 0);
        }
        g_ptr_array_sort(writer->shards[split], compare_numbers);
        g_autoptr(json_t) entries = json_array();
        int count = 0;
        for (guint i = 0; i < writer->shards[split]->len; i++) {
            const avo_shard *shard = writer->shards[split]->pdata[i];
            count += shard->count;
            if (shard->count > 0)
                json_array_append_new(entries, avo_shard_to_json(shard));
        }
        if (count > 0)
            json_object_set_new(splits, avo_split_names[split],
                                json_pack("{s:i, s:O}", "count", count, "shards", entries));
    }
    return splits;
}

bool avo_set_writer_finish(avo_set_writer *writer, avo_error *err)
{
    int omitted[AVO_OMISSION_COUNT];
    if (!avo_writer_list_omitted(writer, omitted, err))
        return false;
    g_autoptr(json_t) json = avo_header_to_json(&writer->header);
    for (int kind = 0; kind < AVO_OMISSION_COUNT; kind++)
        json_object_set_new(json, avo_omission_names[kind], json_integer(omitted[kind]));
    json_object_set_new(json, "splits", splits_to_json(writer));
    g_autofree char *path = g_build_filename(writer->folder, AVO_SET_FILE, NULL);
    return avo_json_write(path, json, err);
}
