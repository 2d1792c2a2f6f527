#include "train/validator.h"

#include "train/predictor.h"

struct train_validator {
    const train_session *session;
    const train_features *features;
    train_predictor *predictor;
};

train_validator *train_validator_new(const train_session *session, const train_features *features,
                                     avo_error *err)
{
    train_validator validator = {session, features,
                                 train_predictor_new(session->device, session->model,
                                                     features ? TRAIN_HEAD : TRAIN_WHOLE,
                                                     (int)session->photos->validation->len, err)};
    return validator.predictor ? g_memdup2(&validator, sizeof validator) : NULL;
}

void train_validator_free(train_validator *validator)
{
    train_predictor_free(validator->predictor);
    g_free(validator);
}

static bool predict(train_validator *validator, const avo_row *const *rows, int count, float *logits,
                    avo_error *err)
{
    if (!validator->features)
        return train_predict_rows(validator->predictor, validator->session->set, rows, count, NN_SHOW_PHOTO,
                                  logits, NULL, err);
    g_autofree const float **features = g_new(const float *, count);
    for (int i = 0; i < count; i++)
        features[i] = train_features_of(validator->features, rows[i], NN_SHOW_PHOTO);
    return train_predict_features(validator->predictor, features, count, logits, err);
}

bool train_validator_score(train_validator *validator, const train_snapshot *weights, train_epoch *epoch,
                           avo_error *err)
{
    const GPtrArray *photos = validator->session->photos->validation;
    const avo_row *const *rows = (const avo_row *const *)photos->pdata;
    int count = (int)photos->len, classes = validator->session->model->spec.classes;
    g_autofree float *logits = g_new(float, (size_t)count *classes);
    if (!train_predictor_borrow(validator->predictor, weights, err) ||
        !predict(validator, rows, count, logits, err))
        return false;

    double loss = 0, correct = 0;
    for (int i = 0; i < count; i++) {
        const float *own = logits + (size_t)i * classes;
        loss += train_log_sum_exp(own, classes) - own[rows[i]->label];
        correct += train_best_class(own, classes) == rows[i]->label;
    }
    epoch->valid_loss = (float)(loss / count);
    epoch->valid_accuracy = (float)(correct / count);
    return true;
}
