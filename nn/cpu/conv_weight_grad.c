/* The gradient of a convolution's weights by oneDNN, where no kernel of ours suits. It overwrites its result,
 * so that lands in scratch space and is scaled into the sum from there. */
#include "nn/cpu/conv_layouts.h"

typedef struct {
    cpu_primitive *primitive;
    cpu_primitive *unpacker; /* NULL for a matrix product, whose result is already in the engine's order */
    int rows;
    size_t plain_size, packed_size;
} weight_grad;

static void release(void *state)
{
    weight_grad *w = state;
    dnnl_primitive_destroy(w->primitive);
    dnnl_primitive_destroy(w->unpacker);
    g_free(w);
}

static bool prepare(cpu_setup *setup, void **state, avo_error *err)
{
    weight_grad *w = *state = g_new0(weight_grad, 1);
    g_auto(cpu_conv_layouts) l = cpu_conv_layouts_of(setup, setup->op->in[0], setup->op->in[1], NN_F32);
    g_autoptr(cpu_attributes) attributes = cpu_attributes_new(false);
    dnnl_primitive_desc_t descriptor = NULL;
    dnnl_status_t status = l.matrix
                               ? dnnl_matmul_primitive_desc_create(&descriptor, setup->engine, l.y, l.x, NULL,
                                                                   l.weights, attributes)
                               : dnnl_convolution_backward_weights_primitive_desc_create(
                                     &descriptor, setup->engine, dnnl_convolution_direct, l.x, l.any_weights,
                                     NULL, l.y, l.strides, NULL, l.before, l.after, NULL, attributes);
    w->primitive = cpu_primitive_new(status, descriptor, nn_op_name(setup->op->kind), err);
    if (!w->primitive)
        return false;
    w->rows = setup->rows;
    w->plain_size = cpu_aligned(dnnl_memory_desc_get_size(l.weights));
    w->packed_size = l.matrix ? 0 : cpu_primitive_size(w->primitive, DNNL_ARG_DIFF_WEIGHTS);
    setup->scratch_size =
        w->plain_size + w->packed_size + cpu_primitive_size(w->primitive, DNNL_ARG_SCRATCHPAD);
    if (!l.matrix)
        w->unpacker = cpu_reorder_new(
            setup->engine, cpu_primitive_layout(w->primitive, DNNL_ARG_DIFF_WEIGHTS), l.weights, err);
    return l.matrix || w->unpacker;
}

/* The primitive sums a fixed number of rows, and those past the call's hold anything. */
static void clear_spare_rows(const cpu_tensor *t, int rows)
{
    size_t used = nn_shape_size(t->shape);
    memset(cpu_at(t, used), 0, (rows - t->shape.n) * (used / t->shape.n) * nn_type_size(t->type));
}

CPU_VECTORISED static void add_scaled(const cpu_call *call, const void *context, cpu_range outputs,
                                      G_GNUC_UNUSED int thread)
{
    const float *gradient = context, *scale = call->in[NN_CONV_SCALE].data;
    float *sum = call->out[0].data;
    size_t length = nn_shape_size(call->out[0].shape) / call->out[0].shape.n;
    for (size_t o = outputs.first; o < outputs.end; o++) {
        float factor = scale ? scale[o] : 1;
#pragma omp simd
        for (size_t i = o * length; i < (o + 1) * length; i++)
            sum[i] += factor * gradient[i];
    }
}

static bool run(const void *state, const cpu_call *call, avo_error *err)
{
    const weight_grad *w = state;
    const cpu_tensor *x = &call->in[0], *dy = &call->in[1];
    clear_spare_rows(x, w->rows);
    clear_spare_rows(dy, w->rows);
    char *plain = call->scratch, *packed = plain + w->plain_size, *scratch = packed + w->packed_size;
    const cpu_argument product[] = {{DNNL_ARG_SRC, dy->data},
                                    {DNNL_ARG_WEIGHTS, x->data},
                                    {DNNL_ARG_DST, plain},
                                    {DNNL_ARG_SCRATCHPAD, scratch},
                                    {0}};
    const cpu_argument convolution[] = {{DNNL_ARG_SRC, x->data},
                                        {DNNL_ARG_DIFF_DST, dy->data},
                                        {DNNL_ARG_DIFF_WEIGHTS, packed},
                                        {DNNL_ARG_SCRATCHPAD, scratch},
                                        {0}};
    const cpu_argument unpack[] = {{DNNL_ARG_FROM, packed}, {DNNL_ARG_TO, plain}, {0}};
    if (!cpu_primitive_run(w->primitive, call->stream, w->unpacker ? convolution : product, err) ||
        (w->unpacker && !cpu_primitive_run(w->unpacker, call->stream, unpack, err)))
        return false;
    cpu_parallel(call, call->out[0].shape.n, add_scaled, plain);
    return true;
}

const cpu_kernel cpu_conv_weight_grad = {.prepare = prepare, .release = release, .run = run};
