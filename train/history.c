#include "train/history.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/csv/csv.h"

#define COLUMN(field, is_whole)                          \
    {                                                    \
#field, offsetof(train_epoch, field), (is_whole) \
    }
static const struct {
    const char *heading;
    size_t offset;
    bool whole; /* an int; otherwise a float, which its nine digits give back exactly */
} columns[] = {
    COLUMN(stage, true),           COLUMN(epoch, true),    COLUMN(steps, true),     COLUMN(samples, true),
    COLUMN(learning_rate, false),  COLUMN(loss, false),    COLUMN(accuracy, false), COLUMN(valid_loss, false),
    COLUMN(valid_accuracy, false), COLUMN(seconds, false),
};

enum {
    COLUMN_COUNT = G_N_ELEMENTS(columns)
};

char *train_history_format(const GArray *history)
{
    GString *csv = g_string_new(NULL);
    for (int c = 0; c < COLUMN_COUNT; c++)
        avo_csv_add_text(csv, columns[c].heading);
    avo_csv_end_row(csv);
    for (guint row = 0; row < history->len; row++) {
        for (int c = 0; c < COLUMN_COUNT; c++) {
            const void *field = (const char *)&g_array_index(history, train_epoch, row) + columns[c].offset;
            if (columns[c].whole)
                avo_csv_add_integer(csv, *(const int *)field);
            else
                avo_csv_add_real(csv, *(const float *)field);
        }
        avo_csv_end_row(csv);
    }
    return g_string_free(csv, false);
}

static bool parse_cell(const char *cell, bool whole, void *field)
{
    if (whole) {
        int64_t number = 0;
        bool ok = avo_parse_integer(cell, &number) && number >= 1 && number <= INT_MAX;
        *(int *)field = (int)number;
        return ok;
    }
    double number = NAN;
    bool ok = !*cell || avo_parse_real(cell, &number);
    *(float *)field = (float)number;
    return ok;
}

GArray *train_history_parse(const char *name, const char *text, avo_error *err)
{
    avo_csv_column wanted[COLUMN_COUNT];
    for (int c = 0; c < COLUMN_COUNT; c++)
        wanted[c] = (avo_csv_column){.headings = columns[c].heading};
    g_autoptr(avo_csv) csv = avo_csv_parse(name, text, strlen(text), wanted, COLUMN_COUNT, err);
    if (!csv)
        return NULL;

    g_autoptr(GArray) history = g_array_new(false, false, sizeof(train_epoch));
    for (int row = 0; row < avo_csv_rows(csv); row++) {
        train_epoch epoch;
        for (int c = 0; c < COLUMN_COUNT; c++) {
            const char *cell = avo_csv_cell(csv, row, c);
            if (!parse_cell(cell, columns[c].whole, (char *)&epoch + columns[c].offset)) {
                avo_fail(err, "%s:%d: '%s' is no value for %s; restore the file that `avocet train` wrote",
                         name, avo_csv_line(csv, row), cell, columns[c].heading);
                return NULL;
            }
        }
        g_array_append_val(history, epoch);
    }
    return g_steal_pointer(&history);
}

GArray *train_history_read(const char *folder, avo_error *err)
{
    g_autofree char *path = g_build_filename(folder, TRAIN_HISTORY_FILE, NULL);
    g_autofree char *text = avo_file_read(path, AVO_CSV_MAX_BYTES, NULL, err);
    return text ? train_history_parse(path, text, err) : NULL;
}
