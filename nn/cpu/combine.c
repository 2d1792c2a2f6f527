/* The element-wise pass. One loop holds its arithmetic. The forms that carry most of a network's elements get
 * their own compiled copy of that loop; any other form is widened to f32, a chunk at a time, and takes the
 * general copy. */
#include "nn/cpu/combine.h"

#include "nn/cpu/silu_bf16.h"

enum {
    CHUNK = 2048
};

enum {
    X = 1U << 0,
    GAIN = 1U << NN_COMBINE_GAIN,
    SHIFT = 1U << NN_COMBINE_SHIFT,
    ADDEND = 1U << NN_COMBINE_ADDEND,
    SAVED = 1U << NN_COMBINE_SAVED,
    WIDE = SAVED << 1, /* the gain and the shift are f32, whatever the type of the rest */
    IRREGULAR = WIDE << 1,
};

/* A run of elements that is contiguous in every tensor. */
typedef struct {
    const void *in[CPU_COMBINE_INPUTS];
    void *out;
    int count;
    float shift_factor;
} span;

AVO_INLINE float combine_values(nn_type type, unsigned form, nn_activation activation, float x, float gain,
                                float shift, float addend, float saved)
{
    float v = form & GAIN ? x * gain : x;
    v = form & SHIFT ? v + shift : v;
    v = form & ADDEND ? v + addend : v;
    return form & SAVED ? v * nn_slope_for(type, activation, saved) : nn_activate_for(type, activation, v);
}

AVO_INLINE void combine_span(nn_type type, unsigned form, nn_activation activation, span s)
{
    const void *x = s.in[0], *gain = s.in[NN_COMBINE_GAIN], *shift = s.in[NN_COMBINE_SHIFT];
    const void *addend = s.in[NN_COMBINE_ADDEND], *saved = s.in[NN_COMBINE_SAVED];
    if (type == NN_F32) {
#pragma omp simd
        for (int i = 0; i < s.count; i++)
            cpu_set(type, s.out, i,
                    combine_values(type, form, activation, cpu_get(type, x, i),
                                   form & GAIN ? cpu_get(type, gain, i) : 0,
                                   form & SHIFT ? cpu_get(type, shift, i) * s.shift_factor : 0,
                                   form & ADDEND ? cpu_get(type, addend, i) : 0,
                                   form & SAVED ? cpu_get(type, saved, i) : 0));
        return;
    }
    const nn_type vector = form & WIDE ? NN_F32 : type;
    const cpu_pair none = {0};
#pragma GCC ivdep
    for (int i = 0; i < s.count / 2; i++) {
        cpu_pair v = cpu_get_pair(type, x, i), g = form & GAIN ? cpu_get_pair(vector, gain, i) : none;
        cpu_pair b = form & SHIFT ? cpu_get_pair(vector, shift, i) : none;
        cpu_pair a = form & ADDEND ? cpu_get_pair(type, addend, i) : none,
                 z = form & SAVED ? cpu_get_pair(type, saved, i) : none;
        v.even =
            combine_values(type, form, activation, v.even, g.even, b.even * s.shift_factor, a.even, z.even);
        v.odd = combine_values(type, form, activation, v.odd, g.odd, b.odd * s.shift_factor, a.odd, z.odd);
        cpu_set_bf16_pair(s.out, i, v, form == (X | ADDEND));
    }
}

#define TRY_FORM(wanted_form, wanted_activation)                      \
    if (form == (wanted_form) && activation == (wanted_activation)) { \
        combine_span(type, wanted_form, wanted_activation, s);        \
        return true;                                                  \
    }

AVO_INLINE bool combine_silu(nn_type type, unsigned form, nn_activation activation, span s)
{
    if (type == NN_F32) {
        TRY_FORM(X, NN_SILU)
        TRY_FORM(X | SAVED, NN_SILU)
        TRY_FORM(X | GAIN | SHIFT | SAVED, NN_SILU)
        return false;
    }
#ifdef __x86_64__
    if (form == X) {
        cpu_silu_bf16(s.in[0], s.out, s.count);
        return true;
    }
    if (form == (X | SAVED) || form == (X | GAIN | SHIFT | SAVED)) {
        cpu_silu_gradient gradient = {
            s.in[0], s.in[NN_COMBINE_GAIN], s.in[NN_COMBINE_SHIFT], s.in[NN_COMBINE_SAVED],
            s.out,   s.shift_factor};
        cpu_silu_slope_bf16(&gradient, s.count);
        return true;
    }
#endif
    return false;
}

AVO_INLINE bool combine_common(nn_type type, unsigned form, nn_activation activation, span s)
{
    if (activation == NN_SILU && combine_silu(type, form, activation, s))
        return true;
    TRY_FORM(X, NN_RELU)
    TRY_FORM(X, NN_GELU)
    TRY_FORM(X, NN_SIGMOID)
    TRY_FORM(X | ADDEND, NN_RELU)
    TRY_FORM(X | GAIN, NN_IDENTITY)
    TRY_FORM(X | ADDEND, NN_IDENTITY)
    TRY_FORM(X | SAVED, NN_RELU)
    TRY_FORM(X | GAIN | SHIFT | WIDE, NN_IDENTITY)
    TRY_FORM(X | GAIN | SHIFT | WIDE, NN_RELU)
    TRY_FORM(X | GAIN | SHIFT | WIDE, NN_SILU)
    TRY_FORM(X | GAIN | SHIFT | ADDEND | WIDE, NN_RELU)
    return false;
}

/* The second half of any form: the activation or its slope. */
AVO_INLINE bool finish_widened(nn_type type, unsigned form, nn_activation activation, span s)
{
    TRY_FORM(X | SAVED, NN_SIGMOID)
    return combine_common(type, form, activation, s);
}

