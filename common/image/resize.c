/* Separable resampling in integers, so that every processor gives the same pixels. libvips's own costs more
 * per call than a small photo takes to decode, and cannot start from a fraction of a pixel. */
#include <math.h>
#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "common/image/codec.h"

enum {
    WEIGHT_BITS = 14,
    BETWEEN_BITS = 6, /* the fraction kept between the two passes */
    FIRST_SHIFT = WEIGHT_BITS - BETWEEN_BITS,
    SECOND_SHIFT = WEIGHT_BITS + BETWEEN_BITS,
    BAND = 4,  /* rows that the horizontal pass sums at once, sharing its weights */
    RUN = 32,  /* values that the vertical pass sums in registers */
    SPARE = 8, /* values after a working row, which vectors may touch */
};

/* Output pixel i is the sum of `taps` source pixels from first[i], times weights[i * pitch ...]. The pitch is
 * even, so that weights can be taken in pairs; one that pads it is 0. */
typedef struct {
    int taps, pitch;
    int *first;
    int16_t *weights;
} filter;

static double kernel_at(avo_kernel kernel, double distance)
{
    double x = fabs(distance);
    if (kernel == AVO_BILINEAR)
        return MAX(1 - x, 0);
    if (x < 1)
        return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

static filter filter_make(avo_span span, int source_size, int size, avo_kernel kernel)
{
    double scale = span.length / size, width = MAX(scale, 1);
    double reach = width * (kernel == AVO_BILINEAR ? 1 : 2);
    int taps = MIN((int)ceil(2 * reach), source_size);
    int pitch = taps + taps % 2;
    filter f = {taps, pitch, g_new(int, size), g_new0(int16_t, (size_t)size * pitch)};
    g_autofree double *running = g_new(double, taps);
    for (int i = 0; i < size; i++) {
        double centre = span.start + (i + 0.5) * scale, total = 0;
        f.first[i] = CLAMP((int)floor(centre - reach + 0.5), 0, source_size - taps);
        for (int k = 0; k < taps; k++) {
            total += kernel_at(kernel, (f.first[i] + k + 0.5 - centre) / width);
            running[k] = total;
        }
        /* Rounding the running sums makes the weights add up to exactly one. */
        int32_t given = 0;
        for (int k = 0; k < taps; k++) {
            int32_t due = (int32_t)lrint(running[k] / total * (1 << WEIGHT_BITS));
            f.weights[(size_t)i * pitch + k] = (int16_t)(due - given);
            given = due;
        }
    }
    return f;
}

static void filter_clear(filter *f)
{
    g_free(f->first);
    g_free(f->weights);
}

#ifdef __AVX2__

static __m256i weight_pair(const int16_t *weights)
{
    int32_t pair;
    memcpy(&pair, weights, sizeof pair);
    return _mm256_set1_epi32(pair);
}

static __m256i add_products(__m256i sums, __m256i value_pairs, __m256i weights)
{
    return _mm256_add_epi32(sums, _mm256_madd_epi16(value_pairs, weights));
}

static __m256i narrow(__m256i low, __m256i high, int shift)
{
    return _mm256_packs_epi32(_mm256_srai_epi32(low, shift), _mm256_srai_epi32(high, shift));
}

/* The vertical pass over whole runs, of which the last may overlap. Returns how many values it gave. */
static size_t mix_runs(const uint8_t *top, size_t stride, const int16_t *weights, int taps, size_t count,
                       int16_t *out)
{
    const __m256i zero = _mm256_setzero_si256(), half = _mm256_set1_epi32(1 << (FIRST_SHIFT - 1));
    if (count < RUN)
        return 0;
    for (size_t next = 0; next < count; next += RUN) {
        size_t at = MIN(next, count - RUN);
        __m256i a = half, b = half, c = half, d = half;
        const uint8_t *row = top + at;
#pragma GCC unroll 5
        for (int k = 0; k < taps; k += 2, row += 2 * stride) {
            __m256i upper = _mm256_loadu_si256((const void *)row), pair = weight_pair(weights + k);
            __m256i lower = k + 1 < taps ? _mm256_loadu_si256((const void *)(row + stride)) : zero;
            __m256i left = _mm256_unpacklo_epi8(upper, lower), right = _mm256_unpackhi_epi8(upper, lower);
            a = add_products(a, _mm256_unpacklo_epi8(left, zero), pair);
            b = add_products(b, _mm256_unpackhi_epi8(left, zero), pair);
            c = add_products(c, _mm256_unpacklo_epi8(right, zero), pair);
            d = add_products(d, _mm256_unpackhi_epi8(right, zero), pair);
        }
        _mm256_storeu2_m128i((void *)(out + at + 16), (void *)(out + at), narrow(a, b, FIRST_SHIFT));
        _mm256_storeu2_m128i((void *)(out + at + 24), (void *)(out + at + 8), narrow(c, d, FIRST_SHIFT));
    }
    return count;
}

/* The horizontal pass over a band. It works on four values a pixel, whatever the channels. */
static void mix_columns(const int16_t *band, size_t stride, const filter *f, int channels, int width,
                        uint8_t *out, size_t out_stride)
{
    uint8_t order[16]; /* puts each value of a pixel beside that of the next pixel */
    for (int i = 0; i < 16; i++)
        order[i] = (uint8_t)(2 * (i / 4 + i / 2 % 2 * channels) + i % 2);
    const __m256i pairing = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)order));
    const int *first = f->first, pitch = f->pitch, origin = first[0];
    const int16_t *weights = f->weights;
    for (int x = 0; x < width; x++, weights += pitch, out += channels) {
        const int16_t *from = band + (size_t)(first[x] - origin) * channels;
        __m256i even = _mm256_set1_epi32(1 << (SECOND_SHIFT - 1)), odd = even;
#pragma GCC unroll 6
        for (int k = 0; k < pitch; k += 2, from += 2 * channels) {
            __m256i rows_0_2 = _mm256_loadu2_m128i((const void *)(from + 2 * stride), (const void *)from);
            __m256i rows_1_3 =
                _mm256_loadu2_m128i((const void *)(from + 3 * stride), (const void *)(from + stride));
            even = add_products(even, _mm256_shuffle_epi8(rows_0_2, pairing), weight_pair(weights + k));
            odd = add_products(odd, _mm256_shuffle_epi8(rows_1_3, pairing), weight_pair(weights + k));
        }
        __m256i words = narrow(even, odd, SECOND_SHIFT);
        __v8si pixels = (__v8si)_mm256_packus_epi16(words, words);
        const int32_t rows[BAND] = {pixels[0], pixels[1], pixels[4], pixels[5]};
#pragma GCC unroll 4
        for (int row = 0; row < BAND; row++)
            memcpy(out + row * out_stride, &rows[row], sizeof *rows);
    }
}

