/* JPEG, straight through libjpeg: most photos are JPEGs, and small ones take less time to decode than libvips
 * takes to set up. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "common/image/codec.h"
#include "common/image/huffman.h"

enum {
    MAX_SCANS = 500, /* real files have about ten; thousands take minutes to decode */
    ROWS_AT_ONCE = 16,
    EXIF_MARKER = JPEG_APP0 + 1,
    PROFILE_MARKER = JPEG_APP0 + 2,
};

typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    avo_error *err;
    bool end_marker_optional;
} trap;

/* Whatever must survive a longjmp lives here, outside the function that calls setjmp. */
typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_progress_mgr progress;
    trap trap;
    avo_huffman *huffman;
    avo_image *image;
    JOCTET *profile;
    unsigned profile_size;
} reader;

static void give_up(j_common_ptr jpeg)
{
    trap *t = (trap *)jpeg->err;
    char text[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, text);
    avo_fail(t->err, "%s (%s)", jpeg->is_decompressor ? "a damaged or cut JPEG" : "cannot encode a JPEG",
             text);
    longjmp(t->escape, 1);
}

/* libjpeg only warns where it makes pixels up. Stray bytes between markers, on the other hand, are harmless.
 */
static void judge_warning(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    bool cut = code == JWRN_JPEG_EOF && !((trap *)jpeg->err)->end_marker_optional;
    if (level < 0 &&
        (cut || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC))
        give_up(jpeg);
}

static void limit_scans(j_common_ptr jpeg)
{
    trap *t = (trap *)jpeg->err;
    if (((j_decompress_ptr)jpeg)->input_scan_number > MAX_SCANS) {
        avo_fail(t->err, "a JPEG with more than the limit of %d scans", MAX_SCANS);
        longjmp(t->escape, 1);
    }
}

static struct jpeg_error_mgr *trap_set(trap *t, avo_error *err)
{
    jpeg_std_error(&t->manager);
    t->manager.error_exit = give_up;
    t->manager.emit_message = judge_warning;
    t->err = err;
    return &t->manager;
}

static bool read_header(reader *r, const avo_encoded *file, avo_error *err)
{
    r->jpeg.err = trap_set(&r->trap, err);
    if (setjmp(r->trap.escape))
        return false;
    jpeg_create_decompress(&r->jpeg);
    jpeg_mem_src(&r->jpeg, file->bytes, file->size);
    jpeg_save_markers(&r->jpeg, EXIF_MARKER, 0xffff);
    jpeg_save_markers(&r->jpeg, PROFILE_MARKER, 0xffff);
    jpeg_read_header(&r->jpeg, TRUE);
    return true;
}

static bool probe(const avo_encoded *file, avo_image_info *info, avo_error *err)
{
    reader r = {0};
    bool ok = read_header(&r, file, err);
    if (ok) {
        info->width = (int)r.jpeg.image_width;
        info->height = (int)r.jpeg.image_height;
        info->plain_jpeg = r.jpeg.num_components == 3 && !r.jpeg.marker_list;
        jpeg_saved_marker_ptr marker = r.jpeg.marker_list;
        while (marker && (marker->data_length < 6 || memcmp(marker->data, "Exif\0", 6) != 0))
            marker = marker->next;
        if (marker)
            avo_exif_read(marker->data, marker->data_length, info);
    }
    jpeg_destroy_decompress(&r.jpeg);
    return ok;
}

static void point_at_rows(const avo_image *image, int top, JSAMPROW rows[ROWS_AT_ONCE])
{
    for (int i = 0; i < ROWS_AT_ONCE; i++)
        rows[i] = image->pixels + (size_t)MIN(top + i, image->height - 1) * image->width * image->channels;
}

