/* Our own kernels for dense convolutions and their gradients. Each function returns NULL where it would not
 * beat oneDNN's. */
#pragma once

#include "nn/cpu/kernel.h"

/* 3x3 with a stride of 1, in all three directions. */
const cpu_kernel *cpu_winograd_for(const cpu_setup *setup);
/* Any gradient of weights that the threads can share. */
const cpu_kernel *cpu_patch_weight_grad_for(const cpu_setup *setup);
