/* Forte and Pitié's blur fusion ("Approximate fast foreground colour estimation", 2021), with the two blur
 * widths of BiRefNet's own code. It works tile by tile, and only where the mask is soft. */
#include "augment/mask/matte.h"

#include <math.h>
#include <string.h>

enum {
    TILE = 256,
    WIDE = 90,
    NARROW = 6,
    SUMS = 8 /* subject times alpha, background times the rest, alpha, and a spare to fill a vector */
};

typedef union {
    struct {
        float subject[3], background[3], one;
    };
    float all[SUMS];
} colours;

typedef struct {
    const avo_image *photo, *alpha;
    double (*table)[SUMS]; /* summed areas of the last `known` */
    colours *estimates;    /* of the pixels of `known` */
    avo_rect known;
} fusion;

static size_t index_of(const avo_image *image, int x, int y)
{
    return (size_t)y * image->width + x;
}

static float alpha_at(const fusion *f, int x, int y)
{
    return (float)f->alpha->pixels[index_of(f->alpha, x, y)] / 255;
}

static const uint8_t *colour_at(const fusion *f, int x, int y)
{
    return f->photo->pixels + index_of(f->photo, x, y) * f->photo->channels;
}

/* The pixels of the image that the boxes of a rectangle's pixels cover. */
static avo_rect reach(const fusion *f, avo_rect r, int width)
{
    return avo_rect_clip(
        (avo_rect){r.x - width / 2, r.y - width / 2, r.width + width - 1, r.height + width - 1},
        f->photo->width, f->photo->height);
}

static void sum_areas(const fusion *f)
{
    static const float slopes[SUMS] = {1, 1, 1, -1, -1, -1, 1}, starts[SUMS] = {[3] = 1, 1, 1};
    avo_rect r = f->known;
    memset(f->table, 0, (r.width + 1) * sizeof *f->table);
    for (int y = 0; y < r.height; y++) {
        double row[SUMS] = {0}, (*sums)[SUMS] = f->table + (y + 1) * (r.width + 1),
               (*above)[SUMS] = sums - (r.width + 1);
        memset(sums[0], 0, sizeof sums[0]);
        for (int x = 0; x < r.width; x++) {
            const colours *estimate = &f->estimates[y * r.width + x];
            float alpha = alpha_at(f, r.x + x, r.y + y);
#pragma omp simd
            for (int i = 0; i < SUMS; i++) {
                row[i] += estimate->all[i] * (slopes[i] * alpha + starts[i]);
                sums[x + 1][i] = above[x + 1][i] + row[i];
            }
        }
    }
}

static colours fuse_pixel(const fusion *f, int x, int y, int width)
{
    int left = MAX(x - width / 2, 0), right = MIN(x + width / 2, f->photo->width);
    int top = MAX(y - width / 2, 0), bottom = MIN(y + width / 2, f->photo->height);
    int stride = f->known.width + 1, across = right - left, down = (bottom - top) * stride;
    double(*corner)[SUMS] = f->table + (top - f->known.y) * stride + left - f->known.x;
    float means[SUMS], share = 1.0F / (float)(across * (bottom - top)), alpha = alpha_at(f, x, y);
    for (int i = 0; i < SUMS; i++)
        means[i] =
            (float)(corner[down + across][i] - corner[down][i] - corner[across][i] + corner[0][i]) * share;
    float to_subject = 1 / (means[6] + 1e-5F), to_background = 1 / (1 - means[6] + 1e-5F);
    colours fused = {.one = 1};
    for (int c = 0; c < 3; c++) {
        float subject = means[c] * to_subject, background = means[3 + c] * to_background;
        subject += alpha * ((float)colour_at(f, x, y)[c] - alpha * subject - (1 - alpha) * background);
        fused.subject[c] = CLAMP(subject, 0.0F, 255.0F);
        fused.background[c] = background;
    }
    return fused;
}

static bool is_soft(uint8_t alpha)
{
    return alpha > 0 && alpha < 255;
}

