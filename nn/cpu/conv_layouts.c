#include "nn/cpu/conv_layouts.h"

#include "nn/cpu/patches.h"

static cpu_layout *image_layout(const cpu_setup *setup, nn_tensor t)
{
    nn_shape s = nn_shape_of(setup->graph, t);
    return cpu_layout_new(nn_info(setup->graph, t)->type, 4, (dnnl_dims_t){setup->rows, s.c, s.h, s.w},
                          (dnnl_dims_t){(int64_t)s.h * s.w * s.c, 1, (int64_t)s.w * s.c, s.c});
}

static cpu_layout *matrix_layout(const cpu_setup *setup, nn_tensor t, bool transposed)
{
    nn_shape s = nn_shape_of(setup->graph, t);
    int64_t pixels = (int64_t)setup->rows * s.h * s.w;
    nn_type type = nn_info(setup->graph, t)->type;
    return transposed ? cpu_layout_new(type, 2, (dnnl_dims_t){s.c, pixels}, (dnnl_dims_t){1, s.c})
                      : cpu_layout_new(type, 2, (dnnl_dims_t){pixels, s.c}, (dnnl_dims_t){s.c, 1});
}

static void set_weights(cpu_conv_layouts *l, nn_type type, int rank, const dnnl_dims_t dims,
                        const dnnl_dims_t strides)
{
    l->weights = cpu_layout_new(type, rank, dims, strides);
    l->any_weights = cpu_layout_new(type, rank, dims, NULL);
}

cpu_conv_layouts cpu_conv_layouts_of(const cpu_setup *setup, nn_tensor x, nn_tensor y, nn_type weight_type)
{
    nn_window w = setup->op->window;
    nn_shape in = nn_shape_of(setup->graph, x), out = nn_shape_of(setup->graph, y);
    int64_t row = (int64_t)w.width * in.c;
    cpu_conv_layouts l = {
        .matrix = cpu_window_is_point(w) && !w.depthwise,
        .strides = {w.stride, w.stride},
        .before = {w.top, w.left},
        .after = {MAX((out.h - 1) * w.stride + w.height - in.h - w.top, 0),
                  MAX((out.w - 1) * w.stride + w.width - in.w - w.left, 0)},
    };
    /* As products: y = x w', dx = dy w, and dw = dy' x. */
    l.x = l.matrix ? matrix_layout(setup, x, false) : image_layout(setup, x);
    l.y = l.matrix ? matrix_layout(setup, y, setup->op->kind == NN_OP_CONV_WEIGHT_GRAD)
                   : image_layout(setup, y);
    if (l.matrix && setup->op->kind == NN_OP_CONV)
        set_weights(&l, weight_type, 2, (dnnl_dims_t){in.c, out.c}, (dnnl_dims_t){1, in.c});
    else if (l.matrix)
        set_weights(&l, weight_type, 2, (dnnl_dims_t){out.c, in.c}, (dnnl_dims_t){in.c, 1});
    else if (w.depthwise)
        set_weights(&l, weight_type, 5, (dnnl_dims_t){in.c, 1, 1, w.height, w.width},
                    (dnnl_dims_t){1, 1, 1, row, in.c});
    else
        set_weights(&l, weight_type, 4, (dnnl_dims_t){out.c, in.c, w.height, w.width},
                    (dnnl_dims_t){w.height * row, 1, row, in.c});
    return l;
}

void cpu_conv_layouts_clear(cpu_conv_layouts *layouts)
{
    dnnl_memory_desc_destroy(layouts->x);
    dnnl_memory_desc_destroy(layouts->y);
    dnnl_memory_desc_destroy(layouts->weights);
    dnnl_memory_desc_destroy(layouts->any_weights);
}
