/* Where cut-outs go. The folder is filled file by file and may be added to, so it is no avo_output. */
#pragma once

#include "common/base/json.h"
#include "common/image/image.h"

typedef struct {
    char *photo, *target;
    bool finished; /* for the caller to set */
} mask_target;

/* An array of mask_target * for the images that `inputs` name, mirrored under `folder` as PNG files. Images
 * in `folder` itself are left out. */
AVO_CHECKED GPtrArray *mask_targets_list(char *const *inputs, int count, const char *folder, avo_error *err);

/* Makes the folder and records `settings` in it. Fails if it holds anything but cut-outs made with those. */
AVO_CHECKED bool mask_targets_claim(const char *folder, const json_t *settings, avo_error *err);

/* Whether the target was made from the bytes that its photo now has. Any thread may call these two. */
bool mask_target_is_finished(const mask_target *target);
/* `photo` is the digest of the photo's file. */
AVO_CHECKED bool mask_target_write(const mask_target *target, avo_digest photo, const avo_image *cutout,
                                   avo_error *err);
