#include "train/learner.h"

#include <string.h>

#include "train/schedule.h"

static nn_optimiser optimiser_of(const train_stage *stage)
{
    return (nn_optimiser){
        .update = {.kind = stage->optimiser,
                   .beta1 = (float)stage->momentum,
                   .beta2 = 0.999F,
                   .epsilon = 1e-7F,
                   .weight_decay = (float)stage->weight_decay},
        .pretrained_rate = (float)stage->backbone_rate,
        .decay_vectors = stage->optimiser == NN_SGD, /* as each is usually run */
        .average = stage->average > 0,
    };
}

static void build(train_learner *learner)
{
    const train_model *model = learner->session->model;
    nn_graph *g = learner->graph;
    nn_classifier_training training = train_stage_training(learner->stage);
    nn_tensor logits;
    if (learner->features) {
        learner->features_input = train_model_features(model, g);
        learner->inputs = g_new0(float, nn_shape_size(nn_shape_of(g, learner->features_input)));
        logits = nn_classifier_head(g, &model->spec, training, learner->features_input);
    } else {
        const train_session *session = learner->session;
        g->photo_count = augment_row_count(session->set);
        learner->batch = augment_batch_new(session->set, g->batch, true, nn_device_threads(session->device));
        logits = nn_classifier_build(g, &model->spec, training, train_model_image(model, g)).logits;
    }
    learner->loss = nn_add_loss(g, logits, (float)learner->stage->label_smoothing);
    nn_add_optimiser(g, optimiser_of(learner->stage));
}

train_learner *train_learner_new(const train_session *session, const train_stage *stage,
                                 const train_features *features, avo_error *err)
{
    int rows = MIN(train_piece_limit(session->recipe->micro_batch), augment_sampler_count(session->sampler));
    g_autoptr(train_learner) learner = g_new(train_learner, 1);
    *learner = (train_learner){
        .graph = nn_graph_new(nn_device_target(session->device), rows),
        .session = session,
        .stage = stage,
        .features = features,
        .draws = g_new0(augment_draw, rows),
        .labels = g_new0(int32_t, rows),
        .keys = g_new0(uint64_t, rows),
    };
    build(learner);
    learner->program = nn_program_new(session->device, learner->graph, err);
    if (!learner->program || !nn_program_load(learner->program, session->model->weights, err))
        return NULL;
    return g_steal_pointer(&learner);
}

void train_learner_free(train_learner *learner)
{
    g_clear_pointer(&learner->program, nn_program_free);
    g_clear_pointer(&learner->batch, augment_batch_free);
    nn_graph_free(learner->graph);
    g_free(learner->draws);
    g_free(learner->labels);
    g_free(learner->keys);
    g_free(learner->inputs);
    g_free(learner);
}

static bool run_on_features(train_learner *learner, nn_step step, avo_error *err)
{
    size_t width = nn_shape_of(learner->graph, learner->features_input).c;
    for (int i = 0; i < step.rows; i++) {
        const augment_draw *draw = &learner->draws[i];
        memcpy(learner->inputs + i * width, train_features_of(learner->features, draw->row, draw->warp.show),
               width * sizeof(float));
    }
    return nn_program_write(learner->program, learner->features_input, learner->inputs, err) &&
           nn_program_run(learner->program, step, NULL, err);
}

static bool run_on_photos(train_learner *learner, nn_step step, avo_error *err)
{
    const nn_sample *samples = augment_batch_load(learner->batch, learner->draws, step.rows, err);
    return samples && nn_program_run(learner->program, step, samples, err);
}

static bool run_micro_batch(train_learner *learner, const train_batch *batch, int first, nn_step step,
                            avo_error *err)
{
    for (int i = 0; i < step.rows; i++) {
        augment_draw draw = augment_sampler_draw(learner->session->sampler, batch->stage, batch->epoch,
                                                 batch->samples[first + i]);
        learner->draws[i] = draw;
        learner->labels[i] = draw.row->label;
        learner->keys[i] = avo_key_for(draw.key, "dropout");
    }
    nn_tensor keys = learner->graph->keys;
    if (!nn_program_write(learner->program, learner->loss.labels, learner->labels, err) ||
        (keys && !nn_program_write(learner->program, keys, learner->keys, err)))
        return false;
    return (learner->features ? run_on_features : run_on_photos)(learner, step, err);
}

bool train_learner_step(train_learner *learner, const train_batch *batch, nn_step step, avo_error *err)
{
    int size = learner->session->recipe->micro_batch, pieces = train_piece_count(batch->count, size);
    step.loss_weight = 1.0F / (float)batch->count;
    for (int i = 0; i < pieces; i++) {
        train_piece piece = train_piece_at(batch->count, size, i);
        step.rows = piece.count;
        step.update = i == pieces - 1;
        if (!run_micro_batch(learner, batch, piece.first, step, err))
            return false;
    }
    return true;
}
