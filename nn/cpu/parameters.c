/* Tensors to and from the host, and keeping each kernel's packed copy of its parameters current. */
#include <omp.h>

#include "common/parallel/parallel.h"
#include "nn/cpu/plan.h"

static bool is_float(nn_type type)
{
    return type == NN_F32 || type == NN_BF16;
}

static int count_inputs(const cpu_plan *plan, int index, nn_role role)
{
    int count = 0;
    for (int k = 0; k < NN_MAX_INPUTS; k++)
        count += nn_info(plan->graph, nn_op_at(plan->graph, index)->in[k])->role == role;
    return count;
}

static bool pack_task(cpu_plan *plan, int index, int thread, avo_error *err)
{
    cpu_task *task = &plan->tasks[index];
    cpu_call call = cpu_plan_call(plan, index, thread, 0, 1);
    call.threads = 1;
    task->stale = false;
    task->constants_written = 0;
    int threads = omp_get_max_threads();
    omp_set_num_threads(1);
    bool ok = task->kernel->pack(task->state, &call, err);
    omp_set_num_threads(threads);
    return ok;
}

/* True while some operation may still read the constant itself, to run or to pack. */
static bool still_read(const cpu_plan *plan, nn_tensor constant)
{
    for (int i = 0; i < (int)plan->graph->ops->len; i++)
        for (int k = 0; k < NN_MAX_INPUTS; k++) {
            const cpu_task *task = &plan->tasks[i];
            if (nn_op_at(plan->graph, i)->in[k] == constant &&
                (!(task->kernel->packed_inputs >> k & 1) || task->stale ||
                 count_inputs(plan, i, NN_STATE) > 0))
                return true;
        }
    return false;
}

/* Packs a frozen operation as soon as its last constant arrives, so that a model is never in memory twice. */
static bool pack_frozen(cpu_plan *plan, int index, avo_error *err)
{
    if (plan->tasks[index].constants_written < count_inputs(plan, index, NN_CONSTANT) ||
        count_inputs(plan, index, NN_STATE) > 0)
        return true;
    if (!pack_task(plan, index, 0, err))
        return false;
    for (int k = 0; k < NN_MAX_INPUTS; k++) {
        nn_tensor t = nn_op_at(plan->graph, index)->in[k];
        if (nn_info(plan->graph, t)->role == NN_CONSTANT && !still_read(plan, t))
            g_clear_pointer(&plan->places[t].data, g_aligned_free);
    }
    return true;
}

/* How many of an operation's inputs are t, or views of t, if it packs them. */
static int packed_uses(const cpu_plan *plan, int index, nn_tensor t)
{
    int uses = 0;
    for (int k = 0; plan->tasks[index].kernel->pack && k < NN_MAX_INPUTS; k++) {
        nn_tensor input = nn_op_at(plan->graph, index)->in[k];
        uses += input == t || nn_info(plan->graph, input)->base == t;
    }
    return uses;
}

void cpu_plan_note_change(cpu_plan *plan, nn_tensor state)
{
    for (int i = 0; i < (int)plan->graph->ops->len; i++)
        plan->tasks[i].stale |= packed_uses(plan, i, state) > 0;
}

bool cpu_plan_write(void *handle, nn_tensor t, const void *data, avo_error *err)
{
    cpu_plan *plan = handle;
    const nn_tensor_info *info = nn_info(plan->graph, t);
    if (!plan->places[t].data)
        plan->places[t].data = g_aligned_alloc(1, cpu_aligned(nn_tensor_bytes(info)), 64);
    if (is_float(info->type))
        nn_floats_encode(info->type, data, plan->places[t].data, nn_shape_size(info->shape));
    else
        memcpy(plan->places[t].data, data, nn_tensor_bytes(info));
    if (info->role != NN_INPUT || !info->batched)
        cpu_plan_note_change(plan, t);
    for (int i = 0; info->role == NN_CONSTANT && i < (int)plan->graph->ops->len; i++) {
        int uses = packed_uses(plan, i, t);
        plan->tasks[i].constants_written += uses;
        if (uses > 0 && !pack_frozen(plan, i, err))
            return false;
    }
    return true;
}

bool cpu_plan_read(void *handle, nn_tensor t, void *data, G_GNUC_UNUSED avo_error *err)
{
    const cpu_plan *plan = handle;
    const nn_tensor_info *info = nn_info(plan->graph, t);
    if (is_float(info->type))
        nn_floats_decode(info->type, plan->places[t].data, data, nn_shape_size(info->shape));
    else
        memcpy(data, plan->places[t].data, nn_tensor_bytes(info));
    return true;
}

static bool pack_if_stale(void *context, int64_t index, int thread, avo_error *err)
{
    cpu_plan *plan = context;
    return !plan->tasks[index].stale || pack_task(plan, (int)index, thread, err);
}

bool cpu_plan_pack(cpu_plan *plan, avo_error *err)
{
    double started = cpu_profile_clock(plan, true);
    bool ok = avo_parallel_on_team(plan->graph->ops->len, plan->device->threads, pack_if_stale, plan, err);
    plan->packing_seconds += cpu_profile_clock(plan, true) - started;
    return ok;
}
