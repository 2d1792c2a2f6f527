/* The transforms, written once. A scheme's file first defines TILE, PATCH, LANES and TARGET; the types
 * `lanes` and `element`; the matrices b_transposed, g and a; and load() and store() for elements. */

enum {
    TAPS = 3
};

/* Row `row` of m, or of its transpose, times a column. Unrolled, the zeros and ones of m cost nothing. */
TARGET AVO_INLINE lanes dot(const float m[][PATCH], bool transposed, int row, const lanes *column, int count)
{
    lanes sum = -(lanes){0}; /* adding to -0 changes nothing, so the compiler drops it */
#pragma GCC unroll 6
    for (int k = 0; k < count; k++) {
        float weight = transposed ? m[k][row] : m[row][k];
        if (weight != 0)
            sum += weight * column[k];
    }
    return sum;
}

/* For each vector of channels c, runs WRITE on every `value` of m x m', where READ gives those of x. Both
 * see the place in their square as i. The arrays state their alignment for AddressSanitizer. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define UNROLLED _Pragma("GCC unroll 6")
#define TRANSFORM(m, transposed, from_side, to_side, READ, WRITE)                             \
    for (int c = 0; c < channels; c += LANES) {                                               \
        _Alignas(64) lanes half[PATCH][PATCH];                                                \
        UNROLLED for (int x = 0; x < from_side; x++)                                          \
        {                                                                                     \
            _Alignas(64) lanes column[PATCH];                                                 \
            UNROLLED for (int y = 0; y < from_side; y++)                                      \
            {                                                                                 \
                int i = y * from_side + x;                                                    \
                column[y] = READ;                                                             \
            }                                                                                 \
            UNROLLED for (int y = 0; y < to_side; y++) half[y][x] =                           \
                dot(m, transposed, y, column, from_side);                                     \
        }                                                                                     \
        UNROLLED for (int y = 0; y < to_side; y++) UNROLLED for (int x = 0; x < to_side; x++) \
        {                                                                                     \
            int i = y * to_side + x;                                                          \
            lanes value = dot(m, transposed, x, half[y], from_side);                          \
            WRITE;                                                                            \
        }                                                                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

AVO_INLINE element *pixel(cpu_scattered pixels, int i, int c)
{
    return (element *)(pixels.at[i] + pixels.offset) + c;
}

AVO_INLINE element *factor(cpu_vectors factors, int i, int c)
{
    return (element *)((char *)factors.first + i * factors.stride) + c;
}

AVO_INLINE lanes *floats(cpu_vectors vectors, int i, int c)
{
    return (lanes *)((float *)((char *)vectors.first + i * vectors.stride) + c);
}

TARGET static void from_patch(cpu_scattered pixels, cpu_vectors factors, int channels){
    TRANSFORM(b_transposed, false, PATCH, PATCH, load(pixel(pixels, i, c)),
              store(factor(factors, i, c), value))}

TARGET static void from_kernel(cpu_vectors taps, cpu_vectors factors, int channels){
    TRANSFORM(g, false, TAPS, PATCH, *floats(taps, i, c), store(factor(factors, i, c), value))}

TARGET static void to_tile(cpu_vectors products, const float *bias, cpu_scattered pixels, int channels){
    /* The point (1, 1) reaches every pixel with weight 1. */
    TRANSFORM(a, true, PATCH, TILE,
              i == PATCH + 1 && bias ? *floats(products, i, c) + *(const lanes *)(bias + c)
                                     : *floats(products, i, c),
              store(pixel(pixels, i, c), value))}

TARGET static void from_tile(cpu_scattered pixels, cpu_vectors factors, int channels){
    TRANSFORM(a, false, TILE, PATCH, load(pixel(pixels, i, c)), store(factor(factors, i, c), value))}

TARGET static void add_to_kernel(cpu_vectors products, float gain, cpu_vectors taps, int channels)
{
    TRANSFORM(g, true, PATCH, TAPS, *floats(products, i, c), *floats(taps, i, c) += gain * value)
}

#define SCHEME(type)                                                                                \
    {                                                                                               \
        type, TILE, PATCH, PATCH *PATCH, from_patch, from_kernel, to_tile, from_tile, add_to_kernel \
    }
