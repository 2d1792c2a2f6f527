/* EfficientNetV2-B0 (Tan and Le, 2021), under timm's tensor names. */
#include "nn/layers.h"
#include "nn/models/backbone.h"
#include "nn/models/names.h"

typedef enum {
    PLAIN,
    FUSED,
    INVERTED
} block_kind;

static const struct {
    block_kind kind;
    int repeats, stride, expansion, channels;
} stages[] = {
    {PLAIN, 1, 1, 1, 16},    {FUSED, 2, 2, 4, 32},     {FUSED, 2, 2, 4, 48},
    {INVERTED, 3, 2, 4, 96}, {INVERTED, 5, 1, 6, 112}, {INVERTED, 8, 2, 6, 192},
};

enum {
    BLOCKS = 21,
    FIRST_LATE_STAGE = 3
};

/* A convolution with TensorFlow's padding and its batch norm, both named under `prefix`. */
static nn_tensor conv(nn_graph *g, nn_tensor x, const char *prefix, nn_conv_spec spec)
{
    spec.name = NN_NAME("%s%s", prefix, spec.name);
    spec.norm_name = NN_NAME("%s%s", prefix, spec.norm_name);
    spec.norm = (nn_norm){.epsilon = 1e-3F, .momentum = 0.1F, .unbiased = true};
    spec.same = true;
    return nn_conv(g, x, spec);
}

static nn_tensor squeeze_and_excite(nn_graph *g, nn_tensor x, const char *block, int width)
{
    nn_tensor gate = nn_mean(g, x, NN_OVER_HW);
    gate = nn_conv(
        g, gate,
        (nn_conv_spec){NN_NAME("%sse.conv_reduce", block), width, .bias = true, .activation = NN_SILU});
    gate = nn_conv(g, gate,
                   (nn_conv_spec){NN_NAME("%sse.conv_expand", block), nn_shape_of(g, x).c, .bias = true,
                                  .activation = NN_SIGMOID});
    return nn_multiply(g, x, gate);
}

static nn_tensor branch(nn_graph *g, nn_tensor x, const char *block, size_t stage, int stride)
{
    int inputs = nn_shape_of(g, x).c, expanded = inputs * stages[stage].expansion,
        outputs = stages[stage].channels;
    nn_conv_spec spatial = {.size = 3, .stride = stride, .norm_name = "bn1", .activation = NN_SILU};
    if (stages[stage].kind == PLAIN) {
        spatial.name = "conv";
        spatial.channels = outputs;
        return conv(g, x, block, spatial);
    }
    if (stages[stage].kind == FUSED) {
        spatial.name = "conv_exp";
        spatial.channels = expanded;
        return conv(g, conv(g, x, block, spatial), block,
                    (nn_conv_spec){"conv_pwl", outputs, .norm_name = "bn2"});
    }
    x = conv(g, x, block, (nn_conv_spec){"conv_pw", expanded, .norm_name = "bn1", .activation = NN_SILU});
    spatial.name = "conv_dw";
    spatial.norm_name = "bn2";
    spatial.depthwise = true;
    x = squeeze_and_excite(g, conv(g, x, block, spatial), block, inputs / 4);
    return conv(g, x, block, (nn_conv_spec){"conv_pwl", outputs, .norm_name = "bn3"});
}

static nn_features build(nn_graph *g, nn_tensor image, float drop_connect)
{
    nn_tensor x =
        conv(g, image, "",
             (nn_conv_spec){"conv_stem", 32, 3, .stride = 2, .norm_name = "bn1", .activation = NN_SILU});
    int block = 0;
    for (size_t stage = 0; stage < G_N_ELEMENTS(stages); stage++)
        for (int i = 0; i < stages[stage].repeats; i++, block++) {
            if (stage == FIRST_LATE_STAGE && i == 0)
                nn_begin_late_layers(g);
            nn_tensor y =
                branch(g, x, NN_NAME("blocks.%zu.%d.", stage, i), stage, i == 0 ? stages[stage].stride : 1);
            x = i == 0 ? y : nn_add(g, nn_drop_connect(g, y, drop_connect * (float)block / BLOCKS), x);
        }
    x = conv(g, x, "", (nn_conv_spec){"conv_head", 1280, .norm_name = "bn2", .activation = NN_SILU});
    return (nn_features){x, nn_mean(g, x, NN_OVER_HW)};
}

const nn_backbone nn_efficientnetv2_b0 = {
    .name = "efficientnetv2-b0",
    .repository = "timm/tf_efficientnetv2_b0.in1k",
    .unused = (const char *const[]){"classifier.*", NULL},
    .size_multiple = 1,
    .trainable = true,
    .build = build,
};
