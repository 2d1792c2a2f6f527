/* Convolution and its input's gradient: the two directions that read packed weights. */
#include "nn/cpu/combine.h"
#include "nn/cpu/conv_layouts.h"

typedef struct {
    cpu_primitive *primitive, *packer;
    void *weights;
    nn_type precision;
    int from, to;   /* oneDNN's names for the input and the result */
    bool rectifies; /* the primitive applies the activation */
} conv;

static void release(void *state)
{
    conv *c = state;
    dnnl_primitive_destroy(c->primitive);
    dnnl_primitive_destroy(c->packer);
    g_aligned_free(c->weights);
    g_free(c);
}

static dnnl_status_t describe_forward(const cpu_setup *setup, const cpu_conv_layouts *l, conv *c,
                                      dnnl_primitive_desc_t *descriptor)
{
    const nn_op *op = setup->op;
    int channels = nn_shape_of(setup->graph, op->out[0]).c;
    g_autoptr(cpu_layout) bias = NULL;
    if (op->in[NN_CONV_BIAS])
        bias = l->matrix ? cpu_layout_new(NN_F32, 2, (dnnl_dims_t){1, channels}, (dnnl_dims_t){channels, 1})
                         : cpu_layout_new(NN_F32, 1, (dnnl_dims_t){channels}, (dnnl_dims_t){1});
    /* Our own pass over the result beats oneDNN's endings, but for a lone ReLU. */
    c->rectifies = op->activation == NN_RELU && !op->in[NN_CONV_ADDEND];
    g_autoptr(cpu_attributes) attributes = cpu_attributes_new(c->rectifies);
    if (l->matrix)
        return dnnl_matmul_primitive_desc_create(descriptor, setup->engine, l->x, l->any_weights, bias, l->y,
                                                 attributes);
    return dnnl_convolution_forward_primitive_desc_create(
        descriptor, setup->engine, dnnl_forward_inference, dnnl_convolution_direct, l->x, l->any_weights,
        bias, l->y, l->strides, NULL, l->before, l->after, attributes);
}

static dnnl_status_t describe_backward(const cpu_setup *setup, const cpu_conv_layouts *l, conv *c,
                                       dnnl_primitive_desc_t *descriptor)
{
    g_autoptr(cpu_attributes) attributes = cpu_attributes_new(false);
    if (l->matrix)
        return dnnl_matmul_primitive_desc_create(descriptor, setup->engine, l->y, l->any_weights, NULL, l->x,
                                                 attributes);
    c->from = DNNL_ARG_DIFF_DST;
    c->to = DNNL_ARG_DIFF_SRC;
    return dnnl_convolution_backward_data_primitive_desc_create(
        descriptor, setup->engine, dnnl_convolution_direct, l->x, l->any_weights, l->y, l->strides, NULL,
        l->before, l->after, NULL, attributes);
}

static bool prepare(cpu_setup *setup, void **state, avo_error *err)
{
    const nn_op *op = setup->op;
    bool forward = op->kind == NN_OP_CONV;
    conv *c = *state = g_new(conv, 1);
    *c = (conv){.precision = setup->graph->target.precision, .from = DNNL_ARG_SRC, .to = DNNL_ARG_DST};
    g_auto(cpu_conv_layouts) l = cpu_conv_layouts_of(setup, forward ? op->in[0] : op->out[0],
                                                     forward ? op->out[0] : op->in[0], c->precision);
    dnnl_primitive_desc_t descriptor = NULL;
    dnnl_status_t status =
        forward ? describe_forward(setup, &l, c, &descriptor) : describe_backward(setup, &l, c, &descriptor);
    c->primitive = cpu_primitive_new(status, descriptor, nn_op_name(op->kind), err);
    if (!c->primitive)
        return false;
    setup->scratch_size = cpu_primitive_size(c->primitive, DNNL_ARG_SCRATCHPAD);
    c->weights = g_aligned_alloc(1, cpu_primitive_size(c->primitive, DNNL_ARG_WEIGHTS), 64);
    c->packer =
        cpu_reorder_new(setup->engine, l.weights, cpu_primitive_layout(c->primitive, DNNL_ARG_WEIGHTS), err);
    return c->packer != NULL;
}

AVO_INLINE void scale_as(nn_type type, const cpu_call *call, void *scaled)
{
    const cpu_tensor *w = &call->in[NN_CONV_WEIGHT];
    const float *values = w->data, *scale = call->in[NN_CONV_SCALE].data;
    if (scale && call->op->window.depthwise) {
        for (size_t at = 0; at < nn_shape_size(w->shape); at += w->shape.c)
#pragma omp simd
            for (int c = 0; c < w->shape.c; c++)
                cpu_set(type, scaled, at + c, values[at + c] * scale[c]);
        return;
    }
    size_t length = nn_shape_size(w->shape) / w->shape.n;
    for (int o = 0; o < w->shape.n; o++) {
        float factor = scale ? scale[o] : 1;
#pragma omp simd
        for (size_t i = o * length; i < (o + 1) * length; i++)
            cpu_set(type, scaled, i, values[i] * factor);
    }
}

CPU_VECTORISED static void scale_weights(nn_type type, const cpu_call *call, void *scaled)
{
    CPU_BY_TYPE(type, scale_as, call, scaled);
}

static bool pack(void *state, const cpu_call *call, avo_error *err)
{
    const conv *c = state;
    g_autofree void *scaled = g_malloc(cpu_primitive_size(c->packer, DNNL_ARG_FROM));
    scale_weights(c->precision, call, scaled);
    return cpu_primitive_run(c->packer, call->stream,
                             (cpu_argument[]){{DNNL_ARG_FROM, scaled}, {DNNL_ARG_TO, c->weights}, {0}}, err);
}

static bool run(const void *state, const cpu_call *call, avo_error *err)
{
    const conv *c = state;
    const cpu_argument arguments[] = {
        {c->from, call->in[0].data},
        {DNNL_ARG_WEIGHTS, c->weights},
        {DNNL_ARG_BIAS, call->in[NN_CONV_BIAS].data},
        {c->to, call->out[0].data},
        {DNNL_ARG_SCRATCHPAD, call->scratch},
        {0},
    };
    if (!cpu_primitive_run(c->primitive, call->stream, arguments, err))
        return false;
    cpu_finish_tensor(call, call->in[NN_CONV_ADDEND], c->rectifies ? NN_IDENTITY : call->op->activation);
    return true;
}

const cpu_kernel cpu_conv = {prepare, release, run, pack, CPU_CONV_PACKED};
