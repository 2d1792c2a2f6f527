/* avocet augment: writes a regime's samples out as a set. */
#include <limits.h>
#include <stdio.h>

#include "augment/regimes/augment.h"
#include "common/cli/options.h"

typedef struct {
    augment_job job;
    const char *regime, *regimes;
    bool json;
} call;

static bool run(void *context, const avo_arguments *arguments, avo_error *err)
{
    call *c = context;
    augment_job *job = &c->job;
    if (!job->output && !job->preview)
        return avo_fail_call(err, "give -o SET, --preview FILE.png or both");
    if (job->preview && !g_str_has_suffix(job->preview, ".png"))
        return avo_fail_call(err, "--preview writes a PNG file, so end its name with .png");
    g_autoptr(avo_yaml) file = c->regimes ? avo_yaml_read(c->regimes, err) : NULL;
    const avo_yaml *recipes[] = {file};
    if ((c->regimes && !file) || !augment_regime_find(c->regime, recipes, file ? 1 : 0, &job->regime, err))
        return false;
    if (arguments->needs) {
        g_autofree char *shipped = augment_regimes_path();
        puts(shipped);
        if (c->regimes)
            puts(c->regimes);
        return true;
    }

    int samples;
    job->set = arguments->values[0];
    if (!augment_write(job, &samples, err))
        return false;
    if (c->json) {
        g_autoptr(json_t) result = json_pack("{s:s, s:i, s:i}", "regime", job->regime.name, "epochs",
                                             job->epochs, "samples", samples);
        avo_json_print(result);
    } else if (job->output) {
        printf("%s: %d training samples of the regime %s\n", job->output, samples, job->regime.name);
    }
    return true;
}

int main(int argc, char **argv)
{
    call c = {.job = {.stage = 1, .epochs = 1}};
    avo_option output = avo_option_output(&c.job.output, "SET", "the set to write");
    output.required = false;
    const avo_option options[] = {
        output,
        {"regime", 0, AVO_TEXT, &c.regime, "NAME", "none, classic, cutout, hybrid, swap, or one of --regimes",
         .required = true},
        {"regimes", .type = AVO_TEXT, .value = &c.regimes, .placeholder = "FILE",
         .help = "a recipe whose `regimes` key defines more regimes"},
        {"epochs", 0, AVO_INTEGER, &c.job.epochs, "N", "how many epochs to write (default: 1)", .min = 1,
         .max = 100000},
        {"seed", 0, AVO_INTEGER, &c.job.seed, "N", "the seed, as for `train` (default: 0)", .max = INT_MAX},
        {"stage", 0, AVO_INTEGER, &c.job.stage, "N", "the training stage whose samples to draw (default: 1)",
         .min = 1, .max = INT_MAX},
        {"equal-steps", .type = AVO_FLAG, .value = &c.job.equal_steps,
         .help = "two samples of each photo in an epoch, whatever the regime"},
        {"preview", .type = AVO_TEXT, .value = &c.job.preview, .placeholder = "FILE.png",
         .help = "write a contact sheet of the regime; -o may then be left out"},
        avo_option_threads(&c.job.threads),
        avo_option_json(&c.json),
        {0},
    };
    const avo_command command = {
        .name = "augment",
        .usage = "SET -o SET --regime NAME [OPTION...]",
        .description =
            "Writes out the samples that `train` draws for a regime, seed and epoch, for use in other\n"
            "frameworks. The validation and test splits are copied unchanged.",
        .example = "avocet augment masked -o hybrid --regime hybrid --epochs 5 --preview hybrid.png",
        .min_arguments = 1,
        .max_arguments = 1,
        .result_version = 1,
        .lists_needs = true,
        .options = {options},
    };
    return avo_command_run(&command, argc, argv, run, &c);
}
