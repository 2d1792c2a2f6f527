/* AVOCET_PROFILE=1 prints processor time by kind of operation as each plan ends; 2 lists every operation. */
#include <stdio.h>
#include <time.h>

#include "nn/cpu/plan.h"

double cpu_profile_clock(const cpu_plan *plan, bool all_threads)
{
    struct timespec now = {0};
    if (plan->profiled) /* the process's own clock lags for threads other than the caller */
        clock_gettime(all_threads ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID, &now);
    return ((double)now.tv_sec + 1e-9 * (double)now.tv_nsec) * (all_threads ? plan->device->threads : 1);
}

/* The first run pays for page faults, so it counts only while it is the only one. */
void cpu_profile_start_run(cpu_plan *plan)
{
    if (plan->runs++ != 1)
        return;
    plan->packing_seconds = 0;
    for (guint i = 0; i < plan->graph->ops->len; i++)
        plan->tasks[i].seconds = 0;
}

static void print_op(const cpu_plan *plan, int index)
{
    const nn_op *op = nn_op_at(plan->graph, index);
    nn_shape in = nn_shape_of(plan->graph, op->in[0]), out = nn_shape_of(plan->graph, op->out[0]);
    fprintf(stderr, "%9.2f ms  %4d %-21s %d rows, %dx%dx%d -> %dx%dx%dx%d", 1e3 * plan->tasks[index].seconds,
            index, nn_op_name(op->kind), cpu_stretch_at(plan, plan->tasks[index].stretch)->rows, in.h, in.w,
            in.c, out.n, out.h, out.w, out.c);
    if (nn_op_is_conv(op->kind))
        fprintf(stderr, ", %dx%d/%d%s", op->window.height, op->window.width, op->window.stride,
                op->window.depthwise ? " depthwise" : "");
    fputc('\n', stderr);
}

void cpu_profile_print(const cpu_plan *plan)
{
    double seconds[NN_OP_KINDS][2] = {0}, total = plan->packing_seconds;
    for (int i = 0; i < (int)plan->graph->ops->len; i++) {
        const nn_op *op = nn_op_at(plan->graph, i);
        seconds[op->kind][nn_op_is_conv(op->kind) && op->window.depthwise] += plan->tasks[i].seconds;
        total += plan->tasks[i].seconds;
        if (g_strcmp0(g_getenv("AVOCET_PROFILE"), "2") == 0)
            print_op(plan, i);
    }
    for (nn_op_kind kind = 0; kind < NN_OP_KINDS; kind++)
        for (int depthwise = 0; depthwise < 2; depthwise++)
            if (seconds[kind][depthwise] > 0)
                fprintf(stderr, "%9.1f ms %5.1f%%  %s%s\n", 1e3 * seconds[kind][depthwise],
                        100 * seconds[kind][depthwise] / total, depthwise ? "depthwise " : "",
                        nn_op_name(kind));
    fprintf(stderr, "%9.1f ms         packing weights\n%9.1f ms         in all, with %zu MB of arena\n",
            1e3 * plan->packing_seconds, 1e3 * total, plan->memory_size / 1000000);
}
