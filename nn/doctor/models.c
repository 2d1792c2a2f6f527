#include "nn/doctor/models.h"

#include "nn/layers.h"

static const nn_classifier_spec two_stage = {.backbone = &nn_efficientnetv2_b0,
                                             .drop_connect = 0.2F,
                                             .hidden_count = 3,
                                             .hidden = {1024, 512, 256},
                                             .norm = NN_HEAD_NORM_AFTER_RELU,
                                             .dropout = 0.3F,
                                             .classes = 525};
static const nn_classifier_spec sasp = {.backbone = &nn_resnet50,
                                        .epa = true,
                                        .csw = true,
                                        .hidden_count = 2,
                                        .hidden = {256, 128},
                                        .norm = NN_HEAD_NORM_BEFORE_RELU,
                                        .dropout = 0.3F,
                                        .classes = 200};
static const nn_classifier_spec tuned = {.backbone = &nn_efficientnetv2_b0,
                                         .drop_connect = 0.2F,
                                         .pool = NN_POOL_MAX,
                                         .dropout = 0.2F,
                                         .classes = 525};
static const nn_classifier_spec efficientnet = {.backbone = &nn_efficientnetv2_b0, .classes = 525};
static const nn_classifier_spec resnet18 = {.backbone = &nn_resnet18, .classes = 200};
static const nn_classifier_spec resnet50 = {.backbone = &nn_resnet50, .classes = 200};
static const nn_classifier_spec probe = {.backbone = &nn_dinov2_small, .dropout = 0.1F, .classes = 200};
static const nn_dinov2_dims toy_dinov2 = {128, 2};
static const nn_swin_dims toy_swin = {32, 3, {2, 1, 1, 1}};

/* clang-format off */
#define MODEL(name, when) {name, doctor_run_model, DOCTOR_##when}
#define CLASSIFIER(name, when, batch, spec, trains, kind) \
    {MODEL(name, when), {batch, 224}, {16, 64}, {6, 48}, &(spec), NN_TRAIN_##trains, NN_##kind, NULL, NULL}

static const doctor_model models[] = {
    CLASSIFIER("infer EfficientNetV2-B0", ALWAYS, 64, two_stage, NOTHING, ADAM),
    CLASSIFIER("infer ResNet-18", ALWAYS, 64, resnet18, NOTHING, ADAM),
    CLASSIFIER("infer SASP", FULL_ONLY, 64, sasp, NOTHING, ADAM),
    CLASSIFIER("train EfficientNetV2-B0, two-stage", ALWAYS, 32, two_stage, ALL_BUT_NORMS, ADAM),
    CLASSIFIER("train EfficientNetV2-B0, tuned", FULL_ONLY, 8, tuned, LATE_LAYERS, ADAM),
    CLASSIFIER("train EfficientNetV2-B0, with norms", FULL_ONLY, 32, efficientnet, ALL, SGD),
    CLASSIFIER("train ResNet-18", ALWAYS, 64, resnet18, ALL, SGD),
    CLASSIFIER("train ResNet-50", FULL_ONLY, 256, resnet50, ALL, SGD),
    CLASSIFIER("train SASP", ALWAYS, 32, sasp, ALL, SGD),
    {MODEL("train a head on DINOv2-small", FULL_ONLY), {64, 224}, {8, 56}, .classifier = &probe, .training = NN_TRAIN_ADDED},
    {MODEL("mask with DINOv2-small", FULL_ONLY), {8, 448}, {2, 448}, .dinov2 = &nn_dinov2_small_dims},
    {MODEL("mask with BiRefNet-lite", FULL_ONLY), {4, 1024}, {2, 256}, .birefnet = &nn_swin_tiny},
    {MODEL("mask with BiRefNet", FULL_ONLY), {4, 1024}, {1, 256}, .birefnet = &nn_swin_large},
    {MODEL("mask with a toy DINOv2", QUICK_ONLY), .quick = {2, 56}, .dinov2 = &toy_dinov2},
    {MODEL("mask with a toy BiRefNet", QUICK_ONLY), .quick = {2, 32}, .birefnet = &toy_swin},
};
/* clang-format on */

void doctor_add_models(GPtrArray *checks)
{
    for (size_t i = 0; i < G_N_ELEMENTS(models); i++)
        g_ptr_array_add(checks, (void *)&models[i].check);
}

doctor_network doctor_network_build(const doctor_model *model, nn_target target, doctor_extent extent)
{
    nn_graph *g = nn_graph_new(target, extent.batch);
    doctor_network network = {.g = g};
    nn_tensor image = nn_image(g, extent.size, extent.size, extent.size, extent.size);
    if (model->birefnet) {
        network.outputs[0] = nn_output(g, nn_birefnet(g, image, model->birefnet, NN_TO_TILES_BY_COLOUR));
    } else if (model->dinov2) {
        nn_dinov2_outputs found = nn_dinov2(g, image, *model->dinov2, NN_F32);
        network.outputs[0] = nn_output(g, found.tokens);
        network.outputs[1] = nn_output(g, found.attention);
    } else {
        network.outputs[0] =
            nn_output(g, nn_classifier_build(g, model->classifier, model->training, image).logits);
    }
    if (model->training != NN_TRAIN_NOTHING) {
        g->photo_count = extent.batch;
        network.loss = nn_add_loss(g, network.outputs[0], 0.1F);
        /* Adam's epsilon is large, as it would otherwise give full steps to gradients that are only rounding.
         */
        nn_update update = {.kind = model->optimiser,
                            .beta1 = 0.9F,
                            .beta2 = 0.999F,
                            .epsilon = 1e-2F,
                            .weight_decay = 1e-4F};
        nn_add_optimiser(g, (nn_optimiser){.update = update, .pretrained_rate = 0.5F});
    }
    return network;
}
