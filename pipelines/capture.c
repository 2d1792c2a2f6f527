#include "pipelines/capture.h"

#include <string.h>

char *pipe_capture(const char *const *argv, avo_error *err)
{
    g_autofree char *printed = NULL;
    g_autofree char *complaint = NULL;
    GError *cause = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_CLOEXEC_PIPES, NULL, NULL,
                      &printed, &complaint, &status, &cause)) {
        avo_fail_glib(err, cause);
        return NULL;
    }
    if (status == 0)
        return g_steal_pointer(&printed);
    char *usage = strstr(complaint, "\nUsage:");
    if (usage)
        *usage = '\0';
    if (*g_strstrip(complaint))
        avo_fail(err, "%s", complaint);
    else
        avo_fail(err, "%s failed without a message", argv[0]);
    return NULL;
}
