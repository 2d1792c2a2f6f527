/* Huffman codes are half of the time that libjpeg takes over a photo, much of it in mispredicted branches.
 * With the stuffed bytes and markers removed beforehand, a coefficient needs one look-up and no such branch.
 * The coefficients, and so the pixels, are libjpeg's exactly. */
#include "common/image/huffman.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

/* libjpeg does not publish its decoder's table of functions, so only versions known to have this one qualify.
 */
#if defined(LIBJPEG_TURBO_VERSION_NUMBER) && LIBJPEG_TURBO_VERSION_NUMBER < 3003000
#define KNOWN_LIBRARY true
#else
#define KNOWN_LIBRARY false
#endif

typedef struct {
    void (*start_pass)(j_decompress_ptr jpeg);
    boolean (*decode_mcu)(j_decompress_ptr jpeg, JBLOCKROW *blocks);
} entropy_methods;

enum {
    QUICK_BITS = 10,
    LONGEST_CODE = 16,
    END_OF_BLOCK = 64, /* as runs: both lead out of any block */
    NO_CODE = 128,
    SPARE_BYTES = D_MAX_BLOCKS_IN_MCU * DCTSIZE2 * 4 + 16, /* what an MCU may read before it is checked */
};

typedef struct {
    uint8_t bits;   /* of the code and its value together; 0 if the code is longer than QUICK_BITS */
    uint8_t length; /* of the code */
    uint8_t size;   /* of the value */
    uint8_t run;    /* zeros before the value */
} symbol;

typedef struct {
    const JHUFF_TBL *source;
    bool is_dc;
    symbol quick[1 << QUICK_BITS];
} table;

typedef struct {
    const uint8_t *next;
    uint64_t bits; /* from the top */
    unsigned count;
} bit_reader;

struct avo_huffman {
    table dc[NUM_HUFF_TBLS], ac[NUM_HUFF_TBLS];
    const uint8_t *unread, *file_end; /* the stretches between restart markers that are still to come */
    const uint8_t *end;               /* of the present one, in `plain` */
    bit_reader reader;
    unsigned restarts, mcus_left;
    unsigned last_dc[MAX_COMPS_IN_SCAN];
    bool gave_up;
    uint8_t plain[];
};

static const uint8_t zigzag[DCTSIZE2] = {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,
                                         12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6,  7,  14, 21, 28,
                                         35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51,
                                         58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};

static symbol symbol_of(const table *t, int index, int length)
{
    int size = t->source->huffval[index] & 15, run = t->source->huffval[index] >> 4;
    return (symbol){length + size, length, size, t->is_dc || size > 0 || run == 15 ? run : END_OF_BLOCK};
}

/* libjpeg has checked by now that the codes fit their lengths. */
static void build_table(table *t, const JHUFF_TBL *source, bool is_dc)
{
    if (t->source)
        return;
    *t = (table){source, is_dc, {{0}}};
    symbol *slot = t->quick;
    for (int length = 1, index = 0; length <= QUICK_BITS; length++) {
        for (int i = 0; i < source->bits[length]; i++) {
            symbol s = symbol_of(t, index++, length);
            for (int copies = 1 << (QUICK_BITS - length); copies > 0; copies--)
                *slot++ = s;
        }
    }
}

static G_GNUC_NO_INLINE symbol find_long_code(const table *t, uint64_t bits)
{
    for (unsigned length = 1, first = 0, index = 0; length <= LONGEST_CODE; length++) {
        unsigned count = t->source->bits[length], offset = (unsigned)(bits >> (64 - length)) - first;
        if (offset < count)
            return symbol_of(t, (int)(index + offset), (int)length);
        index += count;
        first = (first + count) << 1;
    }
    return (symbol){.run = NO_CODE};
}

/* Reads a code and its value, and returns the run. */
static inline __attribute__((always_inline)) int read_symbol(bit_reader *r, const table *t, int *value)
{
    uint64_t more;
    memcpy(&more, r->next, sizeof more);
    /* A symbol leaves at least 25 bits, so the look-up need not wait for the new ones. */
    symbol s = t->quick[r->bits >> (64 - QUICK_BITS)];
    r->bits |= GUINT64_FROM_BE(more) >> r->count;
    r->next += (63 - r->count) >> 3;
    r->count |= 56;
    if (G_UNLIKELY(s.bits == 0))
        s = find_long_code(t, r->bits);
    uint64_t rest = r->bits << s.length, negative = (rest >> 63) - 1; /* such a value has its bits inverted */
    uint64_t magnitude = (rest ^ negative) >> 1 >> (63 - s.size);
    *value = (int)((magnitude ^ negative) - negative);
    r->bits <<= s.bits;
    r->count -= s.bits;
    return s.run;
}

