/* A graph made runnable on a device. One thread at a time may use a program. */
#pragma once

#include "nn/device.h"
#include "nn/warp.h"
#include "nn/weights.h"

typedef struct nn_program nn_program;

/* Fuses and plans the graph. The device and the graph must outlive the program. */
AVO_CHECKED nn_program *nn_program_new(nn_device *device, nn_graph *g, avo_error *err);
void nn_program_free(nn_program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nn_program, nn_program_free)

/* Sets every parameter, and starts the averages there. It may be called again with other weights. */
AVO_CHECKED bool nn_program_load(nn_program *program, const nn_weights *weights, avo_error *err);

typedef enum {
    NN_VALUES,    /* trained parameters and running statistics */
    NN_GRADIENTS, /* the gradients summed since the last update */
} nn_aspect;
/* Puts what training changes into `weights`, under the stored names and layouts. */
AVO_CHECKED bool nn_program_store(nn_program *program, nn_aspect aspect, nn_weights *weights, avo_error *err);

/* Whole tensors, with all of the graph's rows. Host data is f32 for every float type. */
AVO_CHECKED bool nn_program_write(nn_program *program, nn_tensor t, const void *data, avo_error *err);
AVO_CHECKED bool nn_program_read(nn_program *program, nn_tensor t, void *data, avo_error *err);

/* Runs step.rows samples; for inference, `rows` is all that `step` needs. `samples` feeds the graph's
 * nn_image, and is NULL if it has none. */
AVO_CHECKED bool nn_program_run(nn_program *program, nn_step step, const nn_sample *samples, avo_error *err);
