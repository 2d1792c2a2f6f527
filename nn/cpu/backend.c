/* The CPU back end's table: oneDNN for matrix work, OpenMP loops for the rest. */
#include <omp.h>

#include "nn/backend.h"
#include "nn/cpu/plan.h"
#include "nn/cpu/processor.h"

static void close_device(void *handle)
{
    cpu_device *device = handle;
    for (int i = 0; i < device->threads; i++)
        dnnl_stream_destroy(device->streams[i]);
    dnnl_engine_destroy(device->engine);
    g_free(device->streams);
    g_free(device);
}

static void *open_device(const nn_backend_request *request, nn_backend_traits *traits, avo_error *err)
{
    nn_type fastest = cpu_has(CPU_BF16) ? NN_BF16 : NN_F32;
    nn_type precision = request->automatic_precision ? fastest : request->precision;
    if (precision != NN_F32 && precision != fastest) {
        avo_fail(err, "this processor has no %s arithmetic; use --precision auto or f32",
                 nn_type_name(precision));
        return NULL;
    }
    *traits = (nn_backend_traits){.target = {precision, 3}};
    g_snprintf(traits->description, sizeof traits->description, "%d thread%s%s", request->threads,
               request->threads == 1 ? "" : "s",
               cpu_has(CPU_AVX512) ? ", AVX-512"
               : cpu_has(CPU_AVX2) ? ", AVX2"
                                   : "");
    cpu_device *device = g_new0(cpu_device, 1);
    device->threads = request->threads;
    device->streams = g_new0(dnnl_stream_t, device->threads);
    dnnl_status_t status = dnnl_engine_create(&device->engine, dnnl_cpu, 0);
    for (int i = 0; status == dnnl_success && i < device->threads; i++)
        status = dnnl_stream_create(&device->streams[i], device->engine, dnnl_stream_default_flags);
    if (cpu_dnnl_check(status, "starting", err))
        return device;
    close_device(device);
    return NULL;
}

static void release(void *handle)
{
    cpu_plan *plan = handle;
    if (plan->profiled)
        cpu_profile_print(plan);
    for (guint i = 0; i < plan->graph->ops->len; i++)
        if (plan->tasks[i].state)
            plan->tasks[i].kernel->release(plan->tasks[i].state);
    cpu_plan_free_memory(plan);
    g_array_unref(plan->stretches);
    g_free(plan->tasks);
    g_free(plan->places);
    g_free(plan);
}

static bool prepare(cpu_plan *plan, int index, avo_error *err)
{
    cpu_task *task = &plan->tasks[index];
    const cpu_stretch *stretch = cpu_stretch_at(plan, task->stretch);
    cpu_setup setup = {.graph = plan->graph,
                       .op = nn_op_at(plan->graph, index),
                       .engine = plan->device->engine,
                       .rows = stretch->rows,
                       .threads = stretch->sliced ? 1 : plan->device->threads};
    task->kernel = cpu_kernel_for(&setup);
    omp_set_num_threads(setup.threads); /* oneDNN plans for this many */
    bool ok = !task->kernel->prepare || task->kernel->prepare(&setup, &task->state, err);
    task->scratch_size = setup.scratch_size;
    return ok;
}

static void *compile(void *device, const nn_graph *g, avo_error *err)
{
    cpu_plan *plan = g_new0(cpu_plan, 1);
    plan->device = device;
    plan->graph = g;
    plan->tasks = g_new0(cpu_task, g->ops->len);
    plan->places = g_new0(cpu_place, g->tensors->len);
    plan->profiled = g_getenv("AVOCET_PROFILE") != NULL;
    cpu_plan_schedule(plan);
    bool ok = true;
    for (int i = 0; ok && i < (int)g->ops->len; i++)
        ok = prepare(plan, i, err);
    omp_set_num_threads(plan->device->threads);
    if (ok && cpu_plan_allocate(plan, err))
        return plan;
    release(plan);
    return NULL;
}

const nn_backend nn_cpu_backend = {open_device,    close_device,  compile,     release,
                                   cpu_plan_write, cpu_plan_read, cpu_plan_run};
