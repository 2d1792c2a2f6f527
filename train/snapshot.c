#include "train/snapshot.h"

#include <math.h>
#include <string.h>

/* Where an aspect of a parameter lies. The optimiser keeps a group of parameters in one tensor. */
typedef struct {
    nn_tensor whole; /* none if the parameter has no such aspect */
    size_t offset;
} place;

struct train_snapshot {
    const nn_graph *g;
    train_aspect aspect;
    place *places;  /* by parameter */
    float **wholes; /* by tensor; NULL for those that it does not hold */
};

static place locate(const nn_graph *g, const nn_parameter *parameter, train_aspect aspect)
{
    const nn_tensor_info *info = nn_info(g, parameter->tensor);
    if (info->role != NN_STATE)
        return (place){0};
    if (!info->base)
        return (place){aspect <= TRAIN_AVERAGES ? parameter->tensor : 0, 0};
    const nn_op *update = nn_op_at(g, (int)g->ops->len - 1);
    while (update->kind != NN_OP_UPDATE || update->out[0] != info->base)
        update--;
    const nn_tensor by_aspect[] = {update->out[0], update->out[4] ? update->out[4] : update->out[0],
                                   update->out[2], update->out[3]};
    return (place){by_aspect[aspect], info->offset};
}

static size_t size_of(const nn_graph *g, nn_tensor t)
{
    return nn_shape_size(nn_shape_of(g, t));
}

static nn_tensor tensor_count(const train_snapshot *snapshot)
{
    return (nn_tensor)snapshot->g->tensors->len;
}

train_snapshot *train_snapshot_new(const nn_graph *g, train_aspect aspect)
{
    train_snapshot snapshot = {g, aspect, g_new(place, g->parameters->len), g_new0(float *, g->tensors->len)};
    for (int i = 0; i < (int)g->parameters->len; i++) {
        snapshot.places[i] = locate(g, nn_parameter_at(g, i), aspect);
        nn_tensor whole = snapshot.places[i].whole;
        if (whole && !snapshot.wholes[whole])
            snapshot.wholes[whole] = g_new0(float, size_of(g, whole));
    }
    return g_memdup2(&snapshot, sizeof snapshot);
}

train_snapshot *train_snapshot_copy(const train_snapshot *snapshot)
{
    train_snapshot *copy = train_snapshot_new(snapshot->g, snapshot->aspect);
    for (nn_tensor t = 1; t < tensor_count(snapshot); t++)
        if (copy->wholes[t])
            memcpy(copy->wholes[t], snapshot->wholes[t], size_of(snapshot->g, t) * sizeof(float));
    return copy;
}

void train_snapshot_free(train_snapshot *snapshot)
{
    for (nn_tensor t = 1; t < tensor_count(snapshot); t++)
        g_free(snapshot->wholes[t]);
    g_free(snapshot->wholes);
    g_free(snapshot->places);
    g_free(snapshot);
}

bool train_snapshot_take(train_snapshot *snapshot, nn_program *program, avo_error *err)
{
    for (nn_tensor t = 1; t < tensor_count(snapshot); t++)
        if (snapshot->wholes[t] && !nn_program_read(program, t, snapshot->wholes[t], err))
            return false;
    return true;
}

bool train_snapshot_restore(const train_snapshot *snapshot, nn_program *program, avo_error *err)
{
    for (nn_tensor t = 1; t < tensor_count(snapshot); t++)
        if (snapshot->wholes[t] && !nn_program_write(program, t, snapshot->wholes[t], err))
            return false;
    return true;
}

bool train_snapshot_is_finite(const train_snapshot *snapshot)
{
    bool finite = true;
    for (nn_tensor t = 1; t < tensor_count(snapshot); t++)
        for (size_t i = 0, count = snapshot->wholes[t] ? size_of(snapshot->g, t) : 0; i < count; i++)
            finite &= isfinite(snapshot->wholes[t][i]) != 0;
    return finite;
}

/* NULL if the snapshot holds nothing of that parameter. */
static float *values_of(const train_snapshot *snapshot, int parameter)
{
    place at = snapshot->places[parameter];
    return at.whole ? snapshot->wholes[at.whole] + at.offset : NULL;
}

static const nn_stored *stored_of(const nn_graph *g, int parameter)
{
    return nn_stored_at(g, nn_parameter_at(g, parameter)->sources[0]);
}

void train_snapshot_put(const train_snapshot *snapshot, const char *prefix, nn_weights *weights)
{
    const nn_graph *g = snapshot->g;
    for (int i = 0; i < (int)g->parameters->len; i++) {
        if (!values_of(snapshot, i))
            continue;
        const nn_stored *stored = stored_of(g, i);
        g_autofree char *name = g_strconcat(prefix, stored->name, NULL);
        g_autoptr(nn_weights) alone = nn_weights_new();
        nn_parameter_put(g, nn_parameter_at(g, i), values_of(snapshot, i), alone);
        avo_error never;
        if (!nn_weights_read(alone, stored->name, stored->dims, nn_weights_put(weights, name, stored->dims),
                             &never))
            g_assert_not_reached();
    }
}

bool train_snapshot_get(train_snapshot *snapshot, const char *prefix, const nn_weights *weights,
                        avo_error *err)
{
    const nn_graph *g = snapshot->g;
    for (int i = 0; i < (int)g->parameters->len; i++) {
        if (!values_of(snapshot, i))
            continue;
        const nn_stored *stored = stored_of(g, i);
        g_autofree char *name = g_strconcat(prefix, stored->name, NULL);
        g_autoptr(nn_weights) alone = nn_weights_new();
        if (!nn_weights_read(weights, name, stored->dims, nn_weights_put(alone, stored->name, stored->dims),
                             err))
            return false;
        g_autofree float *values = nn_parameter_values(g, nn_parameter_at(g, i), alone, err);
        if (!values)
            return false;
        memcpy(values_of(snapshot, i), values, size_of(g, nn_parameter_at(g, i)->tensor) * sizeof *values);
    }
    return true;
}

/* From a stored name to the number, plus one, of the parameter that the snapshot holds under it. */
static GHashTable *held_parameters(const train_snapshot *snapshot)
{
    GHashTable *numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < (int)snapshot->g->parameters->len; i++)
        if (values_of(snapshot, i))
            g_hash_table_insert(numbers, stored_of(snapshot->g, i)->name, GINT_TO_POINTER(i + 1));
    return numbers;
}

bool train_snapshot_lend(const train_snapshot *snapshot, const nn_graph *g, nn_program *program,
                         nn_weights *weights, avo_error *err)
{
    g_autoptr(GHashTable) held = held_parameters(snapshot);
    for (int i = 0; i < (int)g->parameters->len; i++) {
        const nn_parameter *parameter = nn_parameter_at(g, i);
        const float *values = NULL;
        for (int s = 0; s < parameter->source_count; s++) {
            const char *name = nn_stored_at(g, parameter->sources[s])->name;
            int number = GPOINTER_TO_INT(g_hash_table_lookup(held, name)) - 1;
            if (number < 0)
                continue;
            const nn_parameter *own = nn_parameter_at(snapshot->g, number);
            if (!parameter->derive &&
                nn_shape_equal(nn_shape_of(g, parameter->tensor), nn_shape_of(snapshot->g, own->tensor)))
                values = values_of(snapshot, number);
            else
                nn_parameter_put(snapshot->g, own, values_of(snapshot, number), weights);
        }
        g_autofree float *read = values ? NULL : nn_parameter_values(g, parameter, weights, err);
        if ((!values && !read) || !nn_program_write(program, parameter->tensor, values ? values : read, err))
            return false;
    }
    return true;
}
