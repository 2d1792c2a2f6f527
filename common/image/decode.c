/* From encoded bytes to upright pixels: the choice of decoder, the limits and the channels. */
#include <string.h>

#include "common/image/codec.h"

static bool has(const uint8_t *bytes, size_t size, size_t at, const char *magic, size_t length)
{
    return size >= at + length && memcmp(bytes + at, magic, length) == 0;
}

static bool has_heif_brand(const uint8_t *bytes, size_t size)
{
    static const char *const brands[] = {"avif", "avis", "heic", "heix", "hevc",
                                         "heim", "heis", "mif1", "msf1"};
    for (size_t i = 0; i < G_N_ELEMENTS(brands); i++)
        if (has(bytes, size, 4, "ftyp", 4) && has(bytes, size, 8, brands[i], 4))
            return true;
    return false;
}

const avo_format *avo_format_of(const uint8_t *bytes, size_t size)
{
    static const avo_format jpeg = {"JPEG", &avo_codec_jpeg, NULL};
    static const avo_format bmp = {"BMP", &avo_codec_bmp, NULL};
    static const avo_format png = {"PNG", &avo_codec_png, "pngload_source"};
    static const avo_format gif = {"GIF", &avo_codec_vips, "gifload_source"};
    static const avo_format webp = {"WebP", &avo_codec_webp, "webpload_source"};
    static const avo_format tiff = {"TIFF", &avo_codec_vips, "tiffload_source"};
    static const avo_format heif = {"AVIF or HEIC", &avo_codec_vips, "heifload_source"};
    static const avo_format pnm = {"PNM", &avo_codec_vips, "ppmload_source"};
    if (has(bytes, size, 0, "\xff\xd8\xff", 3))
        return &jpeg;
    if (has(bytes, size, 0, "\x89PNG", 4))
        return &png;
    if (has(bytes, size, 0, "GIF87a", 6) || has(bytes, size, 0, "GIF89a", 6))
        return &gif;
    if (has(bytes, size, 0, "RIFF", 4) && has(bytes, size, 8, "WEBP", 4))
        return &webp;
    if (has(bytes, size, 0, "II*\0", 4) || has(bytes, size, 0, "MM\0*", 4) || has(bytes, size, 0, "II+\0", 4))
        return &tiff;
    if (has(bytes, size, 0, "BM", 2) && has(bytes, size, 15, "\0\0\0", 3))
        return &bmp;
    if (size > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6' && g_ascii_isspace(bytes[2]))
        return &pnm;
    return has_heif_brand(bytes, size) ? &heif : NULL;
}

static bool open_file(const void *bytes, size_t size, avo_encoded *file, avo_image_info *info, avo_error *err)
{
    *file = (avo_encoded){avo_format_of(bytes, size), bytes, size};
    *info = (avo_image_info){.orientation = 1};
    if (!file->format) {
        avo_fail(err, size ? "not a JPEG, PNG, WebP, GIF, TIFF, BMP, PNM, AVIF or HEIC image"
                           : "the file is empty");
        return false;
    }
    if (size > AVO_IMAGE_MAX_BYTES)
        return avo_fail(err, "larger than the limit of %d MiB for an image", AVO_IMAGE_MAX_BYTES >> 20);
    if (!file->format->codec->probe(file, info, err))
        return false;
    int width = info->width, height = info->height;
    if ((int64_t)width * height > AVO_IMAGE_MAX_PIXELS || MAX(width, height) > AVO_IMAGE_MAX_SIDE)
        return avo_fail(err,
                        "%d x %d pixels is past the limit of %d megapixels or %d a side; reduce it first",
                        width, height, AVO_IMAGE_MAX_PIXELS / 1000000, AVO_IMAGE_MAX_SIDE);
    if (info->orientation < 1 || info->orientation > 8)
        info->orientation = 1;
    if (info->orientation > 4) {
        info->width = height;
        info->height = width;
    }
    return true;
}

bool avo_image_probe(const void *bytes, size_t size, avo_image_info *info, avo_error *err)
{
    avo_encoded file;
    return open_file(bytes, size, &file, info, err);
}

/* The profile is left to the caller, since converting costs least after reducing. */
static avo_image *decode_upright(const avo_encoded *file, const avo_image_info *info, bool keep_alpha,
                                 int shrink, GBytes **profile, avo_error *err)
{
    g_autoptr(avo_image) image = file->format->codec->decode(file, keep_alpha, shrink, profile, err);
    if (!image || info->orientation == 1)
        return g_steal_pointer(&image);
    return avo_image_upright(image, info->orientation);
}

static avo_image *with_opaque_alpha(const avo_image *rgb)
{
    avo_image *rgba = avo_image_new(rgb->width, rgb->height, 4);
    for (size_t i = 0; i < (size_t)rgb->width * rgb->height; i++) {
        memcpy(rgba->pixels + 4 * i, rgb->pixels + 3 * i, 3);
        rgba->pixels[4 * i + 3] = 255;
    }
    return rgba;
}

static avo_image *mask_of(const avo_image *image)
{
    avo_image *mask = avo_image_new(image->width, image->height, 1);
    size_t count = avo_image_bytes(mask);
    bool transparent = false;
    for (size_t i = 0; image->channels == 4 && i < count && !transparent; i++)
        transparent = image->pixels[4 * i + 3] < 255;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *pixel = image->pixels + i * image->channels;
        mask->pixels[i] =
            transparent ? pixel[3] : (77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2] + 128) >> 8;
    }
    return mask;
}

