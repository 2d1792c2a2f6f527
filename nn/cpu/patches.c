#include "nn/cpu/patches.h"

bool cpu_patches_reach(const cpu_patches *p, cpu_range columns)
{
    nn_shape in = p->x->shape;
    nn_window w = p->window;
    for (int tap = (int)columns.first / in.c; tap * in.c < (int)columns.end; tap++) {
        cpu_range down = cpu_tap_reach(tap / w.width, w.top, w.stride, in.h, p->out.h);
        cpu_range across = cpu_tap_reach(tap % w.width, w.left, w.stride, in.w, p->out.w);
        if (down.first < down.end && across.first < across.end)
            return true;
    }
    return false;
}

/* Copies `size` bytes from `start` in a line of the image, with zeros for those outside it. */
AVO_INLINE void copy_run(const char *line, long line_size, long start, long size, char *to)
{
    if (start >= 0 && start + size + CPU_PATCH_SPILL <= line_size) {
        for (long i = 0; i < size; i += CPU_PATCH_SPILL)
            memcpy(to + i, line + start + i, CPU_PATCH_SPILL);
        return;
    }
    long first = CLAMP(-start, 0, size), end = CLAMP(line_size - start, first, size);
    memset(to, 0, first);
    if (first < end)
        memcpy(to + first, line + start + first, end - first);
    memset(to + end, 0, size - end);
}

/* The part of each patch that is `size` bytes from `skipped` on, in row `i` of the window. */
static void gather_window_row(const cpu_patches *p, cpu_range pixels, int i, long skipped, long size,
                              char *to, size_t stride)
{
    const nn_shape in = p->x->shape, out = p->out;
    const nn_window w = p->window;
    const long pixel_size = in.c * (long)nn_type_size(p->x->type), line_size = in.w * pixel_size;
    for (long pixel = (long)pixels.first; pixel < (long)pixels.end;) {
        long line = pixel / out.w, y = line % out.h * w.stride + i - w.top;
        long end = MIN((line + 1) * out.w, (long)pixels.end);
        long start = (pixel % out.w * w.stride - w.left) * pixel_size + skipped;
        bool inside = y >= 0 && y < in.h;
        const char *from = (const char *)p->x->data + (inside ? line / out.h * in.h + y : 0) * line_size;
        for (; pixel < end; pixel++, start += w.stride * pixel_size, to += stride)
            copy_run(from, inside ? line_size : 0, start, size, to);
    }
}

void cpu_patches_gather(const cpu_patches *p, cpu_range pixels, cpu_range columns, char *to, size_t stride)
{
    size_t run = (size_t)p->window.width * p->x->shape.c, size = nn_type_size(p->x->type);
    for (size_t first = columns.first, end; first < columns.end; first = end) {
        end = MIN((first / run + 1) * run, columns.end);
        gather_window_row(p, pixels, (int)(first / run), (long)(first % run * size),
                          (long)((end - first) * size), to + (first - columns.first) * size, stride);
    }
}
