/* All that a program's runs change, for tests that go back to an earlier moment. */
#pragma once

#include "nn/program.h"

/* Moves it into `state`, or with `restore` out of it. */
static inline bool move_state(const nn_graph *g, nn_program *program, nn_weights *state, bool restore,
                              avo_error *err)
{
    for (nn_tensor t = 1; t < (nn_tensor)g->tensors->len; t++) {
        const nn_tensor_info *info = nn_info(g, t);
        if (info->role != NN_STATE || info->base)
            continue;
        nn_dims dims = {1, {(int)nn_shape_size(info->shape)}};
        g_autofree char *name = g_strdup_printf("%d", t);
        g_autofree float *values = g_new(float, nn_dims_size(dims));
        if (restore ? !nn_weights_read(state, name, dims, values, err) ||
                          !nn_program_write(program, t, values, err)
                    : !nn_program_read(program, t, nn_weights_put(state, name, dims), err))
            return false;
    }
    return true;
}
