/* The static graph. A model builds the forward part with nn/layers.h; nn/training.h derives the rest.
 * Building cannot fail: a wrong shape is a bug in a model, and aborts. */
#pragma once

#include <glib.h>

#include "nn/op.h"

/* What a graph must know of the device that will run it. */
typedef struct {
    nn_type precision;  /* of activations */
    int image_channels; /* 3, or more where the first convolution wants padding */
} nn_target;

/* How a stored tensor starts when no file holds it. */
typedef enum {
    NN_ZEROS,
    NN_ONES,
    NN_GLOROT, /* uniform, as Keras starts a layer */
    NN_HE,     /* normal, by fan-in */
} nn_init;

enum {
    NN_MAX_RANK = 4,
    NN_MAX_SOURCES = 16
};

/* A shape as files give it: convolutions [O,I,kh,kw], dense layers [O,I]. */
typedef struct {
    int rank;
    int size[NN_MAX_RANK];
} nn_dims;

size_t nn_dims_size(nn_dims dims);

/* A tensor that the model expects in its weights. */
typedef struct {
    char *name;
    nn_dims dims;
    nn_init init;
    bool fresh; /* not part of the pretrained file */
} nn_stored;

/* Computes a parameter from the f32 values of its stored tensors, in the order given. `out` starts zeroed. */
typedef void (*nn_derive)(const float *const *stored, const void *arguments, nn_shape shape, float *out);

typedef struct {
    nn_tensor tensor;
    nn_tensor gradient; /* if it is trained, once the gradients are derived */
    nn_tensor average;  /* if the optimiser keeps one */
    bool trained;
    int source_count;
    int sources[NN_MAX_SOURCES]; /* into nn_graph.stored */
    nn_derive derive;            /* NULL: the one source, in the engine's layout */
    void *arguments;
} nn_parameter;

/* How the layers that are added next behave. A caller sets it before it builds each part of a model. */
typedef struct {
    bool trained;     /* weights and biases learn */
    bool batch_stats; /* batch norms use the batch's statistics, and learn; otherwise they are frozen */
    bool dropout;     /* dropout is active */
    bool fresh;       /* the pretrained file does not hold these layers */
    bool trains_late; /* `trained` and `dropout` come on at nn_begin_late_layers */
} nn_mode;

typedef struct {
    nn_target target;
    int batch;
    int64_t photo_count; /* the bound on nn_photo.id; 0 if no photo comes twice */
    nn_mode mode;
    GArray *tensors;    /* nn_tensor_info; the first is a placeholder for "none" */
    GArray *ops;        /* nn_op, in the order of running */
    GArray *stored;     /* nn_stored */
    GArray *parameters; /* nn_parameter */
    nn_tensor keys;     /* input u64 [N,1,1,1], each sample's dropout key; none without active dropout */
} nn_graph;

nn_graph *nn_graph_new(nn_target target, int batch);
void nn_graph_free(nn_graph *g);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nn_graph, nn_graph_free)

/* Pointers into a graph last until it next grows. */
nn_tensor_info *nn_info(const nn_graph *g, nn_tensor t);
nn_shape nn_shape_of(const nn_graph *g, nn_tensor t);
nn_op *nn_op_at(const nn_graph *g, int index);
nn_stored *nn_stored_at(const nn_graph *g, int index);
nn_parameter *nn_parameter_at(const nn_graph *g, int index);

nn_tensor nn_tensor_add(nn_graph *g, nn_tensor_info info);
/* A batched input of the given shape for each sample. */
nn_tensor nn_input(nn_graph *g, int h, int w, int c, nn_type type);
/* Makes an operation's result readable after a run, and returns it. Call it before any gradient is derived.
 */
nn_tensor nn_output(nn_graph *g, nn_tensor t);
/* An f32 tensor that lasts across runs. */
nn_tensor nn_state(nn_graph *g, nn_shape shape);
/* Appends `op` with a new batched temporary as out[0], and returns that. shape.n is ignored. */
nn_tensor nn_emit(nn_graph *g, nn_op op, nn_shape shape, nn_type type);

/* Declares the stored tensor "prefix.name" (or "prefix" if `name` is NULL), once, and returns its index. */
int nn_declare(nn_graph *g, const char *prefix, const char *name, nn_dims dims, nn_init init);
/* A stored tensor as a parameter, trained if g->mode says so. Convolutions become [O,kh,kw,I] (I may be
 * padded with zeros to `shape.c`), and depthwise ones [1,kh,kw,C]; other ranks keep their order. */
nn_tensor nn_parameter_add(nn_graph *g, int stored, nn_shape shape);
/* A stored tensor that an operation updates, and that no gradient reaches: a running statistic. */
nn_tensor nn_statistic_add(nn_graph *g, int stored, nn_shape shape);
/* A constant computed from stored tensors whenever weights are loaded. `arguments` is copied. */
nn_tensor nn_derived(nn_graph *g, nn_shape shape, const int *stored, int count, nn_derive derive,
                     const void *arguments, size_t arguments_size);
/* Values in the weights that the graph uses. */
size_t nn_graph_stored_values(const nn_graph *g);