static bool read_pixels(reader *r, int shrink, bool quickly)
{
    j_decompress_ptr jpeg = &r->jpeg;
    if (setjmp(r->trap.escape))
        return false;
    jpeg_read_icc_profile(jpeg, &r->profile, &r->profile_size);
    /* In a single Huffman scan, missing pixels raise a warning of their own. */
    r->trap.end_marker_optional = !jpeg_has_multiple_scans(jpeg) && !jpeg->arith_code;
    r->progress.progress_monitor = limit_scans;
    jpeg->progress = &r->progress;
    jpeg->out_color_space = jpeg->num_components == 4 ? JCS_CMYK : JCS_RGB;
    while (jpeg->scale_denom < 8 && 2 * (int)jpeg->scale_denom <= shrink)
        jpeg->scale_denom *= 2;
    jpeg_start_decompress(jpeg);
    r->huffman = quickly ? avo_huffman_install(jpeg) : NULL;
    r->image = avo_image_new((int)jpeg->output_width, (int)jpeg->output_height, jpeg->output_components);
    while (jpeg->output_scanline < jpeg->output_height && !avo_huffman_gave_up(r->huffman)) {
        JSAMPROW rows[ROWS_AT_ONCE];
        point_at_rows(r->image, (int)jpeg->output_scanline, rows);
        jpeg_read_scanlines(jpeg, rows, ROWS_AT_ONCE);
    }
    return true;
}

static avo_image *read_file(const avo_encoded *file, int shrink, bool quickly, GBytes **profile,
                            avo_error *err)
{
    reader r = {0};
    bool ok = read_header(&r, file, err) && read_pixels(&r, shrink, quickly);
    jpeg_destroy_decompress(&r.jpeg);
    g_autofree avo_huffman *huffman = r.huffman;
    g_autoptr(avo_image) image = r.image;
    g_autoptr(GBytes) embedded = r.profile ? g_bytes_new_take(r.profile, r.profile_size) : NULL;
    if (avo_huffman_gave_up(huffman)) {
        g_clear_pointer(&image, avo_image_free);
        return read_file(file, shrink, false, profile, err);
    }
    if (!ok)
        return NULL;
    if (image->channels == 4)
        return avo_colour_from_cmyk(image, embedded);
    *profile = g_steal_pointer(&embedded);
    return g_steal_pointer(&image);
}

static avo_image *decode(const avo_encoded *file, G_GNUC_UNUSED bool keep_alpha, int shrink, GBytes **profile,
                         avo_error *err)
{
    return read_file(file, shrink, true, profile, err);
}

const avo_codec avo_codec_jpeg = {probe, decode};

typedef struct {
    struct jpeg_compress_struct jpeg;
    trap trap;
    unsigned char *bytes;
    unsigned long size;
} writer;

static bool write_pixels(writer *w, const avo_image *image, int quality, avo_error *err)
{
    j_compress_ptr jpeg = &w->jpeg;
    jpeg->err = trap_set(&w->trap, err);
    if (setjmp(w->trap.escape))
        return false;
    jpeg_create_compress(jpeg);
    jpeg_mem_dest(jpeg, &w->bytes, &w->size);
    jpeg->image_width = image->width;
    jpeg->image_height = image->height;
    jpeg->input_components = image->channels;
    jpeg->in_color_space = image->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, quality, TRUE);
    if (quality >= 90)
        jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < jpeg->image_height) {
        JSAMPROW rows[ROWS_AT_ONCE];
        point_at_rows(image, (int)jpeg->next_scanline, rows);
        jpeg_write_scanlines(jpeg, rows, ROWS_AT_ONCE);
    }
    jpeg_finish_compress(jpeg);
    return true;
}

GBytes *avo_image_jpeg(const avo_image *image, int quality, avo_error *err)
{
    writer w = {0};
    bool ok = write_pixels(&w, image, quality, err);
    jpeg_destroy_compress(&w.jpeg);
    g_autoptr(GBytes) bytes = g_bytes_new_with_free_func(w.bytes, w.size, free, w.bytes);
    return ok ? g_steal_pointer(&bytes) : NULL;
}