/* Replaces the estimates by better ones for `r`, whose boxes lie within what is known. */
static void fuse(fusion *f, avo_rect r, int width, bool only_soft)
{
    sum_areas(f);
    for (int y = 0; y < r.height; y++) {
        for (int x = 0; x < r.width; x++)
            if (!only_soft || is_soft(f->alpha->pixels[index_of(f->alpha, r.x + x, r.y + y)]))
                f->estimates[y * r.width + x] = fuse_pixel(f, r.x + x, r.y + y, width);
    }
    f->known = r;
}

static void estimate_subject(fusion *f, avo_rect r)
{
    avo_rect middle = reach(f, r, NARROW), outer = reach(f, middle, WIDE);
    f->known = outer;
    for (int y = 0; y < outer.height; y++) {
        for (int x = 0; x < outer.width; x++) {
            const uint8_t *c = colour_at(f, outer.x + x, outer.y + y);
            f->estimates[y * outer.width + x] = (colours){.all = {c[0], c[1], c[2], c[0], c[1], c[2], 1}};
        }
    }
    fuse(f, middle, WIDE, false);
    fuse(f, r, NARROW, true);
}

/* The smallest rectangle around the soft pixels of `r`; empty if it has none. */
static avo_rect soft_part(const avo_image *alpha, avo_rect r)
{
    int left = r.x + r.width, right = r.x, top = r.y + r.height, bottom = r.y;
    for (int y = r.y; y < r.y + r.height; y++) {
        for (int x = r.x; x < r.x + r.width; x++) {
            bool soft = is_soft(alpha->pixels[index_of(alpha, x, y)]);
            left = soft ? MIN(left, x) : left;
            right = soft ? MAX(right, x + 1) : right;
            top = soft ? MIN(top, y) : top;
            bottom = soft ? y + 1 : bottom;
        }
    }
    return (avo_rect){left, top, MAX(right - left, 0), MAX(bottom - top, 0)};
}

static void matte_tile(fusion *f, avo_rect r, avo_image *cutout)
{
    avo_rect soft = soft_part(f->alpha, r);
    if (soft.width)
        estimate_subject(f, soft);
    for (int y = r.y; y < r.y + r.height; y++) {
        const uint8_t *colour = colour_at(f, r.x, y), *alphas = f->alpha->pixels + index_of(cutout, 0, y);
        uint8_t *out = cutout->pixels + 4 * index_of(cutout, r.x, y);
        for (int x = r.x, step = f->photo->channels; x < r.x + r.width; x++, colour += step, out += 4) {
            uint8_t alpha = out[3] = alphas[x];
            for (int c = 0; c < 3; c++)
                out[c] = colour[c] & alpha;
            for (int c = 0; is_soft(alpha) && c < 3; c++)
                out[c] = (uint8_t)rintf(f->estimates[(y - soft.y) * soft.width + x - soft.x].subject[c]);
        }
    }
}

avo_image *mask_matte(const avo_image *photo, const avo_image *alpha)
{
    const size_t side = TILE + WIDE + NARROW;
    g_autofree void *table = g_new(double, side *side *SUMS);
    g_autofree colours *estimates = g_new0(colours, side * side);
    fusion f = {.photo = photo, .alpha = alpha, .table = table, .estimates = estimates};
    avo_image *cutout = avo_image_new(photo->width, photo->height, 4);
    for (int y = 0; y < photo->height; y += TILE) {
        for (int x = 0; x < photo->width; x += TILE)
            matte_tile(&f, avo_rect_clip((avo_rect){x, y, TILE, TILE}, photo->width, photo->height), cutout);
    }
    return cutout;
}

void mask_flatten(avo_image *cutout, const uint8_t colour[3])
{
    for (size_t i = 0; i < (size_t)cutout->width * cutout->height; i++) {
        int alpha = cutout->pixels[4 * i + 3];
        for (int c = 0; c < 3; c++)
            cutout->pixels[3 * i + c] =
                (uint8_t)((cutout->pixels[4 * i + c] * alpha + colour[c] * (255 - alpha) + 127) / 255);
    }
    cutout->channels = 3;
}
