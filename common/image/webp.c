/* Plain WebP photos, straight through libwebp: libvips takes longer around each than decoding it does. */
#include <string.h>

#include <webp/decode.h>

#include "common/image/codec.h"

/* A file that starts with lossy pixel data has no alpha, profile, EXIF data or animation. */
static bool is_plain(const avo_encoded *file, int *width, int *height)
{
    enum {
        FIRST_CHUNK = 12
    };
    return file->size >= FIRST_CHUNK + 4 && WebPGetInfo(file->bytes, file->size, width, height) &&
           memcmp(file->bytes + FIRST_CHUNK, "VP8 ", 4) == 0;
}

static bool probe(const avo_encoded *file, avo_image_info *info, avo_error *err)
{
    return is_plain(file, &info->width, &info->height) || avo_codec_vips.probe(file, info, err);
}

static avo_image *decode(const avo_encoded *file, bool keep_alpha, int shrink, GBytes **profile,
                         avo_error *err)
{
    int width, height;
    if (!is_plain(file, &width, &height))
        return avo_codec_vips.decode(file, keep_alpha, shrink, profile, err);
    g_autoptr(avo_image) image = avo_image_new(width, height, 3);
    if (WebPDecodeRGBInto(file->bytes, file->size, image->pixels, avo_image_bytes(image), 3 * width))
        return g_steal_pointer(&image);
    avo_fail(err, "a damaged or cut WebP");
    return NULL;
}

const avo_codec avo_codec_webp = {probe, decode};
