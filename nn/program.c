#include "nn/program.h"

#include "nn/device-impl.h"
#include "nn/fuse.h"

struct nn_program {
    const nn_backend *backend;
    const nn_graph *graph;
    void *plan;
};

nn_program *nn_program_new(nn_device *device, nn_graph *g, avo_error *err)
{
    g_assert(g->target.precision == device->traits.target.precision);
    nn_fuse(g);
    nn_program program = {device->backend, g, device->backend->compile(device->handle, g, err)};
    return program.plan ? g_memdup2(&program, sizeof program) : NULL;
}

void nn_program_free(nn_program *program)
{
    if (program)
        program->backend->release(program->plan);
    g_free(program);
}

bool nn_program_write(nn_program *program, nn_tensor t, const void *data, avo_error *err)
{
    g_assert(t && nn_info(program->graph, t)->role != NN_TEMPORARY);
    return program->backend->write(program->plan, t, data, err);
}

bool nn_program_read(nn_program *program, nn_tensor t, void *data, avo_error *err)
{
    nn_role role = nn_info(program->graph, t)->role;
    g_assert(t && role != NN_TEMPORARY && role != NN_CONSTANT);
    return program->backend->read(program->plan, t, data, err);
}

bool nn_program_run(nn_program *program, nn_step step, const nn_sample *samples, avo_error *err)
{
    g_assert(step.rows >= 1 && step.rows <= program->graph->batch);
    return program->backend->run(program->plan, &step, samples, err);
}

bool nn_program_load(nn_program *program, const nn_weights *weights, avo_error *err)
{
    const nn_graph *g = program->graph;
    for (int i = 0; i < (int)g->parameters->len; i++) {
        const nn_parameter *parameter = nn_parameter_at(g, i);
        g_autofree float *values = nn_parameter_values(g, parameter, weights, err);
        if (!values || !nn_program_write(program, parameter->tensor, values, err) ||
            (parameter->average && !nn_program_write(program, parameter->average, values, err)))
            return false;
    }
    return true;
}

/* The tensor that holds an aspect of a parameter, if any does. */
static nn_tensor holder(const nn_graph *g, const nn_parameter *parameter, nn_aspect aspect)
{
    if (aspect == NN_GRADIENTS)
        return parameter->gradient;
    return nn_info(g, parameter->tensor)->role == NN_STATE ? parameter->tensor : 0;
}

bool nn_program_store(nn_program *program, nn_aspect aspect, nn_weights *weights, avo_error *err)
{
    const nn_graph *g = program->graph;
    for (int i = 0; i < (int)g->parameters->len; i++) {
        nn_tensor t = holder(g, nn_parameter_at(g, i), aspect);
        if (!t)
            continue;
        g_autofree float *values = g_new(float, nn_shape_size(nn_shape_of(g, t)));
        if (!nn_program_read(program, t, values, err))
            return false;
        nn_parameter_put(g, nn_parameter_at(g, i), values, weights);
    }
    return true;
}
