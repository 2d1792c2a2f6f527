/* Our Huffman decoder against libjpeg's: unless it gives up, the pixels must be the same. */
#include <setjmp.h>

#include "common/base/digest.h"
#include "common/image/huffman.h"
#include "tests/fuzz/harness.h"

enum {
    LONGEST_SIDE = 128,
    MOST_COMPONENTS = 4,
};

typedef struct {
    struct jpeg_decompress_struct jpeg; /* first, so that libjpeg's pointer leads to the rest */
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    avo_huffman *huffman;
    uint64_t hash;
} decoding;

static void give_up(j_common_ptr jpeg)
{
    longjmp(((decoding *)jpeg)->escape, 1);
}

static void ignore(G_GNUC_UNUSED j_common_ptr jpeg)
{
}

static bool hash_pixels(decoding *d, const uint8_t *data, size_t size, bool ours)
{
    j_decompress_ptr jpeg = &d->jpeg;
    jpeg->err = jpeg_std_error(&d->errors);
    d->errors.error_exit = give_up;
    d->errors.output_message = ignore;
    if (setjmp(d->escape))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, data, size);
    jpeg_read_header(jpeg, TRUE);
    if (MAX(jpeg->image_width, jpeg->image_height) > LONGEST_SIDE || jpeg->num_components > MOST_COMPONENTS ||
        jpeg_has_multiple_scans(jpeg))
        return false;
    jpeg_start_decompress(jpeg);
    d->huffman = ours ? avo_huffman_install(jpeg) : NULL;
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPLE row[LONGEST_SIDE * MOST_COMPONENTS];
        jpeg_read_scanlines(jpeg, &(JSAMPROW){row}, 1);
        d->hash = 31 * d->hash + avo_hash64(row, (size_t)jpeg->output_width * jpeg->output_components);
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    decoding ours = {0}, theirs = {0};
    if (hash_pixels(&ours, data, size, true) && ours.huffman && !avo_huffman_gave_up(ours.huffman)) {
        bool read = hash_pixels(&theirs, data, size, false);
        g_assert(read && ours.hash == theirs.hash);
    }
    jpeg_destroy_decompress(&ours.jpeg);
    jpeg_destroy_decompress(&theirs.jpeg);
    g_free(ours.huffman);
    return 0;
}
