/* The register tile, which tile.c includes once for each instruction set. It defines PRODUCT, compiled for
 * TARGET, whose sums stay in CPU_TILE_ROWS x WIDEST registers of type VECTOR and grow by MULTIPLY_ADD. */

#define BLOCK G_PASTE(PRODUCT, _block)
#define STRIP G_PASTE(PRODUCT, _strip)

/* The sums state their alignment because GCC assumes it, and AddressSanitizer would not otherwise give it. */
TARGET AVO_INLINE void BLOCK(const cpu_tile *t, int row, int column, int height, int width, fetcher *fetch)
{
    const size_t down = t->transposed ? 1 : t->a_stride, along = t->transposed ? t->a_stride : 1;
    const size_t b_stride = t->b_stride, c_stride = t->c_stride;
    const word *a = (const word *)t->a + row * down, *b = (const word *)t->b + column;
    float *c = t->c + row * c_stride + column;
    _Alignas(64) VECTOR sums[CPU_TILE_ROWS][4];
#pragma GCC unroll 6
    for (int i = 0; i < height; i++)
#pragma GCC unroll 4
        for (int j = 0; j < width; j++)
            sums[i][j] = t->accumulate ? ((VECTOR *)(c + i * c_stride))[j] : (VECTOR){0};
    for (const word *end = b + t->depth * b_stride; b != end; a += along, b += b_stride) {
        __builtin_prefetch(fetch->at, 0, 2);
        fetch->at += fetch->step;
#pragma GCC unroll 6
        for (int i = 0; i < height; i++)
#pragma GCC unroll 4
            for (int j = 0; j < width; j++)
                sums[i][j] = MULTIPLY_ADD(sums[i][j], a[i * down], ((const VECTOR *)b)[j]);
    }
#pragma GCC unroll 6
    for (int i = 0; i < height; i++)
#pragma GCC unroll 4
        for (int j = 0; j < width; j++)
            ((VECTOR *)(c + i * c_stride))[j] = sums[i][j];
}

/* Eight last rows go as two fours, since two rows could not keep the multipliers busy. */
TARGET AVO_INLINE void STRIP(const cpu_tile *t, int column, int width, fetcher *fetch)
{
    int rows = cpu_round_up(t->rows, 2), row = 0;
    for (; rows - row >= CPU_TILE_ROWS && rows - row != 8; row += CPU_TILE_ROWS)
        BLOCK(t, row, column, CPU_TILE_ROWS, width, fetch);
    for (; rows - row >= 4; row += 4)
        BLOCK(t, row, column, 4, width, fetch);
    if (row < rows)
        BLOCK(t, row, column, 2, width, fetch);
}

/* For the same reason, the columns are shared evenly between strips. */
TARGET static void PRODUCT(const cpu_tile *tile)
{
    const int lanes = sizeof(VECTOR) / sizeof(float);
    const cpu_tile t = *tile;
    fetcher fetch = fetcher_for(&t, WIDEST * lanes);
    for (int column = 0; column < t.columns;) {
        int width = cpu_even_piece((t.columns - column) / lanes, WIDEST, 1);
        if (WIDEST == 4 && width == 4)
            STRIP(&t, column, 4, &fetch);
        else if (WIDEST == 4 && width == 3)
            STRIP(&t, column, 3, &fetch);
        else if (width == 2)
            STRIP(&t, column, 2, &fetch);
        else
            STRIP(&t, column, 1, &fetch);
        column += width * lanes;
    }
}

#undef BLOCK
#undef STRIP
#undef PRODUCT
#undef TARGET
#undef VECTOR
#undef WIDEST
#undef MULTIPLY_ADD
