/* avocet mask: adds a subject mask to each image of a set. */
#include <stdio.h>

#include "augment/mask/mask_set.h"
#include "augment/mask/model.h"
#include "shards/sheet/sheet.h"

static int count_of(const json_t *result, const char *name)
{
    return (int)json_integer_value(json_object_get(result, name));
}

typedef struct {
    mask_set_request request;
    const char *part;
    bool json;
} call;

static bool run(void *context, const avo_arguments *arguments, avo_error *err)
{
    call *c = context;
    mask_set_request *request = &c->request;
    request->input = arguments->values[0];
    const mask_choice *choice = &request->choice;
    mask_kind kind;
    if (request->from && (choice->model || choice->resolution || choice->tile_order != MASK_TILES_NEW))
        return avo_fail_call(err, "--from runs no model; leave out --model, --resolution and --tile-order");
    if (!avo_part_parse(c->part, &request->part, err) || !mask_choice_resolve(choice, &kind, err))
        return false;
    if (arguments->needs) {
        if (request->from)
            puts(request->from);
        else
            mask_kind_print_needs(&kind);
        return true;
    }
    g_autoptr(json_t) result = mask_set(request, err);
    if (result && c->json) {
        avo_json_print(result);
    } else if (result) {
        printf("%s: %d masks from %s (%d computed, %d empty, %d full); see %s/" AVO_SHEET_NAME "\n",
               request->output, count_of(result, "masked"), request->from ? request->from : kind.name,
               count_of(result, "computed"), count_of(result, "empty"), count_of(result, "full"),
               request->output);
    }
    return result != NULL;
}

int main(int argc, char **argv)
{
    call c = {0};
    mask_option_tables shared;
    mask_choice_options(&c.request.choice, &shared);
    const avo_option options[] = {
        avo_option_output(&c.request.output, "SET", "the masked set"),
        {.name = "from",
         .type = AVO_TEXT,
         .value = &c.request.from,
         .placeholder = "FOLDER|ARCHIVE",
         .help = "import masks that are named like their photos, and run no model"},
        {.name = "part",
         .type = AVO_TEXT,
         .value = &c.part,
         .placeholder = "I/N",
         .help = "do only part I of N; `avocet shards merge` joins the parts"},
        {.name = "allow-blank",
         .type = AVO_FLAG,
         .value = &c.request.allow_blank,
         .help = "go on even if most masks are empty or full"},
        avo_option_json(&c.json),
        {0},
    };
    const avo_command command = {
        .name = "mask",
        .usage = "SET -o SET [OPTION...]",
        .description =
            "Finds the subject of each photo, and writes the set again with those masks and a contact\n"
            "sheet. Masks are cached in $AVOCET_CACHE/masks, so no photo is masked twice.",
        .example = "avocet mask sets/birds -o sets/masked --model quick",
        .min_arguments = 1,
        .max_arguments = 1,
        .result_version = MASK_RESULT_VERSION,
        .lists_needs = true,
        .options = {options, shared.model, shared.device},
    };
    return avo_command_run(&command, argc, argv, run, &c);
}
