/* The sigmoid and the slope are each a parabola on each of 31 pieces of -10..10, and constant beyond. */
#include "nn/cpu/silu_bf16.h"

#ifdef __x86_64__
#include <glib.h>
#include <immintrin.h>

#include "nn/arithmetic.h"
#include "nn/cpu/processor.h"

enum {
    PIECES = 32,
    LAST = PIECES / 2 - 1, /* pieces on each side of the one round zero */
    STEP = 32              /* elements in a register */
};

static const float pieces_per_unit = 1.5F;

/* By power of x, then by piece. A piece left of zero has its number modulo PIECES. */
typedef struct {
    _Alignas(64) float coefficients[3][PIECES];
} curve;

typedef struct {
    curve sigmoid, slope;
} curves;

static float silu_slope(float x)
{
    return nn_activation_slope(NN_SILU, x);
}

/* Each parabola passes through its piece's three Chebyshev points. */
static void fit(float (*function)(float), curve *c)
{
    const double reach = sqrt(3) / 4 / pieces_per_unit;
    for (int piece = 1 - LAST; piece < LAST; piece++) {
        double x = piece / (double)pieces_per_unit, middle = function((float)x);
        double left = function((float)(x - reach)), right = function((float)(x + reach));
        double rise = (right - left) / (2 * reach), bend = (right + left - 2 * middle) / (2 * reach * reach);
        int at = (piece + PIECES) % PIECES;
        c->coefficients[0][at] = (float)(middle - rise * x + bend * x * x);
        c->coefficients[1][at] = (float)(rise - 2 * bend * x);
        c->coefficients[2][at] = (float)bend;
    }
    c->coefficients[0][LAST] = 1;
}

static const curves *tables(void)
{
    static curves both;
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        fit(nn_sigmoid, &both.sigmoid);
        fit(silu_slope, &both.slope);
        g_once_init_leave(&ready, 1);
    }
    return &both;
}

/* A curve in registers. */
typedef struct {
    __m512 coefficients[3][2];
} held_curve;

CPU_BF16_TARGET AVO_INLINE held_curve hold(const curve *c)
{
    held_curve held;
    for (int power = 0; power < 3; power++)
        for (int half = 0; half < 2; half++)
            held.coefficients[power][half] = _mm512_load_ps(c->coefficients[power] + half * PIECES / 2);
    return held;
}

CPU_BF16_TARGET AVO_INLINE __m512 look_up(const __m512 table[2], __m512i piece)
{
    return _mm512_permutex2var_ps(table[0], piece, table[1]);
}

CPU_BF16_TARGET AVO_INLINE __m512 evaluate(const held_curve *c, __m512 x)
{
    enum {
        SMALLER_MAGNITUDE = 2
    };
    x = _mm512_range_ps(x, _mm512_set1_ps(LAST / pieces_per_unit), SMALLER_MAGNITUDE);
    __m512i piece = (__m512i)(x * pieces_per_unit + 12582912.0F); /* leaves an integer in the low bits */
    return (look_up(c->coefficients[2], piece) * x + look_up(c->coefficients[1], piece)) * x +
           look_up(c->coefficients[0], piece);
}

typedef struct {
    __m512 low, high;
} halves;

CPU_BF16_TARGET AVO_INLINE halves load(const uint16_t *from, __mmask32 mask)
{
    __m512i words = _mm512_maskz_loadu_epi16(mask, from);
    return (halves){(__m512)_mm512_slli_epi32(words, 16), (__m512)(words & _mm512_set1_epi32(~0xffff))};
}

CPU_BF16_TARGET AVO_INLINE void store(uint16_t *to, __mmask32 mask, __m512 low, __m512 high)
{
    const __m512i interleaved = _mm512_set_epi16(31, 15, 30, 14, 29, 13, 28, 12, 27, 11, 26, 10, 25, 9, 24, 8,
                                                 23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    __m512i words = _mm512_permutexvar_epi16(interleaved, (__m512i)_mm512_cvtne2ps_pbh(high, low));
    if (mask == ~0U)
        _mm512_storeu_si512(to, words);
    else
        _mm512_mask_storeu_epi16(to, mask, words);
}

CPU_BF16_TARGET AVO_INLINE void silu_step(const held_curve *sigmoid, const uint16_t *x, uint16_t *y,
                                          __mmask32 mask)
{
    halves v = load(x, mask);
    store(y, mask, v.low * evaluate(sigmoid, v.low), v.high * evaluate(sigmoid, v.high));
}

/* Masked moves are slow from memory, so only the last step has a real mask. */
CPU_BF16_TARGET void cpu_silu_bf16(const uint16_t *x, uint16_t *y, int count)
{
    const held_curve sigmoid = hold(&tables()->sigmoid);
    int i = 0;
    for (; i + STEP <= count; i += STEP)
        silu_step(&sigmoid, x + i, y + i, ~0U);
    if (i < count)
        silu_step(&sigmoid, x + i, y + i, (1U << (count - i)) - 1);
}

CPU_BF16_TARGET AVO_INLINE void slope_step(const held_curve *slope, cpu_silu_gradient g, int i,
                                           __mmask32 mask)
{
    halves v = load(g.dy + i, mask), x = load(g.x + i, mask);
    if (g.gain) {
        halves gain = load(g.gain + i, mask), shift = load(g.shift + i, mask);
        v.low = v.low * gain.low + shift.low * g.shift_factor;
        v.high = v.high * gain.high + shift.high * g.shift_factor;
    }
    store(g.dx + i, mask, v.low * evaluate(slope, x.low), v.high * evaluate(slope, x.high));
}

CPU_BF16_TARGET void cpu_silu_slope_bf16(const cpu_silu_gradient *gradient, int count)
{
    const held_curve slope = hold(&tables()->slope);
    const cpu_silu_gradient g = *gradient;
    int i = 0;
    for (; i + STEP <= count; i += STEP)
        slope_step(&slope, g, i, ~0U);
    if (i < count)
        slope_step(&slope, g, i, (1U << (count - i)) - 1);
}
#endif
