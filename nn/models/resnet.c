/* ResNet-18 and ResNet-50 (He et al., 2015; the stride is on the 3x3), under timm's tensor names. */
#include "nn/layers.h"
#include "nn/models/backbone.h"
#include "nn/models/names.h"

enum {
    FIRST_LATE_STAGE = 2
};

static nn_tensor conv(nn_graph *g, nn_tensor x, nn_conv_spec spec)
{
    spec.norm = (nn_norm){.epsilon = 1e-5F, .momentum = 0.1F, .unbiased = true};
    return nn_conv(g, x, spec);
}

static nn_tensor branch(nn_graph *g, nn_tensor x, const char *block, int width, int stride, bool bottleneck)
{
    const nn_conv_spec wide[] = {
        {.channels = width}, {.channels = width, .size = 3, .stride = stride}, {.channels = 4 * width}};
    const nn_conv_spec basic[] = {{.channels = width, .size = 3, .stride = stride},
                                  {.channels = width, .size = 3}};
    int count = bottleneck ? 3 : 2;
    for (int i = 0; i < count; i++) {
        nn_conv_spec spec = bottleneck ? wide[i] : basic[i];
        spec.name = NN_NAME("%s.conv%d", block, i + 1);
        spec.norm_name = NN_NAME("%s.bn%d", block, i + 1);
        spec.activation = i + 1 < count ? NN_RELU : NN_IDENTITY;
        x = conv(g, x, spec);
    }
    return x;
}

static nn_features build(nn_graph *g, nn_tensor image, const int depths[4], bool bottleneck,
                         float drop_connect)
{
    nn_tensor x = conv(
        g, image, (nn_conv_spec){"conv1", 64, 7, .stride = 2, .norm_name = "bn1", .activation = NN_RELU});
    x = nn_max_pool(g, x, 3, 2);
    int block = 0, last = depths[0] + depths[1] + depths[2] + depths[3] - 1;
    for (int stage = 0; stage < 4; stage++)
        for (int i = 0; i < depths[stage]; i++, block++) {
            if (stage == FIRST_LATE_STAGE && i == 0)
                nn_begin_late_layers(g);
            const char *name = NN_NAME("layer%d.%d", stage + 1, i);
            int stride = stage > 0 && i == 0 ? 2 : 1;
            nn_tensor y = branch(g, x, name, 64 << stage, stride, bottleneck);
            y = nn_drop_connect(g, y, drop_connect * (float)block / (float)last);
            int channels = nn_shape_of(g, y).c;
            if (channels != nn_shape_of(g, x).c)
                x = conv(g, x,
                         (nn_conv_spec){NN_NAME("%s.downsample.0", name), channels, .stride = stride,
                                        .norm_name = NN_NAME("%s.downsample.1", name)});
            x = nn_activate(g, nn_add(g, y, x), NN_RELU);
        }
    return (nn_features){x, nn_mean(g, x, NN_OVER_HW)};
}

static nn_features build_18(nn_graph *g, nn_tensor image, float drop_connect)
{
    return build(g, image, (const int[]){2, 2, 2, 2}, false, drop_connect);
}

static nn_features build_50(nn_graph *g, nn_tensor image, float drop_connect)
{
    return build(g, image, (const int[]){3, 4, 6, 3}, true, drop_connect);
}

static const char *const unused[] = {"fc.*", NULL};

const nn_backbone nn_resnet18 = {"resnet18", "timm/resnet18.a1_in1k", unused, 1, true, build_18};
const nn_backbone nn_resnet50 = {"resnet50", "timm/resnet50.tv_in1k", unused, 1, true, build_50};
