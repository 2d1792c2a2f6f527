#include "common/base/text.h"

#include <glib.h>
#include <math.h>
#include <string.h>

bool avo_parse_integer(const char *text, int64_t *value)
{
    return g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, value, NULL);
}

bool avo_parse_real(const char *text, double *value)
{
    char *end;
    *value = g_ascii_strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}

enum {
    LONGEST_WORD = 64
};

/* Edits from one word to the other, where swapping two neighbours is one edit and case is free. */
static int edit_distance(const char *a, const char *b)
{
    int rows = (int)strnlen(a, LONGEST_WORD), columns = (int)strnlen(b, LONGEST_WORD);
    int d[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (int i = 0; i <= rows; i++)
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                d[i][j] = i + j;
                continue;
            }
            int changed = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            d[i][j] = MIN(MIN(d[i - 1][j], d[i][j - 1]) + 1, d[i - 1][j - 1] + changed);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
        }
    return d[rows][columns];
}

char *avo_spelling_hint(const char *word, const char *const *known)
{
    const char *nearest = NULL;
    int best = strlen(word) > 4 ? 3 : 2;
    for (const char *const *candidate = known; *candidate; candidate++) {
        int distance =
            strlen(word) > 3 && g_str_has_prefix(*candidate, word) ? 1 : edit_distance(word, *candidate);
        if (strlen(*candidate) > 4 && g_str_has_prefix(word, *candidate)) /* batch_size for batch */
            distance = MIN(distance, 2);
        if (distance < best) {
            best = distance;
            nearest = *candidate;
        }
    }
    if (nearest)
        return g_strdup_printf("did you mean '%s'?", nearest);
    g_autofree char *list = g_strjoinv(", ", (char **)known);
    return *known ? g_strconcat("expected one of: ", list, NULL) : g_strdup("there are none to choose from");
}

char *avo_format_duration(double seconds)
{
    long whole = lround(seconds);
    if (whole < 60)
        return g_strdup_printf("%ld s", whole);
    if (whole < 3600)
        return g_strdup_printf("%ld min %02ld s", whole / 60, whole % 60);
    return g_strdup_printf("%ld h %02ld min", whole / 3600, whole / 60 % 60);
}
