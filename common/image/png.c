/* PNG where libvips's cost for each call would dominate: all output, and the reading of plain files. */
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <png.h>
#include <string.h>

#include "common/base/files.h"
#include "common/image/codec.h"

static void append_number(GByteArray *file, uint32_t number)
{
    number = GUINT32_TO_BE(number);
    g_byte_array_append(file, (const uint8_t *)&number, sizeof number);
}

static void append_chunk(GByteArray *file, const char *type, const uint8_t *data, uint32_t size)
{
    append_number(file, size);
    guint start = file->len;
    g_byte_array_append(file, (const uint8_t *)type, 4);
    g_byte_array_append(file, data, size);
    append_number(file, crc32_gzip_refl(0, file->data + start, file->len - start));
}

/* Each row less the one above: on photos both smaller and quicker than choosing a filter for each row. */
static void filter_row(const avo_image *image, int y, uint8_t *restrict line)
{
    size_t size = (size_t)image->width * image->channels;
    const uint8_t *row = image->pixels + y * size, *above = y ? row - size : row;
    uint8_t kept = y ? 0xff : 0;
    line[0] = PNG_FILTER_VALUE_UP;
    for (size_t i = 0; i < size; i++)
        line[1 + i] = row[i] - (above[i] & kept);
}

static bool append_pixels(GByteArray *file, const avo_image *image)
{
    enum {
        CHUNK = 1 << 17
    };
    uint32_t line_size = 1 + image->width * image->channels;
    int band = MAX(CHUNK / (int)line_size, 1);
    g_autofree uint8_t *lines = g_malloc_n(band, line_size), *chunk = g_malloc(CHUNK);
    g_autofree uint8_t *scratch = g_malloc(ISAL_DEF_LVL1_DEFAULT);
    g_autofree struct isal_zstream *z = g_new(struct isal_zstream, 1);
    isal_deflate_init(z);
    z->gzip_flag = IGZIP_ZLIB;
    z->level = 1;
    z->level_buf = scratch;
    z->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    z->avail_in = 0;
    for (int y = 0; z->internal_state.state != ZSTATE_END;) {
        if (z->avail_in == 0) {
            z->next_in = lines;
            for (int end = MIN(y + band, image->height); y < end; y++, z->avail_in += line_size)
                filter_row(image, y, lines + z->avail_in);
            z->end_of_stream = y == image->height;
        }
        z->next_out = chunk;
        z->avail_out = CHUNK;
        if (isal_deflate(z) != COMP_OK)
            return false;
        if (z->avail_out < CHUNK)
            append_chunk(file, "IDAT", chunk, CHUNK - z->avail_out);
    }
    return true;
}

