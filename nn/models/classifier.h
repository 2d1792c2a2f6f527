/* A classifier: a pretrained backbone, SASP's modules if asked for, pooling over the map, and a head.
 *
 * The backbone keeps its file's tensor names. The head's are head.fc1, head.bn1, head.fc2, ... and
 * head.classes. */
#pragma once

#include "nn/models/backbone.h"

enum {
    NN_MAX_HIDDEN = 4
};

/* Where each hidden layer of the head has a batch norm. */
typedef enum {
    NN_HEAD_NO_NORM,
    NN_HEAD_NORM_BEFORE_RELU, /* with PyTorch's defaults */
    NN_HEAD_NORM_AFTER_RELU,  /* with Keras's */
} nn_head_norm;

/* What the head reads of each channel of the map. */
typedef enum {
    NN_POOL_MEAN, /* for a transformer, its class token instead */
    NN_POOL_MAX,
} nn_pool;

typedef struct {
    const nn_backbone *backbone;
    float drop_connect;
    bool epa, csw;
    nn_pool pool;
    int hidden_count;
    int hidden[NN_MAX_HIDDEN]; /* widths */
    nn_head_norm norm;
    float dropout; /* after each hidden layer or, without any, on the features */
    int classes;
} nn_classifier_spec;

/* What a graph trains. The added layers are SASP's modules and the head. */
typedef enum {
    NN_TRAIN_NOTHING,       /* inference */
    NN_TRAIN_ADDED,         /* the backbone runs as in inference */
    NN_TRAIN_LATE_LAYERS,   /* so do its layers before stride 16, and all its batch norms */
    NN_TRAIN_ALL_BUT_NORMS, /* the backbone's batch norms stay frozen */
    NN_TRAIN_ALL,
} nn_classifier_training;

/* Glob patterns of the added layers' tensors. NULL-terminated. */
extern const char *const nn_classifier_added[];

/* None of these is an output until the caller makes it one. */
typedef struct {
    nn_tensor backbone_map;    /* [N,h,w,C] */
    nn_tensor map;             /* after SASP's modules; without them, backbone_map */
    nn_tensor features;        /* [N,1,1,C]: what the head reads */
    nn_tensor logits;          /* f32 [N,1,1,classes] */
    nn_tensor rows, columns;   /* EPA's strip responses, [N,h,1,C/4] and [N,1,w,C/4]; none without it */
    nn_tensor channel_weights; /* CSW's, [N,1,1,C]; none without it */
} nn_classifier;

/* Everything up to `features`; `logits` is none. Each of these three sets g->mode. */
nn_classifier nn_classifier_body(nn_graph *g, const nn_classifier_spec *spec, nn_classifier_training training,
                                 nn_tensor image);
/* The logits, from features in the graph's precision. */
nn_tensor nn_classifier_head(nn_graph *g, const nn_classifier_spec *spec, nn_classifier_training training,
                             nn_tensor features);
/* The body and then the head. */
nn_classifier nn_classifier_build(nn_graph *g, const nn_classifier_spec *spec,
                                  nn_classifier_training training, nn_tensor image);
