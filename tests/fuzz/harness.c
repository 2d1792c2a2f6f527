#include "tests/fuzz/harness.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A folder of its own, since an input may name a neighbour under `extends`. */
static char *folder, *path;

static void remove_folder(void)
{
    remove(path);
    remove(folder);
}

const char *fuzz_file(const void *data, size_t size)
{
    static int file = -1;
    if (file < 0) {
        folder = g_dir_make_tmp("avocet-fuzz-XXXXXX", NULL);
        g_assert(folder);
        path = g_build_filename(folder, "input", NULL);
        file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        atexit(remove_folder);
    }
    if (ftruncate(file, (off_t)size) != 0 || pwrite(file, data, size, 0) != (ssize_t)size)
        g_error("cannot write the input file");
    return path;
}
