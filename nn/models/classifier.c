#include "nn/models/classifier.h"

#include "nn/layers.h"
#include "nn/models/names.h"
#include "nn/models/sasp.h"

const char *const nn_classifier_added[] = {"epa.*", "csw.*", "head.*", NULL};

static const nn_norm pytorch_norm = {.epsilon = 1e-5F, .momentum = 0.1F, .unbiased = true};
static const nn_norm keras_norm = {.epsilon = 1e-3F, .momentum = 0.01F};

static nn_mode added_mode(nn_classifier_training training)
{
    bool learns = training != NN_TRAIN_NOTHING;
    return (nn_mode){.trained = learns, .batch_stats = learns, .dropout = learns, .fresh = true};
}

nn_classifier nn_classifier_body(nn_graph *g, const nn_classifier_spec *spec, nn_classifier_training training,
                                 nn_tensor image)
{
    bool tuned = training >= NN_TRAIN_ALL_BUT_NORMS;
    g->mode = (nn_mode){.trained = tuned,
                        .batch_stats = training == NN_TRAIN_ALL,
                        .dropout = tuned,
                        .trains_late = training == NN_TRAIN_LATE_LAYERS};
    nn_features backbone = spec->backbone->build(g, image, spec->drop_connect);
    nn_classifier net = {.backbone_map = backbone.map, .map = backbone.map, .features = backbone.features};

    g->mode = added_mode(training);
    if (spec->epa) {
        nn_epa epa = nn_sasp_epa(g, net.map);
        net.map = epa.map;
        net.rows = epa.rows;
        net.columns = epa.columns;
    }
    if (spec->csw) {
        nn_csw csw = nn_sasp_csw(g, net.map);
        net.map = csw.map;
        net.channel_weights = csw.weights;
    }
    if (spec->pool == NN_POOL_MAX)
        net.features = nn_largest(g, net.map);
    else if (net.map != backbone.map)
        net.features = nn_mean(g, net.map, NN_OVER_HW);
    return net;
}

static nn_tensor hidden_layer(nn_graph *g, const nn_classifier_spec *spec, int index, nn_tensor x)
{
    const char *name = NN_NAME("head.fc%d", index + 1);
    const char *norm_name = NN_NAME("head.bn%d", index + 1);
    bool norm_first = spec->norm == NN_HEAD_NORM_BEFORE_RELU;
    x = nn_conv(g, x,
                (nn_conv_spec){.name = name,
                               .channels = spec->hidden[index],
                               .dense = true,
                               .bias = !norm_first, /* the norm would cancel it */
                               .norm_name = norm_first ? norm_name : NULL,
                               .norm = pytorch_norm,
                               .activation = NN_RELU});
    if (spec->norm == NN_HEAD_NORM_AFTER_RELU)
        x = nn_batch_norm(g, x, norm_name, keras_norm);
    return nn_dropout(g, x, spec->dropout);
}

nn_tensor nn_classifier_head(nn_graph *g, const nn_classifier_spec *spec, nn_classifier_training training,
                             nn_tensor features)
{
    g->mode = added_mode(training);
    nn_tensor x = spec->hidden_count ? features : nn_dropout(g, features, spec->dropout);
    for (int i = 0; i < spec->hidden_count; i++)
        x = hidden_layer(g, spec, i, x);

    guint first = g->stored->len;
    nn_tensor logits = nn_conv(
        g, x,
        (nn_conv_spec){
            .name = "head.classes", .channels = spec->classes, .dense = true, .bias = true, .f32 = true});
    /* A lone linear layer has no symmetry to break, and few photos would never unlearn a random start. */
    if (!spec->hidden_count)
        for (guint i = first; i < g->stored->len; i++)
            g_array_index(g->stored, nn_stored, i).init = NN_ZEROS;
    return logits;
}

nn_classifier nn_classifier_build(nn_graph *g, const nn_classifier_spec *spec,
                                  nn_classifier_training training, nn_tensor image)
{
    nn_classifier net = nn_classifier_body(g, spec, training, image);
    net.logits = nn_classifier_head(g, spec, training, net.features);
    return net;
}
