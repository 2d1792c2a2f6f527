/* Embedded ICC profiles, through Little CMS. A transform takes longer to build than a photo takes to decode,
 * and a data set has few distinct profiles, so transforms are kept. */
#include <math.h>
#include <stdlib.h>

#include <lcms2.h>

#include "common/base/digest.h"
#include "common/image/codec.h"

enum {
    MOST_KEPT = 256,
    FULL_LIGHT = 1 << 14,
    TRIALS = 6 * 6 * 6,
};

/* Most RGB profiles are three curves and a matrix, so each channel's light can be looked up and added. That
 * is several times quicker than Little CMS, which would otherwise cost as much as decoding. */
typedef struct {
    int32_t light[3][256][4]; /* the linear sRGB that a level of a channel gives; padded to a vector */
    uint8_t levels[FULL_LIGHT + 1];
} light_table;

typedef struct {
    uint64_t profile;
    cmsUInt32Number format;
    cmsHTRANSFORM transform; /* NULL if the profile is unusable, or is sRGB already */
    light_table *table;      /* NULL unless it gives what the transform does */
} conversion;

static GMutex lock;
static conversion kept[MOST_KEPT];
static int kept_count;

static void look_up(const light_table *table, int channels, int count, uint8_t *pixels)
{
    for (uint8_t *pixel = pixels; pixel < pixels + (size_t)count * channels; pixel += channels) {
        int32_t sums[4];
        for (int c = 0; c < 4; c++) {
            int32_t sum =
                table->light[0][pixel[0]][c] + table->light[1][pixel[1]][c] + table->light[2][pixel[2]][c];
            sums[c] = CLAMP(sum, 0, FULL_LIGHT);
        }
        pixel[0] = table->levels[sums[0]];
        pixel[1] = table->levels[sums[1]];
        pixel[2] = table->levels[sums[2]];
    }
}

/* Whether the transform agrees within a level with the table, or without one with leaving colours alone. The
 * many vendors' versions of sRGB do the latter, and most tagged photos carry one. */
static bool agrees(cmsHTRANSFORM transform, const light_table *table)
{
    static const uint8_t levels[] = {0, 24, 64, 128, 192, 255};
    for (int i = 0; i < TRIALS; i++) {
        uint8_t ours[4] = {levels[i % 6], levels[i / 6 % 6], levels[i / 36], 255}, due[4];
        cmsDoTransform(transform, ours, due, 1);
        if (table)
            look_up(table, 3, 1, ours);
        for (int c = 0; c < 3; c++)
            if (abs(ours[c] - due[c]) > (ours[c] ? 1 : 6)) /* the curve is steepest at black */
                return false;
    }
    return true;
}

static cmsHPROFILE linear_srgb(void)
{
    cmsHPROFILE profile = cmsCreate_sRGBProfile();
    cmsToneCurve *straight = cmsBuildGamma(NULL, 1);
    const cmsTagSignature curves[] = {cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag};
    for (size_t i = 0; i < G_N_ELEMENTS(curves); i++)
        cmsWriteTag(profile, curves[i], straight);
    cmsFreeToneCurve(straight);
    return profile;
}

static light_table *tabulate(cmsHPROFILE profile)
{
    cmsHPROFILE linear = linear_srgb();
    cmsHTRANSFORM to_light =
        cmsCreateTransform(profile, TYPE_RGB_FLT, linear, TYPE_RGB_FLT, INTENT_PERCEPTUAL, 0);
    cmsCloseProfile(linear);
    if (!to_light)
        return NULL;
    light_table *table = g_new0(light_table, 1);
    for (int i = 0; i < 3 * 256; i++) {
        float colour[3] = {0};
        colour[i / 256] = (float)(i % 256) / 255;
        cmsDoTransform(to_light, colour, colour, 1);
        for (int c = 0; c < 3; c++)
            table->light[i / 256][i % 256][c] = (int32_t)lrintf(fminf(fmaxf(colour[c], -8), 8) * FULL_LIGHT);
    }
    cmsDeleteTransform(to_light);
    for (int i = 0; i <= FULL_LIGHT; i++) {
        double light = (double)i / FULL_LIGHT;
        table->levels[i] =
            lrint(255 * (light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055));
    }
    return table;
}

static void build(const void *bytes, size_t size, conversion *c)
{
    cmsHPROFILE profile = cmsOpenProfileFromMem(bytes, (cmsUInt32Number)size);
    if (!profile)
        return;
    bool inks = c->format == TYPE_CMYK_8_REV;
    cmsHPROFILE srgb = cmsCreate_sRGBProfile();
    /* Without its one-pixel cache, a transform can serve several threads. */
    c->transform = cmsCreateTransform(profile, c->format, srgb, inks ? TYPE_RGB_8 : c->format,
                                      INTENT_PERCEPTUAL, cmsFLAGS_NOCACHE);
    if (c->transform && !inks && agrees(c->transform, NULL))
        g_clear_pointer(&c->transform, cmsDeleteTransform);
    c->table = c->transform && !inks && cmsIsMatrixShaper(profile) ? tabulate(profile) : NULL;
    if (c->table && !agrees(c->transform, c->table))
        g_clear_pointer(&c->table, g_free);
    cmsCloseProfile(srgb);
    cmsCloseProfile(profile);
}

static bool recall(conversion *wanted)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    for (int i = 0; i < kept_count; i++) {
        if (kept[i].profile == wanted->profile && kept[i].format == wanted->format) {
            *wanted = kept[i];
            return true;
        }
    }
    return false;
}

static bool keep(const conversion *made)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    if (kept_count == MOST_KEPT)
        return false;
    kept[kept_count++] = *made;
    return true;
}

/* False if the profile gives no conversion. Unless the image is CMYK, `out` is the image itself. */
static bool convert(const avo_image *image, avo_rect rect, cmsUInt32Number format, GBytes *profile,
                    avo_image *out)
{
    if (!profile)
        return false;
    size_t size;
    const void *bytes = g_bytes_get_data(profile, &size);
    conversion c = {avo_hash64(bytes, size), format, NULL, NULL};
    bool shared = recall(&c);
    if (!shared) {
        build(bytes, size, &c);
        shared = keep(&c);
    }
    if (!c.transform)
        return false;
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        size_t at = (size_t)y * image->width + rect.x;
        uint8_t *to = out->pixels + at * out->channels;
        if (c.table)
            look_up(c.table, out->channels, rect.width, to);
        else
            cmsDoTransform(c.transform, image->pixels + at * image->channels, to, rect.width);
    }
    if (!shared) {
        cmsDeleteTransform(c.transform);
        g_free(c.table);
    }
    return true;
}

void avo_colour_to_srgb(avo_image *image, avo_rect rect, GBytes *profile)
{
    convert(image, rect, image->channels == 4 ? TYPE_RGBA_8 : TYPE_RGB_8, profile, image);
}

avo_image *avo_colour_from_cmyk(const avo_image *inks, GBytes *profile)
{
    avo_image *rgb = avo_image_new(inks->width, inks->height, 3);
    if (convert(inks, (avo_rect){0, 0, inks->width, inks->height}, TYPE_CMYK_8_REV, profile, rgb))
        return rgb;
    for (size_t i = 0; i < (size_t)inks->width * inks->height; i++)
        for (int c = 0; c < 3; c++)
            rgb->pixels[3 * i + c] = (inks->pixels[4 * i + c] * inks->pixels[4 * i + 3] + 127) / 255;
    return rgb;
}
