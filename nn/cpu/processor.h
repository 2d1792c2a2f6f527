/* What the processor can do, as far as oneDNN may use it: ONEDNN_MAX_CPU_ISA holds our kernels back too. */
#pragma once

#include <stdbool.h>

typedef enum {
    CPU_AVX2,
    CPU_AVX512,
    CPU_BF16,
    CPU_AMX, /* matrix units, which only oneDNN's kernels use */
} cpu_feature;

bool cpu_has(cpu_feature feature);

/* For functions that run only with CPU_BF16. */
#define CPU_BF16_TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512bf16")))
