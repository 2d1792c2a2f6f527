/* Private to this module: the file formats, and what their decoders share. */
#pragma once

#include "common/image/image.h"

typedef struct avo_format avo_format;

typedef struct {
    const avo_format *format;
    const uint8_t *bytes;
    size_t size;
} avo_encoded;

typedef struct {
    /* Gives the width and height in the file's own order. */
    bool (*probe)(const avo_encoded *file, avo_image_info *info, avo_error *err);
    /* In the file's own order: 4 channels if the file has alpha and `keep_alpha`, and otherwise 3. It may be
     * reduced by any whole factor up to `shrink`. Sets *profile if the colours are an ICC profile's. */
    avo_image *(*decode)(const avo_encoded *file, bool keep_alpha, int shrink, GBytes **profile,
                         avo_error *err);
} avo_codec;

struct avo_format {
    const char *name;
    const avo_codec *codec;
    const char *loader; /* the libvips operation, if the codec uses one */
};

extern const avo_codec avo_codec_jpeg, avo_codec_png, avo_codec_webp, avo_codec_bmp, avo_codec_vips;

/* NULL if the bytes start like no known format. */
const avo_format *avo_format_of(const uint8_t *bytes, size_t size);

/* A plain PNG with the channels that it has: grey, RGB or RGBA. NULL for any other file. */
avo_image *avo_png_decode_plain(const uint8_t *bytes, size_t size);

/* Reads the orientation and the time from an EXIF block. What it lacks is left as it is. */
void avo_exif_read(const void *block, size_t size, avo_image_info *info);

/* Converts a rectangle of RGB or RGBA in place. A NULL profile changes nothing; nor, as in browsers, does a
 * damaged one or one for other channels. */
void avo_colour_to_srgb(avo_image *image, avo_rect rect, GBytes *profile);
/* `inks` is CMYK with 255 for no ink, as JPEG files hold it. `profile` may be NULL. */
avo_image *avo_colour_from_cmyk(const avo_image *inks, GBytes *profile);

/* A stretch of one axis, in pixels whose edges are whole numbers. */
typedef struct {
    double start, length;
} avo_span;

/* Resamples a window of `image` into the rectangle `target` of `out`. */
void avo_resample(const avo_image *image, avo_span across, avo_span down, avo_kernel kernel, avo_image *out,
                  avo_rect target);
/* The part of the square that a frame's pixels fill. */
avo_rect avo_frame_target(const avo_frame *frame);
