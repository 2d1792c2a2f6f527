/* The layers without weights. Each emits one plain operation; nn/fuse.c merges them later. */
#include "nn/layers.h"

void nn_begin_late_layers(nn_graph *g)
{
    if (g->mode.trains_late)
        g->mode.trained = g->mode.dropout = true;
}

nn_tensor nn_image(nn_graph *g, int source_height, int source_width, int height, int width)
{
    static const float mean[3] = {0.485F, 0.456F, 0.406F}, deviation[3] = {0.229F, 0.224F, 0.225F};
    nn_op op = {NN_OP_WARP, .warp = {.source_height = source_height, .source_width = source_width}};
    for (int c = 0; c < 3; c++) {
        op.warp.gain[c] = 1 / (255 * deviation[c]);
        op.warp.shift[c] = -mean[c] / deviation[c];
    }
    return nn_emit(g, op, (nn_shape){0, height, width, g->target.image_channels}, g->target.precision);
}

/* Emits an operation whose result is like its first input. */
static nn_tensor emit_like_input(nn_graph *g, nn_op op)
{
    return nn_emit(g, op, nn_shape_of(g, op.in[0]), nn_info(g, op.in[0])->type);
}

nn_tensor nn_activate(nn_graph *g, nn_tensor x, nn_activation activation)
{
    return activation == NN_IDENTITY
               ? x
               : emit_like_input(g, (nn_op){NN_OP_COMBINE, {x}, .activation = activation});
}

static int broadcast(int a, int b)
{
    g_assert(a == b || a == 1 || b == 1);
    return MAX(a, b);
}

static nn_tensor combine_pair(nn_graph *g, nn_tensor a, nn_tensor b, int slot)
{
    nn_shape s = nn_shape_of(g, a), t = nn_shape_of(g, b);
    nn_op op = {.kind = NN_OP_COMBINE, .in = {a}};
    op.in[slot] = b;
    nn_shape shape = {0, broadcast(s.h, t.h), broadcast(s.w, t.w), broadcast(s.c, t.c)};
    return nn_emit(g, op, shape, nn_info(g, a)->type);
}

nn_tensor nn_add(nn_graph *g, nn_tensor a, nn_tensor b)
{
    return combine_pair(g, a, b, NN_COMBINE_ADDEND);
}

nn_tensor nn_multiply(nn_graph *g, nn_tensor a, nn_tensor b)
{
    return combine_pair(g, a, b, NN_COMBINE_GAIN);
}

nn_tensor nn_cast(nn_graph *g, nn_tensor x, nn_type type)
{
    if (nn_info(g, x)->type == type)
        return x;
    return nn_emit(g, (nn_op){.kind = NN_OP_COMBINE, .in = {x}}, nn_shape_of(g, x), type);
}

nn_tensor nn_mean(nn_graph *g, nn_tensor x, nn_axes axes)
{
    nn_shape in = nn_shape_of(g, x), out = in;
    out.h = axes & NN_OVER_H ? 1 : in.h;
    out.w = axes & NN_OVER_W ? 1 : in.w;
    float factor = (float)(out.h * out.w) / (float)(in.h * in.w);
    return nn_emit(g, (nn_op){NN_OP_REDUCE, {x}, .reduce = {factor}}, out, nn_info(g, x)->type);
}

nn_tensor nn_max_pool(nn_graph *g, nn_tensor x, int size, int stride)
{
    nn_shape shape = nn_shape_of(g, x);
    int pad = size / 2;
    shape.h = (shape.h + 2 * pad - size) / stride + 1;
    shape.w = (shape.w + 2 * pad - size) / stride + 1;
    nn_window window = {.height = size, .width = size, .stride = stride, .top = pad, .left = pad};
    return nn_emit(g, (nn_op){NN_OP_MAX_POOL, {x}, .window = window}, shape, nn_info(g, x)->type);
}

nn_tensor nn_largest(nn_graph *g, nn_tensor x)
{
    nn_shape shape = nn_shape_of(g, x);
    nn_window window = {.height = shape.h, .width = shape.w, .stride = 1};
    shape.h = shape.w = 1;
    return nn_emit(g, (nn_op){NN_OP_MAX_POOL, {x}, .window = window}, shape, nn_info(g, x)->type);
}

static nn_tensor drop(nn_graph *g, nn_tensor x, float rate, bool whole_sample)
{
    if (!g->mode.dropout || rate <= 0)
        return x;
    if (!g->keys)
        g->keys = nn_input(g, 1, 1, 1, NN_U64);
    /* Counting dropouts, not operations, gives a head the same draws with or without a frozen backbone. */
    int layer = 0;
    for (int i = 0; i < (int)g->ops->len; i++)
        layer += nn_op_at(g, i)->kind == NN_OP_DROPOUT;
    return emit_like_input(g, (nn_op){NN_OP_DROPOUT, {x, g->keys}, .dropout = {rate, layer, whole_sample}});
}

nn_tensor nn_dropout(nn_graph *g, nn_tensor x, float rate)
{
    return drop(g, x, rate, false);
}

nn_tensor nn_drop_connect(nn_graph *g, nn_tensor x, float rate)
{
    return drop(g, x, rate, true);
}

nn_tensor nn_concat(nn_graph *g, const nn_tensor *parts, int count)
{
    g_assert(count >= 2 && count <= NN_MAX_INPUTS);
    nn_op op = {.kind = NN_OP_CONCAT};
    nn_shape shape = nn_shape_of(g, parts[0]);
    shape.c = 0;
    for (int i = 0; i < count; i++) {
        nn_shape part = nn_shape_of(g, parts[i]);
        g_assert(part.h == shape.h && part.w == shape.w);
        op.in[i] = parts[i];
        shape.c += part.c;
    }
    return nn_emit(g, op, shape, nn_info(g, parts[0])->type);
}

nn_tensor nn_slice(nn_graph *g, nn_tensor x, int y, int x0, int c, nn_shape shape)
{
    nn_shape whole = nn_shape_of(g, x);
    g_assert(y + shape.h <= whole.h && x0 + shape.w <= whole.w && c + shape.c <= whole.c);
    return nn_emit(g, (nn_op){NN_OP_SLICE, {x}, .origin = {y, x0, c}}, shape, nn_info(g, x)->type);
}
