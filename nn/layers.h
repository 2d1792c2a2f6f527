/* The layers that models are written in. `name` is the layer's prefix in the weights, such as
 * "layer1.0.conv1". */
#pragma once

#include "nn/graph.h"

typedef struct {
    float epsilon;
    float momentum; /* the weight of the batch's statistic, as in PyTorch */
    bool unbiased;  /* PyTorch's running variance; Keras's is biased */
} nn_norm;

typedef struct {
    const char *name;
    int channels;
    int size;   /* the kernel's side; 0 means 1 */
    int width;  /* if the kernel is not square: it is then size x width */
    int stride; /* 0 means 1 */
    bool same;  /* TensorFlow's padding; otherwise size / 2 on every side */
    bool valid; /* no padding */
    bool depthwise;
    bool bias;
    bool dense;            /* stored as [O,I] */
    bool f32;              /* the result is f32 whatever the graph's precision */
    const char *norm_name; /* a batch norm follows; if frozen, it is folded in */
    nn_norm norm;
    nn_activation activation;
} nn_conv_spec;

/* A backbone calls this before its first block of stride 16. */
void nn_begin_late_layers(nn_graph *g);

/* The fed samples, drawn at height x width and normalised with ImageNet's mean and deviation. */
nn_tensor nn_image(nn_graph *g, int source_height, int source_width, int height, int width);

nn_tensor nn_conv(nn_graph *g, nn_tensor x, nn_conv_spec spec);
/* A convolution with parameters that the caller made: for derived weights. `bias` may be none. Of `spec`,
 * only the geometry, `f32` and the activation count. */
nn_tensor nn_conv_with(nn_graph *g, nn_tensor x, nn_tensor weight, nn_tensor bias, nn_conv_spec spec);
/* A dense layer with a bias, over the channels. */
nn_tensor nn_dense(nn_graph *g, nn_tensor x, const char *name, int channels, nn_activation activation);
nn_tensor nn_batch_norm(nn_graph *g, nn_tensor x, const char *name, nn_norm norm);

nn_tensor nn_activate(nn_graph *g, nn_tensor x, nn_activation activation);
/* Either side may have size 1 on H, W or C. The result has the type of `a`. */
nn_tensor nn_add(nn_graph *g, nn_tensor a, nn_tensor b);
nn_tensor nn_multiply(nn_graph *g, nn_tensor a, nn_tensor b);
/* x in another float type; x itself if it has that type. */
nn_tensor nn_cast(nn_graph *g, nn_tensor x, nn_type type);

typedef enum {
    NN_OVER_H = 1,
    NN_OVER_W = 2,
    NN_OVER_HW = 3
} nn_axes;
nn_tensor nn_mean(nn_graph *g, nn_tensor x, nn_axes axes);
nn_tensor nn_max_pool(nn_graph *g, nn_tensor x, int size, int stride);
/* Each channel's largest value over the whole map, [N,1,1,C]. */
nn_tensor nn_largest(nn_graph *g, nn_tensor x);

/* Each returns x unless g->mode.dropout. */
nn_tensor nn_dropout(nn_graph *g, nn_tensor x, float rate);
nn_tensor nn_drop_connect(nn_graph *g, nn_tensor x, float rate);

nn_tensor nn_concat(nn_graph *g, const nn_tensor *parts, int count);
/* Forward only. shape.n is ignored. */
nn_tensor nn_slice(nn_graph *g, nn_tensor x, int y, int x0, int c, nn_shape shape);
