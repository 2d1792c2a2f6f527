/* Trains a backbone with a linear class layer on given images, and writes what PyTorch is compared with:
 * DIR/first holds the first logits and gradients, and DIR/last the running totals and the final weights. */
#include "nn/layers.h"
#include "nn/models/backbone.h"
#include "nn/program.h"
#include "nn/training.h"
#include "tests/nn/state.h"

typedef struct {
    nn_device_options device;
    const char *head;
    bool batch_stats, sgd;
    int batch, steps;
    double rate;
} settings;

typedef struct {
    nn_graph *g;
    nn_program *program;
    nn_tensor logits;
    nn_loss loss;
} network;

static void build(const settings *s, const nn_backbone *backbone, nn_dims images, int classes, network *net)
{
    nn_graph *g = net->g;
    g->mode = (nn_mode){.trained = true, .batch_stats = s->batch_stats};
    nn_tensor image = nn_input(g, images.size[1], images.size[2], 3, g->target.precision);
    nn_conv_spec head = {s->head, classes, .bias = true, .dense = true, .f32 = true};
    net->logits = nn_output(g, nn_conv(g, backbone->build(g, image, 0).features, head));
    net->loss = nn_add_loss(g, net->logits, s->sgd ? 0.1F : 0);
    nn_update adam = {NN_ADAM, 0.9F, 0.999F, .epsilon = 1e-7F}, sgd = {NN_SGD, 0.9F, .weight_decay = 1e-4F};
    nn_add_optimiser(g, (nn_optimiser){s->sgd ? sgd : adam, .pretrained_rate = 1, .decay_vectors = true});
}

/* Rows past the data hold NaN, which must reach no result. */
static bool feed(const network *net, const nn_weights *data, nn_dims images, avo_error *err)
{
    const nn_tensor image = 1;
    size_t size = nn_shape_size(nn_shape_of(net->g, image));
    g_autofree float *values = g_new(float, size);
    g_autofree int32_t *labels = g_new0(int32_t, net->g->batch);
    if (!nn_weights_read(data, "labels", (nn_dims){1, {images.size[0]}}, values, err))
        return false;
    for (int n = 0; n < images.size[0]; n++)
        labels[n] = (int32_t)values[n];
    for (size_t i = 0; i < size; i++)
        values[i] = NAN;
    return nn_weights_read(data, "images", images, values, err) &&
           nn_program_write(net->program, image, values, err) &&
           nn_program_write(net->program, net->loss.labels, labels, err);
}

static bool save(const nn_weights *weights, const char *folder, const char *name, avo_error *err)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return nn_weights_save(weights, path, err);
}

static bool train(const settings *s, const network *net, int rows, const char *folder, avo_error *err)
{
    g_autoptr(nn_weights) first = nn_weights_new();
    g_autoptr(nn_weights) start = nn_weights_new();
    g_autoptr(nn_weights) last = nn_weights_new();
    float *logits =
        nn_weights_put(first, "logits", (nn_dims){2, {net->g->batch, nn_shape_of(net->g, net->logits).c}});
    nn_step step = {.rows = rows, .loss_weight = 1.0F / (float)rows, .learning_rate = (float)s->rate};
    if (!move_state(net->g, net->program, start, false, err) ||
        !nn_program_run(net->program, step, NULL, err) ||
        !nn_program_read(net->program, net->logits, logits, err) ||
        !nn_program_store(net->program, NN_GRADIENTS, first, err) ||
        !move_state(net->g, net->program, start, true, err))
        return false;
    float *running = nn_weights_put(last, "totals", (nn_dims){2, {s->steps, NN_TOTALS}});
    step.update = true;
    for (step.number = 1; step.number <= s->steps; step.number++, running += NN_TOTALS)
        if (!nn_program_run(net->program, step, NULL, err) ||
            !nn_program_read(net->program, net->loss.totals, running, err))
            return false;
    return nn_program_store(net->program, NN_VALUES, last, err) && save(first, folder, "first", err) &&
           save(last, folder, "last", err);
}

static bool drive(const settings *s, char **words, avo_error *err)
{
    const nn_backbone *backbone = nn_backbone_find(words[0], err);
    g_autoptr(nn_weights) weights = backbone ? nn_weights_open(words[1], err) : NULL;
    g_autoptr(nn_weights) data = weights ? nn_weights_open(words[2], err) : NULL;
    g_autoptr(nn_device) device = data ? nn_device_open(&s->device, err) : NULL;
    if (!device)
        return false;
    nn_dims images = *nn_weights_dims(data, "images");
    g_autoptr(nn_graph) g = nn_graph_new(nn_device_target(device), MAX(s->batch, images.size[0]));
    network net = {.g = g};
    build(s, backbone, images, 1000, &net);
    g_autoptr(nn_program) program = net.program = nn_program_new(device, g, err);
    return program && nn_weights_match(weights, g, NULL, err) && nn_program_load(program, weights, err) &&
           feed(&net, data, images, err) && train(s, &net, images.size[0], words[3], err);
}

int main(int argc, char **argv)
{
    settings s = {.head = "fc", .steps = 1};
    avo_option device[NN_DEVICE_OPTION_ROWS];
    nn_device_option_table(&s.device, device);
    const avo_option own[] = {
        {"head", 0, AVO_TEXT, &s.head, "NAME", .help = "the class layer"},
        {"batch-stats", .value = &s.batch_stats, .help = "train the batch norms"},
        {"sgd", .value = &s.sgd, .help = "SGD and label smoothing, not Adam"},
        {"batch", 0, AVO_INTEGER, &s.batch, "N", "the graph's rows", .max = 64},
        {"steps", 0, AVO_INTEGER, &s.steps, "N", "optimiser steps", .min = 1, .max = 100},
        {"rate", 0, AVO_REAL, &s.rate, "R", "learning rate", .max = 1},
        {0},
    };
    const avo_command command = {"drive", "BACKBONE WEIGHTS DATA DIR", "", "", 4,
                                 4,       .options = {own, device}};
    avo_arguments arguments;
    int status;
    if (!avo_command_parse(&command, argc, argv, &arguments, &status))
        return status;
    avo_error err;
    return avo_command_finish(&command, drive(&s, arguments.values, &err), &err);
}
