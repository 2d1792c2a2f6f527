/* Every other format, through libvips. It starts on first use, which JPEG sets never pay for.
 *
 * All threads share libvips's error text, so messages here never quote it: rejected.csv must not depend on
 * what another thread was doing. */
#include <vips/vips.h>

#include "common/image/codec.h"

static void drop_message(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                         G_GNUC_UNUSED const char *message, G_GNUC_UNUSED void *data)
{
}

static void *start_once(G_GNUC_UNUSED void *data)
{
    if (VIPS_INIT("avocet") != 0)
        return NULL;
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, drop_message, NULL);
    vips_concurrency_set(1); /* callers work on an image a thread */
    vips_cache_set_max(0);
    return GINT_TO_POINTER(true);
}

static bool start(avo_error *err)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, start_once, NULL) || avo_fail(err, "libvips does not start; reinstall avocet");
}

static bool fail_damaged(const avo_encoded *file, avo_error *err)
{
    vips_error_clear();
    return avo_fail(err, "a damaged, cut or unsupported %s", file->format->name);
}

/* Reads the header. Pixels are decoded when something pulls them. */
static VipsImage *load(const avo_encoded *file, avo_error *err)
{
    if (!start(err))
        return NULL;
    if (!vips_type_find("VipsOperation", file->format->loader)) {
        avo_fail(err, "this installation's libvips cannot read %s; convert the file to PNG",
                 file->format->name);
        return NULL;
    }
    VipsSource *source = vips_source_new_from_memory(file->bytes, file->size);
    VipsImage *image = NULL;
    if (vips_call(file->format->loader, source, &image, "access", VIPS_ACCESS_SEQUENTIAL, "fail_on",
                  VIPS_FAIL_ON_ERROR, NULL) != 0)
        fail_damaged(file, err);
    g_object_unref(source);
    return image;
}

static const void *blob_of(VipsImage *image, const char *name, size_t *size)
{
    const void *blob;
    return vips_image_get_typeof(image, name) && vips_image_get_blob(image, name, &blob, size) == 0 ? blob
                                                                                                    : NULL;
}

static bool probe(const avo_encoded *file, avo_image_info *info, avo_error *err)
{
    g_autoptr(VipsImage) image = load(file, err);
    if (!image)
        return false;
    size_t size;
    const void *exif = blob_of(image, VIPS_META_EXIF_NAME, &size);
    if (exif)
        avo_exif_read(exif, size, info);
    /* libvips knows better than the EXIF block: TIFF has a tag of its own, and HEIF comes already turned. */
    info->orientation = vips_image_get_orientation(image);
    info->width = vips_image_get_width(image);
    info->height = vips_image_get_height(image);
    return true;
}

/* Makes *next, which an operation has just given, the image to go on with. */
static bool advance(int status, VipsImage **image, VipsImage **next)
{
    if (status == 0) {
        g_object_unref(*image);
        *image = *next;
    }
    return status == 0;
}

static bool convert(VipsImage **image, bool keep_alpha, int shrink)
{
    VipsImage *next;
    bool ready = (*image)->Type == VIPS_INTERPRETATION_sRGB && (*image)->BandFmt == VIPS_FORMAT_UCHAR &&
                 (*image)->Bands >= 3; /* even a step that changes nothing takes longer than a small photo */
    if (!ready && (!advance(vips_colourspace(*image, &next, VIPS_INTERPRETATION_sRGB, NULL), image, &next) ||
                   !advance(vips_cast_uchar(*image, &next, NULL), image, &next)))
        return false;
    if ((*image)->Bands > 4 && !advance(vips_extract_band(*image, &next, 0, "n", 4, NULL), image, &next))
        return false;
    /* Before shrinking, or hidden pixels would bleed into their neighbours. */
    if ((*image)->Bands == 4 && !keep_alpha && !advance(vips_flatten(*image, &next, NULL), image, &next))
        return false;
    if (shrink > 1 && !advance(vips_shrink(*image, &next, shrink, shrink, NULL), image, &next))
        return false;
    return (*image)->Bands >= 3;
}

static avo_image *decode(const avo_encoded *file, bool keep_alpha, int shrink, GBytes **profile,
                         avo_error *err)
{
    g_autoptr(VipsImage) loaded = load(file, err);
    if (!loaded)
        return NULL;
    g_autoptr(VipsImage) rgb = g_object_ref(loaded);
    size_t size;
    uint8_t *pixels = convert(&rgb, keep_alpha, shrink) ? vips_image_write_to_memory(rgb, &size) : NULL;
    if (!pixels) {
        fail_damaged(file, err);
        return NULL;
    }
    avo_image *image = g_new(avo_image, 1);
    *image = (avo_image){rgb->Xsize, rgb->Ysize, rgb->Bands, pixels};
    const void *embedded = blob_of(loaded, VIPS_META_ICC_NAME, &size);
    *profile = embedded ? g_bytes_new(embedded, size) : NULL;
    return image;
}

const avo_codec avo_codec_vips = {probe, decode};
