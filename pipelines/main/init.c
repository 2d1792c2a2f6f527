/* avocet init: writes a starter manifest. */
#include <stdio.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/cli/options.h"
#include "common/cli/progress.h"
#include "common/yaml/yaml.h"

static bool run(G_GNUC_UNUSED void *context, const avo_arguments *arguments, avo_error *err)
{
    const char *path = arguments->count ? arguments->values[0] : "avocet.yaml";
    g_autofree char *starter = avo_shipped_path("share/avocet/examples/starter.yaml");
    size_t size;
    g_autofree char *text = avo_file_read(starter, AVO_YAML_MAX_BYTES, &size, err);
    if (!text)
        return false;
    if (access(path, F_OK) == 0)
        return avo_fail(err, "%s exists; choose another name, or remove it", path);
    if (!avo_file_write(path, text, size, err))
        return false;
    puts(path);
    avo_note("Edit it, then see what it would do: avocet run %s data=PHOTOS -n", path);
    return true;
}

int main(int argc, char **argv)
{
    const avo_command command = {
        .name = "init",
        .usage = "[FILE]",
        .description =
            "Writes a short, commented manifest to start a study from. FILE defaults to avocet.yaml,\n"
            "and is never overwritten.",
        .example = "avocet init study.yaml",
        .max_arguments = 1,
        .result_version = 1,
    };
    return avo_command_run(&command, argc, argv, run, NULL);
}
