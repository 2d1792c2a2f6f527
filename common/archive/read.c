/* Reading many entries on many threads.
 *
 * The wanted entries are cut into stretches, each read in order through a lane of its own. A thread keeps to
 * one lane while that has work, so threads neither wait for a reader nor write to the same shard. A
 * compressed tar has one lane. */
#include <stdlib.h>

#include "common/archive/listing.h"
#include "common/parallel/parallel.h"

enum {
    MOST_LANE_ENTRIES = 3000000 /* over all lanes of a zip, since each holds a copy of its directory */
};

typedef struct {
    int position, item;
} request;

typedef struct {
    GMutex lock;
    avo_reader *reader;
    bool failed;
    _Atomic int next; /* of its runs */
    int end;
} lane;

typedef struct {
    const avo_archive *archive;
    const int *wanted;
    request *requests; /* by position */
    int *starts;       /* of each run of requests for the same bytes */
    lane *lanes;
    int lane_count;
    avo_archive_visit visit;
    void *context;
} reading;

static int compare_requests(const void *a, const void *b)
{
    const request *x = a, *y = b;
    return x->position != y->position ? x->position - y->position : x->item - y->item;
}

/* Takes the next run of the worker's own lane, or else of the next that has one. Returns that lane, locked.
 */
static lane *claim(reading *job, int worker, int *run)
{
    for (int i = worker;; i++) {
        lane *l = &job->lanes[i % job->lane_count];
        if (l->next == l->end)
            continue;
        g_mutex_lock(&l->lock);
        if (l->next < l->end) {
            *run = l->next++;
            return l;
        }
        g_mutex_unlock(&l->lock);
    }
}

/* Leaves *bytes NULL if another thread's failure has closed the lane. */
static bool read_packed(const avo_archive *archive, lane *l, int position, void **bytes, size_t size,
                        avo_error *err)
{
    if (l->failed) {
        g_clear_pointer(bytes, g_free);
        return true;
    }
    if (!l->reader)
        l->reader = avo_reader_open(archive->path, err);
    l->failed = !l->reader || !avo_reader_read(l->reader, position, *bytes, size, err);
    return !l->failed;
}

static bool read_run(void *context, G_GNUC_UNUSED int64_t step, int worker, avo_error *err)
{
    reading *job = context;
    const avo_archive *archive = job->archive;
    int run;
    lane *l = claim(job, worker, &run);
    const request *first = &job->requests[job->starts[run]];
    int index = job->wanted[first->item];
    size_t size = avo_archive_entry(archive, index)->size;
    g_autofree void *bytes = g_malloc(size + 1); /* never NULL */
    bool ok = archive->is_folder || read_packed(archive, l, first->position, &bytes, size, err);
    g_mutex_unlock(&l->lock);
    if (!ok || !bytes)
        return ok;
    if (archive->is_folder && !avo_read_from_folder(archive, index, bytes, size, err))
        return false;
    for (int i = job->starts[run]; i < job->starts[run + 1]; i++)
        if (!job->visit(job->context, job->requests[i].item, worker, bytes, size, err))
            return false;
    return true;
}

static int count_lanes(const avo_archive *archive, int threads)
{
    if (archive->is_folder)
        return threads;
    return archive->can_skip ? CLAMP(MOST_LANE_ENTRIES / (avo_archive_count(archive) + 1), 1, threads) : 1;
}

bool avo_archive_read(const avo_archive *archive, const int *wanted, int count, int threads,
                      avo_archive_visit visit, void *context, avo_error *err)
{
    g_autofree request *requests = g_new(request, count + 1);
    for (int item = 0; item < count; item++) {
        const avo_entry *entry = avo_archive_entry(archive, wanted[item]);
        if (entry->problem)
            return avo_fail(err, "%s: %s: %s", archive->path, entry->name, entry->problem);
        requests[item] = (request){g_array_index(archive->places, avo_place, wanted[item]).position, item};
    }
    qsort(requests, count, sizeof *requests, compare_requests);
    g_autofree int *starts = g_new(int, count + 1);
    int runs = 0;
    for (int i = 0; i < count; i++)
        if (i == 0 || requests[i].position != requests[i - 1].position)
            starts[runs++] = i;
    starts[runs] = count;
    int lane_count = count_lanes(archive, threads);
    g_autofree lane *lanes = g_new0(lane, lane_count);
    for (int i = 0; i < lane_count; i++) {
        lanes[i].next = (int)((int64_t)runs * i / lane_count);
        lanes[i].end = (int)((int64_t)runs * (i + 1) / lane_count);
    }
    reading job = {archive, wanted, requests, starts, lanes, lane_count, visit, context};
    bool ok = avo_parallel(runs, threads, read_run, &job, err);
    for (int i = 0; i < job.lane_count; i++)
        avo_reader_close(job.lanes[i].reader);
    return ok;
}