/* Copies the bytes up to the next marker, which must be a restart in its turn, or the end of the image. */
static bool start_stretch(avo_huffman *h, j_decompress_ptr jpeg)
{
    uint8_t *to = h->plain;
    for (int marker = 0; marker == 0;) {
        const uint8_t *flag = memchr(h->unread, 0xff, h->file_end - h->unread);
        if (!flag || flag + 1 == h->file_end)
            return false;
        to = mempcpy(to, h->unread, flag - h->unread + (flag[1] == 0));
        h->unread = flag + 2;
        marker = flag[1];
        if (marker == JPEG_EOI)
            h->unread = h->file_end;
        else if (marker != 0 && marker != JPEG_RST0 + (int)(h->restarts++ % 8))
            return false;
    }
    memset(to, 0, SPARE_BYTES);
    memset(h->last_dc, 0, sizeof h->last_dc);
    h->end = to;
    h->reader = (bit_reader){h->plain + 7, 0, 56};
    memcpy(&h->reader.bits, h->plain, sizeof h->reader.bits);
    h->reader.bits = GUINT64_FROM_BE(h->reader.bits);
    h->mcus_left = jpeg->restart_interval ? jpeg->restart_interval : G_MAXUINT;
    return true;
}

static bool read_mcu(avo_huffman *h, j_decompress_ptr jpeg, JBLOCKROW *blocks)
{
    if (h->mcus_left == 0 && !start_stretch(h, jpeg))
        return false;
    h->mcus_left--;
    bit_reader r = h->reader;
    for (int i = 0; i < jpeg->blocks_in_MCU; i++) {
        int component = jpeg->MCU_membership[i], value, run = 0;
        const table *ac = &h->ac[jpeg->cur_comp_info[component]->ac_tbl_no];
        JCOEF *block = *blocks[i];
        if (read_symbol(&r, &h->dc[jpeg->cur_comp_info[component]->dc_tbl_no], &value) != 0)
            return false;
        block[0] = (JCOEF)(h->last_dc[component] += value);
        for (size_t k = 1; k < DCTSIZE2; k++) {
            run = read_symbol(&r, ac, &value);
            k += run;
            if (k >= DCTSIZE2 && run != END_OF_BLOCK)
                return false;
            if (k >= DCTSIZE2)
                break;
            block[zigzag[k]] = (JCOEF)value;
        }
    }
    h->reader = r;
    return r.next - r.count / 8 <= h->end;
}

static boolean decode_mcu(j_decompress_ptr jpeg, JBLOCKROW *blocks)
{
    avo_huffman *h = jpeg->client_data;
    h->gave_up = h->gave_up || !read_mcu(h, jpeg, blocks);
    return TRUE;
}

avo_huffman *avo_huffman_install(j_decompress_ptr jpeg)
{
    bool sequential = !jpeg_has_multiple_scans(jpeg) && jpeg->Ss == 0 && jpeg->Se == DCTSIZE2 - 1;
    if (!KNOWN_LIBRARY || !sequential || jpeg->arith_code || jpeg->data_precision != 8)
        return NULL;
    avo_huffman *h = g_malloc(sizeof *h + jpeg->src->bytes_in_buffer + SPARE_BYTES);
    memset(h, 0, sizeof *h);
    h->unread = jpeg->src->next_input_byte;
    h->file_end = h->unread + jpeg->src->bytes_in_buffer;
    for (int i = 0; i < jpeg->comps_in_scan; i++) {
        int dc = jpeg->cur_comp_info[i]->dc_tbl_no, ac = jpeg->cur_comp_info[i]->ac_tbl_no;
        build_table(&h->dc[dc], jpeg->dc_huff_tbl_ptrs[dc], true);
        build_table(&h->ac[ac], jpeg->ac_huff_tbl_ptrs[ac], false);
    }
    jpeg->client_data = h;
    ((entropy_methods *)jpeg->entropy)->decode_mcu = decode_mcu;
    return h;
}

bool avo_huffman_gave_up(const avo_huffman *huffman)
{
    return huffman && huffman->gave_up;
}