avo_image *avo_image_decode(const void *bytes, size_t size, avo_decode_as as, avo_error *err)
{
    g_autoptr(avo_image) plain = as == AVO_DECODE_MASK ? avo_png_decode_plain(bytes, size) : NULL;
    if (plain)
        return plain->channels == 1 ? g_steal_pointer(&plain) : mask_of(plain);
    avo_encoded file;
    avo_image_info info;
    if (!open_file(bytes, size, &file, &info, err))
        return NULL;
    g_autoptr(GBytes) profile = NULL;
    g_autoptr(avo_image) image = decode_upright(&file, &info, as != AVO_DECODE_RGB, 1, &profile, err);
    if (!image)
        return NULL;
    if (as == AVO_DECODE_MASK)
        return mask_of(image);
    avo_colour_to_srgb(image, (avo_rect){0, 0, image->width, image->height}, profile);
    if (as == AVO_DECODE_RGBA && image->channels == 3)
        return with_opaque_alpha(image);
    return g_steal_pointer(&image);
}

/* Decoders reduce by averaging blocks, so the last factor of two is left to the resampler's better filter. */
static int shrink_for(int width, int height, int target_width, int target_height)
{
    return MAX(MIN(width / target_width, height / target_height) / 2, 1);
}

bool avo_image_decode_into(const void *bytes, size_t size, avo_image *out, avo_error *err)
{
    avo_encoded file;
    avo_image_info info;
    if (!open_file(bytes, size, &file, &info, err))
        return false;
    int shrink = shrink_for(info.width, info.height, out->width, out->height);
    g_autoptr(GBytes) profile = NULL;
    g_autoptr(avo_image) image = decode_upright(&file, &info, false, shrink, &profile, err);
    if (!image)
        return false;
    avo_image_resize(image, AVO_BILINEAR, out);
    avo_colour_to_srgb(out, (avo_rect){0, 0, out->width, out->height}, profile);
    return true;
}

bool avo_image_decode_fit(const void *bytes, size_t size, const avo_image_info *info, const avo_frame *frame,
                          uint8_t *out, avo_error *err)
{
    avo_encoded file = {avo_format_of(bytes, size), bytes, size};
    g_assert(file.format);
    avo_rect target = avo_frame_target(frame);
    int shrink = shrink_for(frame->rect.width, frame->rect.height, target.width, target.height);
    g_autoptr(GBytes) profile = NULL;
    g_autoptr(avo_image) image = decode_upright(&file, info, false, shrink, &profile, err);
    if (!image)
        return false;
    avo_image_fit(image, frame, out);
    avo_colour_to_srgb(&(avo_image){frame->size, frame->size, 3, out}, target, profile);
    return true;
}
