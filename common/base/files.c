#include "common/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_too_large(const char *path, size_t limit, avo_error *err)
{
    g_autofree char *most = g_format_size_full(limit, G_FORMAT_SIZE_IEC_UNITS);
    return avo_fail(err, "%s is larger than %s, the limit for such a file; is it the right one?", path, most);
}

char *avo_file_read(const char *path, size_t limit, size_t *size, avo_error *err)
{
    g_autofd int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0) {
        avo_fail_errno(err, "cannot open %s", path);
        return NULL;
    }
    /* The size is only a first guess: a pipe has none, and a file may grow. */
    size_t expected = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    bool ok = expected <= limit || fail_too_large(path, limit, err);
    GString *text = g_string_sized_new(ok ? expected : 0);
    char chunk[1 << 16];
    for (ssize_t got; ok && (got = read(file, chunk, sizeof chunk)) != 0;) {
        g_string_append_len(text, chunk, MAX(got, 0));
        ok = got > 0 ? text->len <= limit || fail_too_large(path, limit, err)
                     : avo_fail_errno(err, "cannot read %s", path);
    }
    if (size)
        *size = text->len;
    return g_string_free(text, !ok);
}

static bool replace_file(const char *path, avo_file_producer produce, const void *context, bool synced,
                         avo_error *err)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *aside = g_strconcat(folder, "/.XXXXXX" AVO_UNFINISHED_SUFFIX, NULL);
    int descriptor = g_mkstemp_full(aside, O_WRONLY | O_CLOEXEC, 0666);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!stream)
        return avo_fail_errno(err, "cannot write %s", path);
    bool ok = produce(stream, context, err);
    if (ok && (fflush(stream) != 0 || ferror(stream) || (synced && fdatasync(descriptor) != 0)))
        ok = avo_fail_errno(err, "cannot write %s", path);
    if ((fclose(stream) != 0 && ok) || (ok && rename(aside, path) != 0))
        ok = avo_fail_errno(err, "cannot write %s", path);
    if (!ok)
        unlink(aside);
    return ok;
}

bool avo_file_produce(const char *path, avo_file_producer produce, const void *context, avo_error *err)
{
    return replace_file(path, produce, context, true, err);
}

typedef struct {
    const void *data;
    size_t size;
} byte_span;

static bool produce_bytes(FILE *stream, const void *context, G_GNUC_UNUSED avo_error *err)
{
    const byte_span *span = context;
    if (span->size)
        fwrite(span->data, 1, span->size, stream);
    return true;
}

bool avo_file_write(const char *path, const void *data, size_t size, avo_error *err)
{
    return avo_file_produce(path, produce_bytes, &(byte_span){data, size}, err);
}

bool avo_cache_write(const char *path, const void *data, size_t size, avo_error *err)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return avo_folder_make(folder, err) &&
           replace_file(path, produce_bytes, &(byte_span){data, size}, false, err);
}

bool avo_folder_make(const char *path, avo_error *err)
{
    return g_mkdir_with_parents(path, 0777) == 0 || avo_fail_errno(err, "cannot make the folder %s", path);
}

/* Visits each entry of a tree, a folder after its contents, for as long as `paths` (or NULL) has fewer than
 * `most` items. */
static bool walk(const char *root, int options, bool (*visit)(const FTSENT *, GPtrArray *), GPtrArray *paths,
                 guint most, avo_error *err)
{
    char *roots[] = {(char *)root, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | options, NULL);
    if (!tree)
        return avo_fail_errno(err, "%s", root);
    bool ok = true;
    for (const FTSENT *entry; ok && (!paths || paths->len < most) && (entry = fts_read(tree));) {
        errno = entry->fts_errno;
        bool unreadable =
            entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS;
        if (unreadable || (entry->fts_info != FTS_D && !visit(entry, paths)))
            ok = avo_fail_errno(err, "%s", entry->fts_path);
    }
    fts_close(tree);
    return ok;
}

static bool list_entry(const FTSENT *entry, GPtrArray *paths)
{
    const FTSENT *top = entry;
    while (top->fts_level > FTS_ROOTLEVEL + 1)
        top = top->fts_parent;
    if (entry->fts_info != FTS_DP)
        g_ptr_array_add(paths, g_strdup(entry->fts_path + top->fts_pathlen - top->fts_namelen));
    errno = ENOTDIR;
    return entry->fts_info == FTS_DP || entry->fts_level > FTS_ROOTLEVEL;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *avo_folder_list_some(const char *folder, guint most, avo_error *err)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!walk(folder, FTS_COMFOLLOW, list_entry, paths, most, err))
        return NULL;
    g_ptr_array_sort(paths, compare_paths);
    return g_steal_pointer(&paths);
}

GPtrArray *avo_folder_list(const char *folder, avo_error *err)
{
    return avo_folder_list_some(folder, G_MAXUINT, err);
}

static bool remove_entry(const FTSENT *entry, G_GNUC_UNUSED GPtrArray *paths)
{
    return remove(entry->fts_path) == 0;
}

bool avo_tree_remove(const char *path, avo_error *err)
{
    if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT)
        return true;
    return walk(path, 0, remove_entry, NULL, 0, err) || avo_fail_within(err, "cannot remove %s", path);
}

char *avo_path_expand_home(const char *path)
{
    return g_str_has_prefix(path, "~/") ? g_build_filename(g_get_home_dir(), path + 2, NULL) : g_strdup(path);
}

char *avo_path_resolve(const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(absolute);
    g_autofree char *real_parent = avo_path_resolve(parent);
    return g_build_filename(real_parent, strrchr(absolute, '/'), NULL);
}

char *avo_path_relative(const char *from, const char *to)
{
    g_autofree char *start = avo_path_resolve(from);
    g_autofree char *end = avo_path_resolve(to);
    g_auto(GStrv) up = g_strsplit(start + 1, "/", -1);
    g_auto(GStrv) down = g_strsplit(end + 1, "/", -1);
    size_t shared = 0;
    while (up[shared] && down[shared] && strcmp(up[shared], down[shared]) == 0)
        shared++;
    GString *path = g_string_new(NULL);
    for (size_t i = shared; up[i]; i++)
        g_string_append(path, path->len ? "/.." : "..");
    for (size_t i = shared; down[i]; i++)
        g_string_append_printf(path, "%s%s", path->len ? "/" : "", down[i]);
    return g_string_free(path->len ? path : g_string_append_c(path, '.'), FALSE);
}

char *avo_shipped_path(const char *relative)
{
    g_autofree char *program = avo_path_resolve("/proc/self/exe");
    g_autofree char *bin = g_path_get_dirname(program);
    g_autofree char *root = g_path_get_dirname(bin);
    return g_build_filename(root, relative, NULL);
}

char *avo_cache_path(const char *relative)
{
    const char *chosen = g_getenv("AVOCET_CACHE");
    return chosen && *chosen ? g_build_filename(chosen, relative, NULL)
                             : g_build_filename(g_get_user_cache_dir(), "avocet", relative, NULL);
}
