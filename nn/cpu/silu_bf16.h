/* SiLU and its slope over runs of bf16, from tables that fit in registers: faster than the exponential,
 * and within bf16's own rounding. Only for a processor with CPU_BF16. The result may overwrite an input. */
#pragma once

#include <stdint.h>

void cpu_silu_bf16(const uint16_t *x, uint16_t *y, int count);

/* dx = (dy * gain + shift * shift_factor) * the slope at x. `gain` and `shift` are both NULL, or neither. */
typedef struct {
    const uint16_t *dy, *gain, *shift, *x;
    uint16_t *dx;
    float shift_factor;
} cpu_silu_gradient;

void cpu_silu_slope_bf16(const cpu_silu_gradient *gradient, int count);
