/* A team of threads that draw steps from one counter. */
#include "common/parallel/parallel.h"

#include <stdatomic.h>

typedef struct {
    avo_parallel_step step;
    void *context;
    atomic_int workers;
    _Atomic int64_t next;
    _Atomic int64_t end; /* the count, until a step fails; then that step */
    GMutex failing;
    avo_error *err;
} loop;

static void *work(void *data)
{
    loop *shared = data;
    int worker = shared->workers++;
    avo_error err = {0};
    for (int64_t index = shared->next++; index < shared->end; index = shared->next++) {
        if (shared->step(shared->context, index, worker, &err))
            continue;
        g_mutex_lock(&shared->failing);
        if (index < shared->end) {
            shared->end = index;
            *shared->err = err;
        }
        g_mutex_unlock(&shared->failing);
    }
    return NULL;
}

bool avo_parallel(int64_t count, int threads, avo_parallel_step step, void *context, avo_error *err)
{
    loop shared = {.step = step, .context = context, .end = count, .err = err};
    g_autoptr(GPtrArray) team = g_ptr_array_new();
    for (int i = 1; i < MIN(count, threads); i++) {
        GThread *thread = g_thread_try_new("worker", work, &shared, NULL);
        if (!thread)
            break; /* those that did start take over its steps */
        g_ptr_array_add(team, thread);
    }
    work(&shared);
    for (guint i = 0; i < team->len; i++)
        g_thread_join(team->pdata[i]);
    return shared.end == count;
}

/* The team is always whole, because OpenMP ends the threads that a smaller one leaves out. */
bool avo_parallel_on_team(int64_t count, int threads, avo_parallel_step step, void *context, avo_error *err)
{
    loop shared = {.step = step, .context = context, .end = count, .err = err};
#pragma omp parallel num_threads(threads) if (count > 1)
    work(&shared);
    return shared.end == count;
}
