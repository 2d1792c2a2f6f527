/* Which kernel runs which operation. */
#include "nn/cpu/choices.h"
#include "nn/cpu/processor.h"

extern const cpu_kernel cpu_warp, cpu_conv, cpu_conv_weight_grad, cpu_depthwise_grad, cpu_combine, cpu_reduce,
    cpu_batch_norm, cpu_batch_norm_grad, cpu_max_pool, cpu_max_pool_grad, cpu_dropout, cpu_concat_or_slice,
    cpu_loss, cpu_update, cpu_layer_norm, cpu_attention, cpu_window_attention, cpu_resize, cpu_deform_conv,
    cpu_rearrange;

/* Our kernels run on the vector units, and so cannot match oneDNN's on matrix units. */
static const cpu_kernel *own_convolution(const cpu_setup *setup)
{
    if (setup->graph->target.precision == NN_BF16 && cpu_has(CPU_AMX))
        return NULL;
    const cpu_kernel *kernel = cpu_winograd_for(setup);
    return kernel ? kernel : cpu_patch_weight_grad_for(setup);
}

const cpu_kernel *cpu_kernel_for(const cpu_setup *setup)
{
    static const cpu_kernel *const kernels[NN_OP_KINDS] = {
        [NN_OP_WARP] = &cpu_warp,
        [NN_OP_CONV] = &cpu_conv,
        [NN_OP_CONV_INPUT_GRAD] = &cpu_conv,
        [NN_OP_CONV_WEIGHT_GRAD] = &cpu_conv_weight_grad,
        [NN_OP_COMBINE] = &cpu_combine,
        [NN_OP_REDUCE] = &cpu_reduce,
        [NN_OP_BATCH_NORM] = &cpu_batch_norm,
        [NN_OP_BATCH_NORM_GRAD] = &cpu_batch_norm_grad,
        [NN_OP_MAX_POOL] = &cpu_max_pool,
        [NN_OP_MAX_POOL_GRAD] = &cpu_max_pool_grad,
        [NN_OP_DROPOUT] = &cpu_dropout,
        [NN_OP_CONCAT] = &cpu_concat_or_slice,
        [NN_OP_SLICE] = &cpu_concat_or_slice,
        [NN_OP_LOSS] = &cpu_loss,
        [NN_OP_UPDATE] = &cpu_update,
        [NN_OP_LAYER_NORM] = &cpu_layer_norm,
        [NN_OP_ATTENTION] = &cpu_attention,
        [NN_OP_WINDOW_ATTENTION] = &cpu_window_attention,
        [NN_OP_RESIZE] = &cpu_resize,
        [NN_OP_DEFORM_CONV] = &cpu_deform_conv,
        [NN_OP_REARRANGE] = &cpu_rearrange,
    };
    const nn_op *op = setup->op;
    bool strided_input_grad = op->kind == NN_OP_CONV_INPUT_GRAD && op->window.stride > 1;
    if ((op->kind == NN_OP_CONV_WEIGHT_GRAD || strided_input_grad) && op->window.depthwise)
        return &cpu_depthwise_grad;
    const cpu_kernel *own = nn_op_is_conv(op->kind) && !op->window.depthwise ? own_convolution(setup) : NULL;
    return own ? own : kernels[op->kind];
}