GBytes *avo_image_png(const avo_image *image, avo_error *err)
{
    static const uint8_t colour_types[] = {
        [1] = PNG_COLOR_TYPE_GRAY, [3] = PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
    uint8_t header[13] = {[8] = 8, colour_types[image->channels]};
    png_save_uint_32(header, image->width);
    png_save_uint_32(header + 4, image->height);
    g_autoptr(GByteArray) file = g_byte_array_new();
    g_byte_array_append(file, (const uint8_t *)"\x89PNG\r\n\x1a\n", 8);
    append_chunk(file, "IHDR", header, sizeof header);
    if (!append_pixels(file, image)) {
        avo_fail(err, "cannot encode %d x %d pixels as PNG", image->width, image->height);
        return NULL;
    }
    append_chunk(file, "IEND", header, 0);
    return g_byte_array_free_to_bytes(g_steal_pointer(&file));
}

bool avo_image_write_png(const avo_image *image, const char *path, avo_error *err)
{
    g_autoptr(GBytes) png = avo_image_png(image, err);
    if (!png)
        return avo_fail_within(err, "%s", path);
    return avo_file_write(path, g_bytes_get_data(png, NULL), g_bytes_get_size(png), err);
}

typedef enum {
    HEADER,
    COLOUR,
    COLOUR_OR_GREY,
} goal;

typedef struct {
    const uint8_t *next;
    size_t left;
    int width, height;
    avo_image *image;
    GBytes *profile;
} reading;

static void read_bytes(png_structp png, png_bytep data, size_t size)
{
    reading *r = png_get_io_ptr(png);
    if (size > r->left)
        png_error(png, "cut short");
    memcpy(data, r->next, size);
    r->next += size;
    r->left -= size;
}

static void give_up(png_structp png, G_GNUC_UNUSED png_const_charp message)
{
    png_longjmp(png, 1);
}

static void ignore(G_GNUC_UNUSED png_structp png, G_GNUC_UNUSED png_const_charp message)
{
}

static bool read_parts(png_structp png, png_infop info, goal wanted, reading *r)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_read_fn(png, r, read_bytes);
    png_set_user_limits(png, AVO_IMAGE_MAX_SIDE, AVO_IMAGE_MAX_SIDE);
    png_read_info(png, info);
    r->width = (int)png_get_image_width(png, info);
    r->height = (int)png_get_image_height(png, info);
    if ((int64_t)r->width * r->height > AVO_IMAGE_MAX_PIXELS || png_get_bit_depth(png, info) > 8 ||
        png_get_interlace_type(png, info) != PNG_INTERLACE_NONE || png_get_valid(png, info, PNG_INFO_eXIf))
        return false;
    if (wanted == HEADER)
        return true;
    png_charp name;
    png_bytep profile;
    png_uint_32 profile_size;
    int compression;
    if (wanted == COLOUR && png_get_iCCP(png, info, &name, &compression, &profile, &profile_size))
        r->profile = g_bytes_new(profile, profile_size);
    png_set_expand(png);
    if (wanted == COLOUR || png_get_color_type(png, info) != PNG_COLOR_TYPE_GRAY ||
        png_get_valid(png, info, PNG_INFO_tRNS))
        png_set_gray_to_rgb(png);
    png_read_update_info(png, info);
    r->image = avo_image_new(r->width, r->height, png_get_channels(png, info));
    for (size_t y = 0; y < (size_t)r->height; y++)
        png_read_row(png, r->image->pixels + y * r->width * r->image->channels, NULL);
    png_read_end(png, NULL);
    return true;
}

/* False for a file that is left to libvips: damaged, too large, interlaced, of 16 bits, or with EXIF data. */
static bool read_plain(const uint8_t *bytes, size_t size, goal wanted, reading *r)
{
    *r = (reading){.next = bytes, .left = size};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, give_up, ignore);
    png_infop info = png_create_info_struct(png);
    bool ok = info && size <= AVO_IMAGE_MAX_BYTES && read_parts(png, info, wanted, r);
    png_destroy_read_struct(&png, &info, NULL);
    if (!ok) {
        g_clear_pointer(&r->image, avo_image_free);
        g_clear_pointer(&r->profile, g_bytes_unref);
    }
    return ok;
}

avo_image *avo_png_decode_plain(const uint8_t *bytes, size_t size)
{
    reading r;
    return read_plain(bytes, size, COLOUR_OR_GREY, &r) ? r.image : NULL;
}

static bool probe(const avo_encoded *file, avo_image_info *info, avo_error *err)
{
    reading r;
    if (!read_plain(file->bytes, file->size, HEADER, &r))
        return avo_codec_vips.probe(file, info, err);
    info->width = r.width;
    info->height = r.height;
    return true;
}

static void flatten_on_black(avo_image *image)
{
    uint8_t *pixels = image->pixels;
    for (size_t i = 0; i < (size_t)image->width * image->height; i++) {
        int alpha = pixels[4 * i + 3];
        for (int c = 0; c < 3; c++)
            pixels[3 * i + c] = (pixels[4 * i + c] * alpha + 127) / 255;
    }
    image->channels = 3;
}

static avo_image *decode(const avo_encoded *file, bool keep_alpha, int shrink, GBytes **profile,
                         avo_error *err)
{
    enum {
        MOST_SHRINK_FORGONE = 4 /* libvips reduces as it reads, and so never holds all of a large photo */
    };
    reading r;
    if (shrink > MOST_SHRINK_FORGONE || !read_plain(file->bytes, file->size, COLOUR, &r))
        return avo_codec_vips.decode(file, keep_alpha, shrink, profile, err);
    if (r.image->channels == 4 && !keep_alpha)
        flatten_on_black(r.image);
    *profile = r.profile;
    return r.image;
}

const avo_codec avo_codec_png = {probe, decode};
