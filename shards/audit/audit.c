/* Sorts the findings, and writes the tables. */
#include "shards/audit/audit.h"

#include <inttypes.h>

#include "common/base/files.h"
#include "common/cli/output.h"
#include "common/csv/csv.h"
#include "common/parallel/parallel.h"
#include "shards/audit/report.h"
#include "shards/partition/findings.h"

static const char *const kind_names[AUDIT_KIND_COUNT] = {"leak", "valid_and_test", "within_split",
                                                         "two_labels"};

static void report_clear(audit_report *report)
{
    for (int kind = 0; kind < AUDIT_KIND_COUNT; kind++)
        g_array_unref(report->pairs[kind]);
    g_free(report->masks);
    g_free(report->class_counts);
    avo_table_free(report->classes);
    g_free(report->summary);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(audit_report, report_clear)

const char *audit_class_name(const audit_report *report, int photo)
{
    int label = report->result->photos[photo].row->label;
    return label == AVO_UNLABELLED ? "" : report->set->header.classes[label];
}

static void sort_pairs(audit_report *report)
{
    for (int kind = 0; kind < AUDIT_KIND_COUNT; kind++)
        report->pairs[kind] = g_array_new(FALSE, FALSE, sizeof(audit_repeat));
    for (guint i = 0; i < report->result->repeats->len; i++) {
        audit_repeat pair = g_array_index(report->result->repeats, audit_repeat, i);
        const audit_photo *a = &report->result->photos[pair.a], *b = &report->result->photos[pair.b];
        audit_kind kind = a->split == b->split    ? AUDIT_WITHIN_SPLIT
                          : a->split == AVO_TRAIN ? AUDIT_LEAK
                                                  : AUDIT_VALID_AND_TEST;
        g_array_append_val(report->pairs[kind], pair);
        if (a->row->label != b->row->label && a->row->label != AVO_UNLABELLED &&
            b->row->label != AVO_UNLABELLED)
            g_array_append_val(report->pairs[AUDIT_TWO_LABELS], pair);
    }
}

static void count_classes(audit_report *report)
{
    static const avo_column columns[] = {{"class", "Class", AVO_CELL_TEXT, false},
                                         {"train", "Train", AVO_CELL_COUNT, false},
                                         {"valid", "Valid", AVO_CELL_COUNT, false},
                                         {"test", "Test", AVO_CELL_COUNT, false},
                                         {0}};
    const avo_set_header *header = &report->set->header;
    report->class_counts = g_new0(int, header->class_count *AVO_SPLIT_COUNT);
    for (const audit_photo *p = report->result->photos; p < report->result->photos + report->result->count;
         p++)
        if (p->row->label != AVO_UNLABELLED)
            report->class_counts[p->row->label * AVO_SPLIT_COUNT + p->split]++;
    report->classes = avo_table_new(columns);
    for (int label = 0; label < header->class_count; label++) {
        avo_table_text(report->classes, header->classes[label]);
        for (int split = 0; split < AVO_SPLIT_COUNT; split++)
            avo_table_number(report->classes, report->class_counts[label * AVO_SPLIT_COUNT + split]);
    }
}

static bool judge_mask(void *context, int64_t index, int worker G_GNUC_UNUSED, avo_error *err)
{
    audit_report *report = context;
    const uint8_t *mask = avo_row_mask(report->result->photos[index].row, err);
    if (mask)
        report->masks[index] = avo_mask_judge(avo_mask_coverage(mask, report->set->header.size));
    return mask != NULL;
}

static json_t *summarise(audit_report *report)
{
    int leaked = 0, masks[AVO_MASK_FULL + 1] = {0}, count = report->result->count;
    const audit_repeat *leaks = (audit_repeat *)report->pairs[AUDIT_LEAK]->data;
    for (guint i = 0; i < report->pairs[AUDIT_LEAK]->len; i++)
        leaked += i == 0 || leaks[i].b != leaks[i - 1].b;
    for (int i = 0; report->masks && i < count; i++)
        masks[report->masks[i]]++;
    int held_out = count - report->set->splits[AVO_TRAIN].count;
    guint within = report->pairs[AUDIT_WITHIN_SPLIT]->len, two_labels = report->pairs[AUDIT_TWO_LABELS]->len;

    GString *text = g_string_new(held_out ? NULL : "The set has no held-out photos yet.");
    if (held_out)
        g_string_printf(text, "Held-out photos that repeat a training photo: %d of %d (%.1f%%).", leaked,
                        held_out, 100.0 * leaked / held_out);
    g_string_append_printf(text, " Repeated pairs within a split: %u; under two labels: %u.", within,
                           two_labels);
    if (report->masks)
        g_string_append_printf(text, " Empty masks: %d; near-full: %d.", masks[AVO_MASK_EMPTY],
                               masks[AVO_MASK_FULL]);
    report->summary = g_string_free(text, FALSE);

    json_t *summary =
        json_pack("{s:i, s:s, s:s, s:i, s:i, s:i, s:{}}", "version", 1, "summary", report->summary, "set",
                  report->set->digest.hex, "photos", count, "held_out", held_out, "leaked", leaked, "pairs");
    for (int kind = 0; kind < AUDIT_KIND_COUNT; kind++)
        json_object_set_new(json_object_get(summary, "pairs"), kind_names[kind],
                            json_integer(report->pairs[kind]->len));
    if (report->masks)
        json_object_set_new(
            summary, "masks",
            json_pack("{s:i, s:i}", "empty", masks[AVO_MASK_EMPTY], "full", masks[AVO_MASK_FULL]));
    return summary;
}

static void add_pairs(const audit_report *report, audit_kind kind, bool with_kind, GString *csv)
{
    for (guint i = 0; i < report->pairs[kind]->len; i++) {
        audit_repeat pair = g_array_index(report->pairs[kind], audit_repeat, i);
        if (with_kind)
            avo_csv_add_text(csv, kind_names[kind]);
        avo_csv_add_text(csv, report->result->photos[pair.b].row->key);
        avo_csv_add_text(csv, report->result->photos[pair.a].row->key);
        avo_csv_add_real(csv, (int)(pair.score * 1000 + 0.5F) / 1000.0);
        avo_csv_end_row(csv);
    }
}

static void list_leaks(const audit_report *report, GString *csv)
{
    add_pairs(report, AUDIT_LEAK, false, csv);
}

static void list_duplicates(const audit_report *report, GString *csv)
{
    for (int kind = AUDIT_LEAK + 1; kind < AUDIT_KIND_COUNT; kind++)
        add_pairs(report, kind, true, csv);
}

static void list_groups(const audit_report *report, GString *csv)
{
    const audit_photo *photos = report->result->photos;
    g_autofree int *next = g_new0(int, report->result->count); /* in the same group; 0 ends it */
    for (int i = report->result->count - 1; i > 0; i--) {
        if (photos[i].group != i) {
            next[i] = next[photos[i].group];
            next[photos[i].group] = i;
        }
    }
    for (int first = 0, number = 0; first < report->result->count; first++) {
        if (photos[first].group != first || !next[first])
            continue;
        int i = first;
        number++;
        do {
            avo_csv_add_integer(csv, number);
            avo_csv_add_text(csv, photos[i].row->key);
            avo_csv_add_text(csv, avo_split_names[photos[i].split]);
            avo_csv_add_text(csv, audit_class_name(report, i));
            avo_csv_end_row(csv);
        } while ((i = next[i]));
    }
}

static void list_masks(const audit_report *report, GString *csv)
{
    for (int i = 0; report->masks && i < report->result->count; i++) {
        if (report->masks[i] != AVO_MASK_USABLE) {
            avo_csv_add_text(csv, report->result->photos[i].row->key);
            avo_csv_add_text(csv, report->masks[i] == AVO_MASK_EMPTY ? "empty" : "full");
            avo_csv_end_row(csv);
        }
    }
}

static void list_audited(const audit_report *report, GString *csv)
{
    for (int i = 0; i < report->result->count; i++) {
        char hash[24];
        g_snprintf(hash, sizeof hash, "0x%016" PRIx64, report->result->photos[i].row->file_hash);
        avo_csv_add_text(csv, report->result->photos[i].row->key);
        avo_csv_add_text(csv, hash);
        avo_csv_end_row(csv);
    }
}

static bool write_files(const audit_report *report, const json_t *summary, const avo_output *output,
                        avo_error *err)
{
    static const struct {
        const char *name, *header;
        void (*list)(const audit_report *report, GString *csv);
    } tables[] = {
        {AVO_LEAKS_FILE, "held_out,train,score\n", list_leaks},
        {AVO_GROUPS_FILE, "group,key,split,class\n", list_groups},
        {"duplicates.csv", "kind,key,other,score\n", list_duplicates},
        {"masks.csv", "key,mask\n", list_masks},
        {AVO_AUDITED_FILE, "key,file_hash\n", list_audited},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autoptr(GString) csv = g_string_new(tables[i].header);
        g_autofree char *path = avo_output_path(output, tables[i].name);
        tables[i].list(report, csv);
        if (!avo_file_write(path, csv->str, csv->len, err))
            return false;
    }
    g_autofree char *classes = avo_output_path(output, "classes.csv"),
                    *json = avo_output_path(output, "audit.json");
    g_autofree char *page = avo_output_path(output, "index.html");
    return avo_table_save(report->classes, classes, err) && avo_json_write(json, summary, err) &&
           audit_write_page(report, page, err);
}

json_t *avo_audit(const avo_set *set, const char *out, int threads, avo_error *err)
{
    if (set->header.augmented) {
        avo_fail(err,
                 "%s holds augmented samples, which repeat by design; audit the set that it was drawn from",
                 set->folder);
        return NULL;
    }
    g_autoptr(json_t) identity = json_pack("[s]", set->digest.hex);
    g_autoptr(avo_output) output = avo_output_open(out, "shards audit", identity, err);
    g_autoptr(audit_result) result =
        output ? audit_find_repeats(set, avo_output_folder(output), threads, err) : NULL;
    if (!result)
        return NULL;
    g_auto(audit_report) report = {.set = set, .result = result};
    sort_pairs(&report);
    count_classes(&report);
    report.masks = set->header.masker ? g_new(avo_mask_state, result->count) : NULL;
    if (report.masks && !avo_parallel(result->count, threads, judge_mask, &report, err))
        return NULL;
    g_autoptr(json_t) summary = summarise(&report);
    return write_files(&report, summary, output, err) && avo_output_commit(output, err)
               ? g_steal_pointer(&summary)
               : NULL;
}