#else

static void mix_columns(const int16_t *band, size_t stride, const filter *f, int channels, int width,
                        uint8_t *out, size_t out_stride)
{
    for (int row = 0; row < BAND; row++) {
        for (int i = 0; i < width * channels; i++) {
            int x = i / channels;
            const int16_t *from = band + row * stride + (f->first[x] - f->first[0]) * channels + i % channels;
            int32_t sum = 1 << (SECOND_SHIFT - 1);
            for (int k = 0; k < f->taps; k++)
                sum += f->weights[(size_t)x * f->pitch + k] * from[k * channels];
            out[row * out_stride + i] = (uint8_t)CLAMP(sum >> SECOND_SHIFT, 0, 255);
        }
    }
}

#endif

static void mix_rows(const uint8_t *top, size_t stride, const int16_t *weights, int taps, size_t count,
                     int16_t *out)
{
    size_t at = 0;
#ifdef __AVX2__
    at = mix_runs(top, stride, weights, taps, count, out);
#endif
    for (; at < count; at++) {
        int32_t sum = 1 << (FIRST_SHIFT - 1);
        for (int k = 0; k < taps; k++)
            sum += weights[k] * top[k * stride + at];
        out[at] = (int16_t)(sum >> FIRST_SHIFT);
    }
}

static bool is_whole(avo_span span, int source_size, int size)
{
    return span.start == 0 && span.length == size && source_size == size;
}

void avo_resample(const avo_image *image, avo_span across, avo_span down, avo_kernel kernel, avo_image *out,
                  avo_rect target)
{
    int channels = image->channels;
    g_assert(channels == out->channels && channels <= 4 && target.width > 0 && target.height > 0);
    if (is_whole(across, image->width, target.width) && is_whole(down, image->height, target.height)) {
        avo_image_paste(image, out, target.x, target.y);
        return;
    }
    filter columns = filter_make(across, image->width, target.width, kernel);
    filter rows = filter_make(down, image->height, target.height, kernel);
    size_t stride = (size_t)image->width * channels, out_count = (size_t)target.width * channels;
    size_t count = (size_t)(columns.first[target.width - 1] + columns.taps - columns.first[0]) * channels;
    size_t pitch = count + SPARE, out_pitch = out_count + SPARE;
    g_autofree int16_t *between = g_new0(int16_t, BAND * pitch);
    g_autofree uint8_t *band = g_malloc(BAND * out_pitch);
    const uint8_t *left = image->pixels + (size_t)columns.first[0] * channels;
    for (int top = 0; top < target.height; top += BAND) {
        int bottom = MIN(top + BAND, target.height);
        for (int y = top; y < bottom; y++)
            mix_rows(left + rows.first[y] * stride, stride, rows.weights + (size_t)y * rows.pitch, rows.taps,
                     count, between + (y - top) * pitch);
        mix_columns(between, pitch, &columns, channels, target.width, band, out_pitch);
        for (int y = top; y < bottom; y++)
            memcpy(out->pixels + ((size_t)(target.y + y) * out->width + target.x) * channels,
                   band + (y - top) * out_pitch, out_count);
    }
    filter_clear(&columns);
    filter_clear(&rows);
}

void avo_image_resize(const avo_image *image, avo_kernel kernel, avo_image *out)
{
    avo_resample(image, (avo_span){0, image->width}, (avo_span){0, image->height}, kernel, out,
                 (avo_rect){0, 0, out->width, out->height});
}
