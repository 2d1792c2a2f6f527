/* Parses and checks metrics.json, predictions.csv and history.csv. */
#include "eval/compare/record.h"

#include "common/csv/csv.h"
#include "eval/scores/folder.h"
#include "train/history.h"

eval_names eval_names_new(void)
{
    return (eval_names){g_hash_table_new(g_str_hash, g_str_equal), g_ptr_array_new_with_free_func(g_free)};
}

void eval_names_clear(eval_names *names)
{
    g_hash_table_unref(names->numbers);
    g_ptr_array_unref(names->texts);
}

int eval_names_find(const eval_names *names, const char *text)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(names->numbers, text)) - 1;
}

static int number_of(eval_names *names, const char *text)
{
    int number = eval_names_find(names, text);
    if (number >= 0)
        return number;
    char *copy = g_strdup(text);
    g_ptr_array_add(names->texts, copy);
    g_hash_table_insert(names->numbers, copy, GINT_TO_POINTER(names->texts->len));
    return (int)names->texts->len - 1;
}

void eval_record_free(eval_record *record)
{
    g_free(record->folder);
    json_decref(record->json);
    g_clear_pointer(&record->history, g_array_unref);
    g_free(record->photos);
    g_free(record->labels);
    g_free(record->predictions);
    g_free(record);
}

bool eval_known_to_differ(const json_t *a, const json_t *b)
{
    return json_is_object(a) && json_is_object(b) && !json_equal(a, b);
}

static bool read_metrics(eval_record *r, avo_error *err)
{
    g_autofree char *path = g_build_filename(r->folder, EVAL_METRICS_FILE, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return avo_fail(err, "%s has no %s; name the folders that `avocet eval` wrote", r->folder,
                        EVAL_METRICS_FILE);
    r->json = avo_json_read(path, err);
    if (!r->json)
        return false;
    if (json_integer_value(json_object_get(r->json, "format")) > EVAL_FORMAT)
        return avo_fail(err, "%s was written by a newer avocet; upgrade to read it", path);
    const json_t *count = json_object_get(r->json, "count");
    if (json_is_integer(count) && json_integer_value(count) == 0)
        return avo_fail(err, "%s: its photos have no labels, so there is no score to compare", r->folder);

    json_error_t cause;
    if (json_unpack_ex(
            r->json, &cause, 0, "{si sF sF ss si si ss ss ss si si ss ss s{ss so so si ss sb ss ss ss sF}}",
            "count", &r->count, "top5", &r->top5, "loss", &r->loss, "regime", &r->regime, "seed", &r->seed,
            "stage", &r->stage, "split", &r->split, "view", &r->view, "samples", &r->samples, "refused",
            &r->refused, "classes", &r->classes, "set", &r->set, "set_digest", &r->set_digest, "training",
            "recipe_name", &r->recipe_name, "recipe", &r->recipe, "epoch_limits", &r->epoch_limits, "size",
            &r->size, "fit", &r->fit, "crop_box", &r->crop_box, "photos", &r->trained_on, "device",
            &r->device, "precision", &r->precision, "parameters", &r->parameters) != 0)
        return avo_fail(err, "%s: %s; run `avocet eval` again", path, cause.text);
    if (r->stage < 1 || (size_t)r->stage > json_array_size(r->epoch_limits))
        return avo_fail(err, "%s: its run has no stage %d; run `avocet eval` again", path, r->stage);
    r->regime_definition = json_object_get(json_object_get(r->json, "training"), "regime");
    r->masks = json_object_get(json_object_get(r->json, "training"), "masks");
    r->name = json_string_value(json_object_get(r->json, "name"));
    r->fold = json_string_value(json_object_get(r->json, "fold"));
    r->masker = json_string_value(json_object_get(r->json, "masker"));
    return true;
}

static bool read_predictions(eval_record *r, eval_names *keys, eval_names *classes, avo_error *err)
{
    enum {
        KEY,
        LABEL,
        PREDICTION,
        COLUMNS
    };
    static const avo_csv_column columns[COLUMNS] = {{"key", false}, {"label", false}, {"prediction", false}};
    g_autofree char *path = g_build_filename(r->folder, EVAL_PREDICTIONS_FILE, NULL);
    g_autoptr(avo_csv) csv = avo_csv_read(path, columns, COLUMNS, err);
    if (!csv)
        return false;
    r->photos = g_new(int, avo_csv_rows(csv));
    r->labels = g_new(int, avo_csv_rows(csv));
    r->predictions = g_new(int, avo_csv_rows(csv));
    int count = 0;
    for (int row = 0; row < avo_csv_rows(csv); row++) {
        if (!*avo_csv_cell(csv, row, LABEL))
            continue;
        r->photos[count] = number_of(keys, avo_csv_cell(csv, row, KEY));
        r->labels[count] = number_of(classes, avo_csv_cell(csv, row, LABEL));
        r->predictions[count++] = number_of(classes, avo_csv_cell(csv, row, PREDICTION));
    }
    return count == r->count ||
           avo_fail(err, "%s has %d labelled photos, but %s counts %d; run `avocet eval` again", path, count,
                    EVAL_METRICS_FILE, r->count);
}

eval_record *eval_record_read(const char *folder, eval_names *keys, eval_names *classes, avo_error *err)
{
    g_autoptr(eval_record) record = g_new0(eval_record, 1);
    record->folder = g_strdup(folder);
    if (!read_metrics(record, err) || !read_predictions(record, keys, classes, err))
        return NULL;
    record->history = train_history_read(folder, err);
    return record->history ? g_steal_pointer(&record) : NULL;
}
