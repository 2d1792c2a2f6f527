/* Fits the shared memory plan to the stretches. */
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "nn/arena.h"
#include "nn/cpu/plan.h"

static const cpu_stretch *stretch_of(const cpu_plan *plan, int op)
{
    return cpu_stretch_at(plan, plan->tasks[op].stretch);
}

/* Lanes are at different operations at one time, so a shared tensor lives through the whole of a sliced
 * stretch. */
static void settle_temporary(cpu_plan *plan, nn_tensor t, nn_block *shared, nn_block *lane)
{
    const cpu_stretch *born = stretch_of(plan, shared->first), *dies = stretch_of(plan, shared->last);
    if (born == dies && born->sliced) {
        plan->places[t].home = CPU_IN_LANE;
        *lane = *shared;
        lane->size = nn_tensor_bytes(nn_info(plan->graph, t)) / plan->graph->batch * born->rows;
        shared->size = 0;
        return;
    }
    shared->first = born->sliced ? born->first : shared->first;
    shared->last = dies->sliced ? dies->end - 1 : shared->last;
}

/* A oneDNN primitive always works on a whole slice, so the batch's last one must be whole in memory. */
static int rows_in_memory(const cpu_plan *plan)
{
    int batch = plan->graph->batch, rows = batch;
    for (int i = 0; i < (int)plan->stretches->len; i++)
        rows = MAX(rows, cpu_round_up(batch, cpu_stretch_at(plan, i)->rows));
    return rows;
}

static void settle(cpu_plan *plan, nn_block *shared, nn_block *lane)
{
    const nn_graph *g = plan->graph;
    int rows = rows_in_memory(plan);
    for (nn_tensor t = 1; t < (nn_tensor)g->tensors->len; t++) {
        if (nn_info(g, t)->batched)
            shared[t].size = shared[t].size / g->batch * rows;
        if (nn_info(g, t)->role == NN_TEMPORARY && shared[t].size > 0)
            settle_temporary(plan, t, &shared[t], &lane[t]);
    }
    for (int i = 0; i < (int)g->ops->len; i++) {
        nn_tensor t = nn_op_at(g, i)->out[0];
        if (t && stretch_of(plan, i)->sliced && !nn_info(g, t)->batched) {
            plan->places[t].home = CPU_LANE_SUM;
            lane[t] = (nn_block){.size = nn_tensor_bytes(nn_info(g, t)), .last = INT_MAX};
        }
    }
}

static size_t largest_scratch(const cpu_plan *plan, bool sliced)
{
    size_t size = 0;
    for (int i = 0; i < (int)plan->graph->ops->len; i++)
        if (stretch_of(plan, i)->sliced == sliced)
            size = MAX(size, plan->tasks[i].scratch_size);
    return cpu_aligned(size + 1);
}

static bool map_memory(cpu_plan *plan, avo_error *err)
{
    size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    void *memory = plan->memory_size > physical ? MAP_FAILED
                                                : mmap(NULL, plan->memory_size, PROT_READ | PROT_WRITE,
                                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        g_autofree char *size = g_format_size(plan->memory_size);
        return avo_fail(
            err,
            "the network needs %s of memory for %d images at a time, which this machine cannot give; "
            "use smaller images or a smaller micro_batch",
            size, plan->graph->batch);
    }
    madvise(memory, plan->memory_size, MADV_HUGEPAGE);
    plan->memory = memory;
    return true;
}

bool cpu_plan_allocate(cpu_plan *plan, avo_error *err)
{
    const nn_graph *g = plan->graph;
    nn_tensor count = (nn_tensor)g->tensors->len;
    g_autofree nn_block *shared = nn_arena_blocks(g);
    g_autofree nn_block *lane = g_new0(nn_block, count);
    settle(plan, shared, lane);
    size_t arena = nn_arena_place(shared, count), scratch = largest_scratch(plan, false);
    plan->lane_scratch_offset = nn_arena_place(lane, count);
    plan->lane_size = plan->lane_scratch_offset + largest_scratch(plan, true);
    plan->memory_size = arena + scratch + plan->lane_size * plan->device->threads;
    if (!map_memory(plan, err))
        return false;
    plan->scratch = plan->memory + arena;
    plan->lanes = plan->scratch + scratch;
    for (nn_tensor t = 1; t < count; t++) {
        const nn_tensor_info *info = nn_info(g, t);
        plan->places[t].lane_offset = lane[t].offset;
        if (info->base)
            plan->places[t].data = plan->memory + shared[info->base].offset + info->offset * sizeof(float);
        else if (shared[t].size > 0)
            plan->places[t].data = plan->memory + shared[t].offset;
    }
    return true;
}

void cpu_plan_free_memory(cpu_plan *plan)
{
    for (nn_tensor t = 1; t < (nn_tensor)plan->graph->tensors->len; t++)
        if (nn_info(plan->graph, t)->role == NN_CONSTANT)
            g_aligned_free(plan->places[t].data);
    if (plan->memory)
        munmap(plan->memory, plan->memory_size);
}
