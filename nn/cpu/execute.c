/* Runs a plan. */
#include <omp.h>

#include "common/parallel/parallel.h"
#include "nn/cpu/plan.h"

static char *lane_memory(const cpu_plan *plan, int lane)
{
    return plan->lanes + plan->lane_size * lane;
}

static cpu_tensor locate(const cpu_plan *plan, nn_tensor t, int lane, int first_row, int rows)
{
    const nn_tensor_info *info = nn_info(plan->graph, t);
    const cpu_place *place = &plan->places[t];
    cpu_tensor found = {place->data, info->type, info->shape};
    if (place->home == CPU_IN_LANE || (place->home == CPU_LANE_SUM && lane > 0))
        found.data = lane_memory(plan, lane) + place->lane_offset;
    else if (info->batched)
        found.data = (char *)place->data + nn_tensor_bytes(info) / info->shape.n * first_row;
    if (info->batched)
        found.shape.n = rows;
    return found;
}

cpu_call cpu_plan_call(const cpu_plan *plan, int index, int lane, int first_row, int rows)
{
    bool sliced = cpu_stretch_at(plan, plan->tasks[index].stretch)->sliced;
    cpu_call call = {
        .op = nn_op_at(plan->graph, index),
        .threads = sliced ? 1 : plan->device->threads,
        .scratch = sliced ? lane_memory(plan, lane) + plan->lane_scratch_offset : plan->scratch,
        .stream = plan->device->streams[lane],
    };
    for (int k = 0; k < NN_MAX_INPUTS; k++)
        if (call.op->in[k])
            call.in[k] = locate(plan, call.op->in[k], lane, first_row, rows);
    for (int k = 0; k < NN_MAX_OUTPUTS; k++)
        if (call.op->out[k])
            call.out[k] = locate(plan, call.op->out[k], lane, first_row, rows);
    return call;
}

typedef struct {
    cpu_plan *plan;
    const cpu_stretch *stretch;
    const nn_step *step;
    const nn_sample *samples;
} pass;

static bool run_slice(const pass *p, int lane, int first_row, avo_error *err)
{
    int rows = MIN(p->stretch->rows, p->step->rows - first_row);
    for (int i = p->stretch->first; i < p->stretch->end; i++) {
        cpu_task *task = &p->plan->tasks[i];
        cpu_call call = cpu_plan_call(p->plan, i, lane, first_row, rows);
        call.step = p->step;
        call.samples = p->samples ? p->samples + first_row : NULL;
        if (call.op->kind == NN_OP_UPDATE) {
            if (!p->step->update)
                continue;
            cpu_plan_note_change(p->plan, call.op->out[0]);
        }
        double started = cpu_profile_clock(p->plan, !p->stretch->sliced);
        if (!task->kernel->run(task->state, &call, err))
            return false;
        if (p->plan->profiled) {
#pragma omp atomic
            task->seconds += cpu_profile_clock(p->plan, !p->stretch->sliced) - started;
        }
    }
    return true;
}

static bool is_lane_sum(const cpu_plan *plan, int op)
{
    return plan->places[nn_op_at(plan->graph, op)->out[0]].home == CPU_LANE_SUM;
}

CPU_VECTORISED static void drain(float *total, float *part, cpu_range range)
{
#pragma omp simd
    for (size_t i = range.first; i < range.end; i++) {
        total[i] += part[i];
        part[i] = 0;
    }
}

/* Each thread takes its share of every gradient. */
static void gather_gradients(const pass *p, int lanes)
{
    const cpu_plan *plan = p->plan;
    int threads = plan->device->threads;
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (int thread = 0; thread < threads; thread++)
        for (int i = p->stretch->first; i < p->stretch->end; i++) {
            nn_tensor t = nn_op_at(plan->graph, i)->out[0];
            cpu_range share = cpu_share(nn_shape_size(nn_shape_of(plan->graph, t)), thread, threads);
            for (int lane = 1; is_lane_sum(plan, i) && lane < lanes; lane++)
                drain(plan->places[t].data, locate(plan, t, lane, 0, 0).data, share);
        }
}

/* Any lane may take the next slice. */
static bool run_next_slice(void *context, int64_t slice, int lane, avo_error *err)
{
    const pass *p = context;
    omp_set_num_threads(1);
    return run_slice(p, lane, (int)slice * p->stretch->rows, err);
}

/* Where lanes sum gradients, each takes fixed slices, so that the order of the sum never varies. */
static bool run_lane(void *context, int64_t lane, G_GNUC_UNUSED int thread, avo_error *err)
{
    const pass *p = context;
    for (int64_t slice = lane; slice * p->stretch->rows < p->step->rows; slice += p->plan->device->threads)
        if (!run_next_slice(context, slice, (int)lane, err))
            return false;
    return true;
}

static bool run_sliced(pass *p, avo_error *err)
{
    int slices = cpu_divide_up(p->step->rows, p->stretch->rows), threads = p->plan->device->threads;
    bool sums = false;
    for (int i = p->stretch->first; i < p->stretch->end; i++)
        sums |= is_lane_sum(p->plan, i);
    if (!sums)
        return avo_parallel_on_team(slices, threads, run_next_slice, p, err);
    bool ok = avo_parallel_on_team(MIN(slices, threads), threads, run_lane, p, err);
    gather_gradients(p, MIN(slices, threads));
    return ok;
}

bool cpu_plan_run(void *handle, const nn_step *step, const nn_sample *samples, avo_error *err)
{
    cpu_plan *plan = handle;
    omp_set_num_threads(plan->device->threads); /* oneDNN takes its thread count from OpenMP */
    cpu_profile_start_run(plan);
    bool ok = cpu_plan_pack(plan, err);
    for (int i = 0; ok && i < (int)plan->stretches->len; i++) {
        pass p = {plan, cpu_stretch_at(plan, i), step, samples};
        ok = p.stretch->sliced ? run_sliced(&p, err) : run_slice(&p, 0, 0, err);
    }
    return ok;
}
