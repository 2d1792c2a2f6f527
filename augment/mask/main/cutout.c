/* avocet cutout: removes the backgrounds of loose photos. */
#include <stdio.h>

#include "augment/mask/cutout.h"
#include "augment/mask/model.h"

typedef struct {
    mask_cutout_request request;
    const char *background;
    bool json;
} call;

static bool run(void *context, const avo_arguments *arguments, avo_error *err)
{
    call *c = context;
    mask_cutout_request *request = &c->request;
    const char *background = c->background;
    request->inputs = arguments->values;
    request->input_count = arguments->count;
    mask_kind kind;
    request->flatten = background != NULL;
    if (background && request->mask_only)
        return avo_fail_call(err, "a mask has no background; give either --background or --mask-only");
    if ((background && !mask_colour_parse(background, request->background, err)) ||
        !mask_choice_resolve(&request->choice, &kind, err))
        return false;
    if (arguments->needs) {
        mask_kind_print_needs(&kind);
        return true;
    }
    mask_cutout_counts counts;
    if (!mask_cutout(request, &counts, err))
        return false;
    if (c->json) {
        g_autofree char *name = g_utf8_make_valid(kind.name, -1);
        g_autoptr(json_t) result = json_pack("{ss si si si}", "masker", name, "written", counts.written,
                                             "skipped", counts.skipped, "failed", counts.failed);
        avo_json_print(result);
    } else {
        printf("%s: %d written with %s, %d skipped as already finished\n", request->output, counts.written,
               kind.name, counts.skipped);
    }
    return counts.failed == 0 ||
           avo_fail(err, "%d of the photos could not be read, as listed above; repair or remove them",
                    counts.failed);
}

int main(int argc, char **argv)
{
    call c = {0};
    mask_option_tables shared;
    mask_choice_options(&c.request.choice, &shared);
    const avo_option options[] = {
        avo_option_output(&c.request.output, "DIR", "the folder for the PNG files"),
        {.name = "background",
         .type = AVO_TEXT,
         .value = &c.background,
         .placeholder = "COLOUR",
         .help = "put the subject on a colour: white, '#RRGGBB' or R,G,B"},
        {.name = "mask-only",
         .type = AVO_FLAG,
         .value = &c.request.mask_only,
         .help = "write the masks, in grey"},
        avo_option_json(&c.json),
        {0},
    };
    const avo_command command = {
        .name = "cutout",
        .usage = "IMAGE|FOLDER... -o DIR [OPTION...]",
        .description =
            "Removes the background of each photo, and writes an upright PNG at its full size. DIR\n"
            "mirrors each FOLDER's tree. Finished files are skipped.",
        .example = "avocet cutout photos -o cutouts --model quick --background white",
        .min_arguments = 1,
        .max_arguments = -1,
        .result_version = MASK_RESULT_VERSION,
        .lists_needs = true,
        .options = {options, shared.model, shared.device},
    };
    return avo_command_run(&command, argc, argv, run, &c);
}