AVO_INLINE void combine_widened(const cpu_combination *c, span s)
{
    _Alignas(64) float wide[CPU_COMBINE_INPUTS][CHUNK];
    span w = {.out = wide[0], .count = s.count, .shift_factor = s.shift_factor};
    for (int k = 0; k < CPU_COMBINE_INPUTS; k++) {
        w.in[k] = wide[k];
        if (s.in[k] && c->in[k].shape.c == c->out.shape.c) {
            cpu_load(c->in[k].type, s.in[k], 0, s.count, wide[k]);
            continue;
        }
        float value = s.in[k] ? cpu_get(c->in[k].type, s.in[k], 0) : k == NN_COMBINE_GAIN ? 1.0F : 0.0F;
        for (int i = 0; i < s.count; i++)
            wide[k][i] = value;
    }
    combine_span(NN_F32, X | GAIN | SHIFT | ADDEND, NN_IDENTITY, w);
    finish_widened(NN_F32, s.in[NN_COMBINE_SAVED] ? X | SAVED : X, c->activation, w);
    cpu_store(c->out.type, s.out, 0, s.count, wide[0]);
}

/* How the work is cut: into rows of `length` elements, and each row into `chunks` spans. */
typedef struct {
    const cpu_combination *c;
    unsigned form;
    nn_shape rows; /* c is unused */
    size_t length, chunks;
    size_t strides[CPU_COMBINE_INPUTS][4];
} cutting;

static unsigned form_of(const cpu_combination *c)
{
    const cpu_tensor *gain = &c->in[NN_COMBINE_GAIN];
    unsigned form = gain->data && gain->type == NN_F32 && gain->shape.n == 1 &&
                            c->in[NN_COMBINE_SHIFT].data && !c->in[NN_COMBINE_SAVED].data
                        ? WIDE
                        : 0;
    for (int k = 0; k < CPU_COMBINE_INPUTS; k++) {
        nn_type expected = form & WIDE && 1U << k & (GAIN | SHIFT) ? NN_F32 : c->out.type;
        if (c->in[k].data)
            form |=
                1U << k | (c->in[k].type != expected || c->in[k].shape.c != c->out.shape.c ? IRREGULAR : 0);
    }
    return form;
}

static cutting cut(const cpu_combination *c)
{
    cutting t = {.c = c, .form = form_of(c), .rows = c->out.shape, .length = c->out.shape.c};
    bool flat = true;
    for (int k = 0; k < CPU_COMBINE_INPUTS; k++) {
        nn_shape s = c->in[k].shape;
        flat &= !c->in[k].data || nn_shape_equal(s, c->out.shape);
        t.strides[k][0] = s.n > 1 ? (size_t)s.h * s.w * s.c : 0;
        t.strides[k][1] = s.h > 1 ? (size_t)s.w * s.c : 0;
        t.strides[k][2] = s.w > 1 ? s.c : 0;
        t.strides[k][3] = s.c == c->out.shape.c;
    }
    if (flat) {
        t.rows = (nn_shape){1, 1, 1, 1};
        t.length = nn_shape_size(c->out.shape);
    }
    if (c->out.type == NN_BF16 && t.length % 2)
        t.form |= IRREGULAR;
    t.chunks = (t.length + CHUNK - 1) / CHUNK;
    return t;
}

/* Each item of `range` is one chunk of every pixel in one line of the output. */
CPU_VECTORISED static void combine_range(G_GNUC_UNUSED const cpu_call *call, const void *context,
                                         cpu_range range, G_GNUC_UNUSED int thread)
{
    const cutting *t = context;
    const cpu_combination *c = t->c;
    for (size_t item = range.first; item < range.end; item++) {
        size_t line = item / t->chunks, first = item % t->chunks * CHUNK;
        size_t n = line / t->rows.h, y = line % t->rows.h;
        span s = {.count = (int)MIN(CHUNK, t->length - first), .shift_factor = c->shift_factor};
        for (int x = 0; x < t->rows.w; x++) {
            for (int k = 0; k < CPU_COMBINE_INPUTS; k++) {
                const size_t *stride = t->strides[k];
                s.in[k] =
                    c->in[k].data
                        ? cpu_at(&c->in[k], n * stride[0] + y * stride[1] + x * stride[2] + first * stride[3])
                        : NULL;
            }
            s.out = cpu_at(&c->out, (line * t->rows.w + x) * t->length + first);
            if (!CPU_BY_TYPE(c->out.type, combine_common, t->form, c->activation, s))
                combine_widened(c, s);
        }
    }
}

void cpu_combine_tensors(const cpu_call *call, const cpu_combination *combination)
{
    cutting t = cut(combination);
    cpu_parallel(call, (size_t)t.rows.n * t.rows.h * t.chunks, combine_range, &t);
}

void cpu_finish_tensor(const cpu_call *call, cpu_tensor addend, nn_activation activation)
{
    cpu_combination ending = {
        .in = {call->out[0], [NN_COMBINE_ADDEND] = addend}, call->out[0], .activation = activation};
    if (addend.data || activation != NN_IDENTITY)
        cpu_combine_tensors(call, &ending);
}

static bool run(G_GNUC_UNUSED const void *state, const cpu_call *call, G_GNUC_UNUSED avo_error *err)
{
    cpu_combination c = {.out = call->out[0],
                         .activation = call->op->activation,
                         .shift_factor = call->op->combine.shift_factor};
    memcpy(c.in, call->in, sizeof c.in);
    cpu_combine_tensors(call, &c);
    return true;
}

const cpu_kernel cpu_combine = {.run = run};
