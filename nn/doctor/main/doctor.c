/* avocet-doctor: reports on the installation, and compares a device with the CPU in f32. */

#include <stdio.h>

#include "common/base/files.h"
#include "common/base/json.h"
#include "nn/doctor/examine.h"

typedef struct {
    doctor_examination examination;
    const char *pattern;
    bool json;
    json_t *document, *checks;
    int failures;
} report;

static void state(report *r, const char *key, const char *value)
{
    json_object_set_new(r->document, key, json_string(value));
    if (!r->json)
        printf("%-9s %s\n", key, value);
}

static void state_folder(report *r, const char *key, char *path)
{
    g_autofree char *owned = path;
    g_autofree char *name = g_filename_display_name(path);
    state(r, key, name);
}

static void opened(const char *description, void *context)
{
    state_folder(context, "programs", avo_shipped_path("bin"));
    state_folder(context, "shipped", avo_shipped_path("share/avocet"));
    state_folder(context, "cache", avo_cache_path(""));
    state(context, "device", description);
}

static void print_row(const char *name, const doctor_outcome *outcome, bool first)
{
    const doctor_measure *m = &outcome->measure;
    if (first)
        printf("\n%-46s %-6s %8s %8s %10s %10s\n", "check", "result", "error", "limit", "ms", "CPU f32 ms");
    if (outcome->failure.message[0])
        printf("%-46s %-6s %s\n", name, "FAILED", outcome->failure.message);
    else
        printf("%-46s %-6s %8.1e %8.1e %10.3f %10.3f\n", name, outcome->passed ? "ok" : "FAILED", m->error,
               m->limit, 1e3 * m->seconds[DOCTOR_SUBJECT], 1e3 * m->seconds[DOCTOR_REFERENCE]);
    fflush(stdout);
}

static void checked(const doctor_check *check, const doctor_outcome *outcome, void *context)
{
    report *r = context;
    const doctor_measure *m = &outcome->measure;
    if (!r->json)
        print_row(check->name, outcome, json_array_size(r->checks) == 0);
    r->failures += !outcome->passed;
    json_t *row =
        outcome->failure.message[0]
            ? json_pack("{ss sb ss}", "name", check->name, "passed", false, "failure",
                        outcome->failure.message)
            : json_pack("{ss sb so? sf sf sf}", "name", check->name, "passed", outcome->passed, "error",
                        json_real(m->error), "limit", m->limit, "seconds", m->seconds[DOCTOR_SUBJECT],
                        "reference_seconds", m->seconds[DOCTOR_REFERENCE]);
    json_array_append_new(r->checks, row);
}

static bool examine(void *context, G_GNUC_UNUSED const avo_arguments *arguments, avo_error *err)
{
    report *r = context;
    g_autoptr(GPtrArray) checks = doctor_checks(r->pattern, r->examination.quick);
    if (checks->len == 0)
        return avo_fail_call(
            err, "no check matches --only '%s'; the pattern must match a whole name, as 'op conv*' does",
            r->pattern);
    g_autoptr(json_t) document = json_object();
    g_autoptr(json_t) rows = json_array();
    r->document = document;
    r->checks = rows;
    if (!doctor_examine(&r->examination, checks, err))
        return false;
    json_object_set(document, "checks", rows);
    if (r->json)
        avo_json_print(document);
    else if (json_array_size(rows) == 0)
        puts("\nThe CPU in f32 is the reference for every check, so there is nothing to compare.");
    else if (r->failures == 0)
        printf("\nAll %u checks passed.\n", checks->len);
    return r->failures == 0 || avo_fail(err,
                                        "%d of %u checks failed; do not trust this device at this precision. "
                                        "docs/gpu.md says what to try",
                                        r->failures, checks->len);
}

int main(int argc, char **argv)
{
    report r = {.examination = {.opened = opened, .checked = checked, .context = &r}, .pattern = "*"};
    avo_option device_options[NN_DEVICE_OPTION_ROWS];
    nn_device_option_table(&r.examination.device, device_options);
    const avo_option options[] = {
        {.name = "only",
         .type = AVO_TEXT,
         .value = &r.pattern,
         .placeholder = "PATTERN",
         .help = "the checks whose names match, such as 'op conv*'"},
        {.name = "quick",
         .type = AVO_FLAG,
         .value = &r.examination.quick,
         .help = "tiny sizes and three steps, as for compute-sanitizer"},
        avo_option_json(&r.json),
        {0},
    };
    const avo_command command = {
        .name = "doctor",
        .usage = "[OPTION...]",
        .description =
            "Says where avocet is installed and which device it would use, and why. Then runs every\n"
            "operation, ten training steps of each classifier and each masker on that device and on the\n"
            "CPU in f32, and prints how far apart they are. It needs no data and no network.",
        .example = "avocet doctor --device cuda",
        .options = {options, device_options},
    };
    return avo_command_run(&command, argc, argv, examine, &r);
}
