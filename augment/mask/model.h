/* A masker's network on a device. It knows nothing of files or caches: square photos in, masks out. */
#pragma once

#include "augment/mask/choice.h"
#include "common/base/json.h"
#include "common/image/image.h"

enum {
    MASK_RESULT_VERSION = 2 /* raised whenever the same photo and weights give another mask */
};

typedef struct mask_model mask_model;

/* Opens the device, fetches the weights and checks their tensors, but does not load them. The choice must
 * outlive the model. */
AVO_CHECKED mask_model *mask_model_open(const mask_choice *choice, avo_error *err);
void mask_model_close(mask_model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mask_model, mask_model_close)

typedef struct {
    mask_kind kind;
    json_t *description; /* for a set's header: the name, and all that decides a mask */
    avo_digest digest;   /* of the same without the name */
    int batch, threads;
    double seconds; /* a first guess, for one photo */
} mask_traits;

const mask_traits *mask_model_traits(const mask_model *model);

/* Loads the weights. The calls below need it. */
AVO_CHECKED bool mask_model_load(mask_model *model, avo_error *err);
/* Starts the network on up to a batch of RGB photos at the model's resolution. A card works on meanwhile. */
AVO_CHECKED bool mask_model_start(mask_model *model, avo_image *const *photos, int count, avo_error *err);
/* Waits for that run, whose results replace those of the one before. */
AVO_CHECKED bool mask_model_collect(mask_model *model, avo_error *err);
/* The mask of photo `row` of the collected run, at the size of `mask`. Any thread may call it. */
void mask_model_finish(const mask_model *model, int row, const avo_image *photo, avo_image *mask);
