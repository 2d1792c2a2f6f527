/* Images in memory: decoding, resizing and encoding. Any thread may call these functions.
 *
 * Decoded images are upright sRGB. Errors give the cause only, so callers add the file's name. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

enum {
    AVO_IMAGE_MAX_PIXELS = 200000000,
    AVO_IMAGE_MAX_SIDE = 65535,
    AVO_IMAGE_MAX_BYTES = 256 << 20, /* of an encoded file */
};

/* 8 bits a channel, interleaved, with no gap between rows. To view pixels that live elsewhere, fill one in
 * on the stack. */
typedef struct {
    int width, height, channels;
    uint8_t *pixels;
} avo_image;

typedef struct {
    int x, y, width, height;
} avo_rect;

/* The pixels are not cleared. */
avo_image *avo_image_new(int width, int height, int channels);
void avo_image_free(avo_image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(avo_image, avo_image_free)
size_t avo_image_bytes(const avo_image *image);

/* ---- Decoding: JPEG, PNG, WebP, GIF, TIFF, BMP, PNM, AVIF and HEIC, told apart by content ---- */

typedef enum {
    AVO_DECODE_RGB,  /* 3 channels; transparency is flattened on black */
    AVO_DECODE_RGBA, /* 4 channels, with straight alpha */
    AVO_DECODE_MASK, /* 1 channel: the alpha if any pixel is transparent, and otherwise the grey level */
} avo_decode_as;

typedef struct {
    int width, height; /* upright */
    int orientation;   /* EXIF's 1 to 8 */
    int64_t captured;  /* EXIF's time, in seconds since 1970 on the camera's clock; 0 if unknown */
    bool plain_jpeg;   /* a colour JPEG with no EXIF or profile, which any decoder reads as we do */
} avo_image_info;

/* Reads the header only, and refuses an image past the limits. */
AVO_CHECKED bool avo_image_probe(const void *bytes, size_t size, avo_image_info *info, avo_error *err);
/* At full size. */
AVO_CHECKED avo_image *avo_image_decode(const void *bytes, size_t size, avo_decode_as as, avo_error *err);
/* The whole photo as RGB, stretched bilinearly to the size of `out`. A large one is reduced as it is read. */
AVO_CHECKED bool avo_image_decode_into(const void *bytes, size_t size, avo_image *out, avo_error *err);

/* A copy of pixels that are in a file's own order, turned upright as EXIF's `orientation` says. */
avo_image *avo_image_upright(const avo_image *image, int orientation);
/* The same for a rectangle of the photo that `info` describes. */
avo_rect avo_rect_upright(avo_rect rect, const avo_image_info *info);
/* The part of `rect` inside an image; all 0 if there is none. */
avo_rect avo_rect_clip(avo_rect rect, int width, int height);

/* ---- Resizing ---- */

/* Pillow's filters of the same names: antialiased, with pixel centres at halves. */
typedef enum {
    AVO_BILINEAR,
    AVO_BICUBIC,
} avo_kernel;

/* To the size of `out`, which has the same number of channels: 1, 3 or 4. */
void avo_image_resize(const avo_image *image, avo_kernel kernel, avo_image *out);
/* Copies `image` into `canvas`, which has the same channels and room for it. */
void avo_image_paste(const avo_image *image, avo_image *canvas, int x, int y);

/* ---- Fitting a photo, or its mask, to a square ---- */

typedef enum {
    AVO_FIT_STRETCH,
    AVO_FIT_CROP, /* the central square */
    AVO_FIT_PAD,  /* centred between black bars */
} avo_fit;

extern const char *const avo_fit_names[]; /* NULL-terminated */

/* Where a square image comes from. */
typedef struct {
    int source_width, source_height; /* upright */
    avo_rect rect;                   /* the part of the source that it shows */
    avo_fit fit;
    int size;
} avo_frame;

/* The frame for `region` of a source, or for all of it if `region` is NULL. */
avo_frame avo_frame_make(int source_width, int source_height, const avo_rect *region, avo_fit fit, int size);
/* Where a rectangle of the source lies in the square, clipped to it. */
avo_rect avo_frame_map(const avo_frame *frame, avo_rect rect);
/* Fills `out`, [size, size, channels]. `image` shows the whole source at any resolution or aspect, so a
 * masker's 1024 x 1024 output will do. */
void avo_image_fit(const avo_image *image, const avo_frame *frame, uint8_t *out);
/* Decodes and fits, into [size, size, 3]: the very pixels that `ingest` stores. `info` is from probing the
 * file. */
AVO_CHECKED bool avo_image_decode_fit(const void *bytes, size_t size, const avo_image_info *info,
                                      const avo_frame *frame, uint8_t *out, avo_error *err);

/* ---- Encoding ---- */

/* 1, 3 or 4 channels. */
AVO_CHECKED GBytes *avo_image_png(const avo_image *image, avo_error *err);
/* 1 or 3 channels. From quality 90 up, colour keeps its full resolution. */
AVO_CHECKED GBytes *avo_image_jpeg(const avo_image *image, int quality, avo_error *err);
/* Atomic, like avo_file_write. Its errors name the file. */
AVO_CHECKED bool avo_image_write_png(const avo_image *image, const char *path, avo_error *err);

/* ---- Contact sheets ---- */

/* A blank RGB sheet of square cells. */
avo_image *avo_sheet_new(int columns, int rows, int cell);
/* Stretches a grey or RGB image into cell `index`, counted along the rows. */
void avo_sheet_put(avo_image *sheet, int cell, int index, const avo_image *image);
