/* The gradients of a depthwise convolution for which oneDNN has no fast NHWC kernel: that of its weights, and
 * that of its input when it has a stride. */
#include "nn/cpu/kernel.h"

enum {
    BLOCK = 64
}; /* channels whose sums stay in registers */

AVO_INLINE void add_products(nn_type type, const void *x, const void *dy, int count, float *restrict sum)
{
    if (type == NN_F32 || count < BLOCK) {
        for (int c = 0; c < count; c++)
            sum[c] += cpu_get(type, x, c) * cpu_get(type, dy, c);
        return;
    }
    for (int i = 0; i < BLOCK / 2; i++) { /* the even channels, then the odd */
        cpu_pair a = cpu_get_pair(type, x, i), b = cpu_get_pair(type, dy, i);
        sum[i] += a.even * b.even;
        sum[BLOCK / 2 + i] += a.odd * b.odd;
    }
}

AVO_INLINE void sum_tap(nn_type type, const cpu_call *call, int n, int tap, int channel, int count)
{
    const cpu_tensor *x = &call->in[0], *dy = &call->in[1];
    nn_window w = call->op->window;
    int i = tap / w.width, j = tap % w.width, channels = x->shape.c;
    cpu_range rows = cpu_tap_reach(i, w.top, w.stride, x->shape.h, dy->shape.h);
    cpu_range columns = cpu_tap_reach(j, w.left, w.stride, x->shape.w, dy->shape.w);
    size_t pixel_size = channels * (type == NN_F32 ? sizeof(float) : sizeof(uint16_t));
    float sum[BLOCK] = {0};
    for (size_t row = rows.first; row < rows.end; row++) {
        size_t x_row = (size_t)n * x->shape.h + row * w.stride + i - w.top;
        const char *in =
            cpu_at(x, (x_row * x->shape.w + columns.first * w.stride + j - w.left) * channels + channel);
        const char *out =
            cpu_at(dy, (((size_t)n * dy->shape.h + row) * dy->shape.w + columns.first) * channels + channel);
        for (size_t k = 0; k < columns.end - columns.first; k++)
            add_products(type, in + k * w.stride * pixel_size, out + k * pixel_size, count, sum);
    }
    float ordered[BLOCK];
    for (int k = 0; k < BLOCK / 2; k++) {
        bool paired = type != NN_F32 && count == BLOCK;
        ordered[2 * k] = sum[paired ? k : 2 * k];
        ordered[2 * k + 1] = sum[paired ? BLOCK / 2 + k : 2 * k + 1];
    }
    const float *scale = call->in[NN_CONV_SCALE].data;
    float *gradient = (float *)call->out[0].data + tap * channels + channel;
    for (int c = 0; c < count; c++)
        gradient[c] += ordered[c] * (scale ? scale[channel + c] : 1);
}

AVO_INLINE void sum_blocks_as(nn_type type, const cpu_call *call, cpu_range blocks)
{
    for (int n = 0; n < call->in[0].shape.n; n++)
        for (int channel = (int)blocks.first * BLOCK; channel < (int)blocks.end * BLOCK; channel += BLOCK)
            for (int tap = 0; tap < call->op->window.height * call->op->window.width; tap++) {
                int left = call->in[0].shape.c - channel;
                if (left >= BLOCK)
                    sum_tap(type, call, n, tap, channel, BLOCK);
                else
                    sum_tap(type, call, n, tap, channel, left);
            }
}

CPU_VECTORISED static void sum_blocks(const cpu_call *call, G_GNUC_UNUSED const void *context,
                                      cpu_range blocks, G_GNUC_UNUSED int thread)
{
    CPU_BY_TYPE(call->in[0].type, sum_blocks_as, call, blocks);
}

AVO_INLINE void gather_block(nn_type type, const cpu_call *call, size_t pixel, int channel, int count)
{
    const cpu_tensor *dy = &call->in[0], *dx = &call->out[0];
    nn_window w = call->op->window;
    int channels = dx->shape.c;
    int y = (int)(pixel / dx->shape.w % dx->shape.h) + w.top, x = (int)(pixel % dx->shape.w) + w.left;
    size_t n = pixel / dx->shape.w / dx->shape.h;
    float sum[BLOCK] = {0};
    for (int i = y % w.stride, row = y / w.stride; i < w.height && row >= 0; i += w.stride, row--)
        for (int j = x % w.stride, column = x / w.stride; j < w.width && column >= 0;
             j += w.stride, column--) {
            if (row >= dy->shape.h || column >= dy->shape.w)
                continue;
            const float *weights =
                cpu_at(&call->in[NN_CONV_WEIGHT], (size_t)(i * w.width + j) * channels + channel);
            size_t out = ((n * dy->shape.h + row) * dy->shape.w + column) * channels + channel;
            for (int c = 0; c < count; c++)
                sum[c] += weights[c] * cpu_get(type, dy->data, out + c);
        }
    const float *scale = call->in[NN_CONV_SCALE].data;
    const void *addend = call->in[NN_CONV_ADDEND].data;
    for (int c = 0; scale && c < count; c++)
        sum[c] *= scale[channel + c];
    for (int c = 0; addend && c < count; c++)
        sum[c] += cpu_get(type, addend, pixel * channels + channel + c);
    cpu_store(type, dx->data, pixel * channels + channel, count, sum);
}

AVO_INLINE void gather_pixels_as(nn_type type, const cpu_call *call, cpu_range pixels)
{
    int channels = call->out[0].shape.c;
    for (size_t pixel = pixels.first; pixel < pixels.end; pixel++) {
        int channel = 0;
        for (; channel + BLOCK <= channels; channel += BLOCK)
            gather_block(type, call, pixel, channel, BLOCK);
        if (channel < channels)
            gather_block(type, call, pixel, channel, channels - channel);
    }
}

CPU_VECTORISED static void gather_pixels(const cpu_call *call, G_GNUC_UNUSED const void *context,
                                         cpu_range pixels, G_GNUC_UNUSED int thread)
{
    CPU_BY_TYPE(call->in[0].type, gather_pixels_as, call, pixels);
}

static bool run(G_GNUC_UNUSED const void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    if (call->op->kind == NN_OP_CONV_WEIGHT_GRAD)
        cpu_parallel(call, cpu_divide_up(call->in[0].shape.c, BLOCK), sum_blocks, NULL);
    else
        cpu_parallel(call, cpu_pixels(&call->out[0]), gather_pixels, NULL);
    return true;
}

const cpu_kernel cpu_depthwise_grad = {.run = run};
