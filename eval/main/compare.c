/* avocet compare: ranks evaluated runs, and says whether one model really wins. */
#include "eval/compare/compare.h"
#include "common/cli/options.h"

static bool run(void *context, const avo_arguments *arguments, avo_error *err)
{
    eval_comparison *request = context;
    request->evals = arguments->values;
    request->count = arguments->count;
    return eval_compare(request, err);
}

int main(int argc, char **argv)
{
    eval_comparison request = {0};
    const avo_option options[] = {avo_option_output(&request.output, "DIR", "the folder of the report"),
                                  {"audit", .type = AVO_TEXT, .value = &request.audit, .placeholder = "DIR",
                                   .help = "leave out the leaked photos that `shards audit` found"},
                                  {"explain", .type = AVO_TEXT, .value = &request.explanation,
                                   .placeholder = "DIR", .help = "include the heatmaps that `explain` wrote"},
                                  {"published", .type = AVO_TEXT, .value = &request.published,
                                   .placeholder = "FILE",
                                   .help = "a CSV of published figures to show, in place of the two papers'"},
                                  {"title", .type = AVO_TEXT, .value = &request.title, .placeholder = "TEXT",
                                   .help = "a heading for the page and the printed table"},
                                  avo_option_json(&request.json),
                                  {0}};
    const avo_command command = {
        .name = "compare",
        .usage = "EVAL... -o DIR [OPTION...]",
        .description =
            "Ranks evaluated runs, and names a winner only if it beats every other model by more than\n"
            "seeds and test photos vary. Give it every seed, stage, fold and view at once. Writes\n"
            "DIR/index.html and DIR/summary.csv, with each table and figure as a file too.",
        .example = "avocet compare evals/* -o report",
        .min_arguments = 1,
        .max_arguments = -1,
        .result_version = 1,
        .options = {options}};
    return avo_command_run(&command, argc, argv, run, &request);
}
