#include "common/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/cli/progress.h"

struct avo_output {
    char *name; /* as the user gave it */
    char *path, *partial, *replaced;
    char *program;
    avo_digest identity;
    int marker; /* open and locked while the partial folder is ours; otherwise -1 */
    bool resumed;
};

static json_t *read_marker(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, AVO_OUTPUT_MARKER, NULL);
    return json_load_file(path, 0, NULL);
}

static const char *marker_text(const json_t *marker, const char *key)
{
    return json_string_value(json_object_get(marker, key));
}

/* File names need not be UTF-8, which JSON must be. */
static char *marker_name(const char *file)
{
    return g_utf8_make_valid(file, -1);
}

/* Passes if the finished folder is absent, or holds only what this program wrote there. */
static bool check_replaceable(const avo_output *output, const char *folder, avo_error *err)
{
    if (access(folder, F_OK) != 0)
        return true;
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return avo_fail(err, "%s is a file, and the output is a folder; choose another output", folder);
    g_autoptr(GPtrArray) files = avo_folder_list(folder, err);
    if (!files)
        return false;
    g_autoptr(json_t) marker = read_marker(folder);
    if (files->len > 0 && g_strcmp0(marker_text(marker, "program"), output->program) != 0)
        return avo_fail(err,
                        "%s exists and was not written by avocet %s; choose another output, or remove it",
                        folder, output->program);
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    const json_t *listed = json_object_get(marker, "files");
    for (size_t i = 0; i < json_array_size(listed); i++)
        if (json_is_string(json_array_get(listed, i)))
            g_hash_table_add(written, (char *)json_string_value(json_array_get(listed, i)));
    for (guint i = 0; i < files->len; i++) {
        g_autofree char *name = marker_name(files->pdata[i]);
        if (strcmp(name, AVO_OUTPUT_MARKER) != 0 && !g_hash_table_contains(written, name))
            return avo_fail(
                err, "%s holds %s, which avocet %s did not write; move it out, or choose another output",
                folder, name, output->program);
    }
    return true;
}

/* Removes all but the marker, so that an interrupted removal leaves a folder that is still known as ours. */
static bool empty_folder(const char *folder, avo_error *err)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (strcmp(name, AVO_OUTPUT_MARKER) != 0 && !avo_tree_remove(path, err))
            return false;
    }
    return true;
}

static bool remove_folder(const char *folder, avo_error *err)
{
    return empty_folder(folder, err) && avo_tree_remove(folder, err);
}

static bool lock_partial(avo_output *output, avo_error *err)
{
    if (!avo_folder_make(output->partial, err))
        return false;
    g_autofree char *path = avo_output_path(output, AVO_OUTPUT_MARKER);
    /* A writer makes its marker first. So if one has come since, what the check found is a writer's. */
    if (access(path, F_OK) != 0 && !check_replaceable(output, output->partial, err) &&
        access(path, F_OK) != 0)
        return false;
    int marker = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (marker < 0)
        return avo_fail_errno(err, "cannot write in %s", output->partial);
    /* The holder may have renamed the folder between our open and our lock. */
    struct stat held, named;
    bool locked = flock(marker, LOCK_EX | LOCK_NB) == 0;
    if (locked && fstat(marker, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino) {
        output->marker = marker;
        return true;
    }
    if (locked || errno == EWOULDBLOCK)
        avo_fail(err, "another process is writing %s; wait for it, or choose another output", output->name);
    else
        avo_fail_errno(err, "cannot lock %s", path);
    close(marker);
    return false;
}

static void unlock(avo_output *output)
{
    close(output->marker);
    output->marker = -1;
}

/* In place, because the lock belongs to this very file. Takes `files`, which may be NULL. */
static bool write_marker(const avo_output *output, json_t *files, avo_error *err)
{
    g_autoptr(json_t) marker = json_pack("{s:s, s:s, s:o*}", "program", output->program, "identity",
                                         output->identity.hex, "files", files);
    g_autofree char *text = json_dumps(marker, JSON_INDENT(1));
    ssize_t size = (ssize_t)strlen(text);
    errno = ENOSPC; /* the cause of a short write */
    return (pwrite(output->marker, text, size, 0) == size && ftruncate(output->marker, size) == 0) ||
           avo_fail_errno(err, "cannot write in %s", output->partial);
}

static bool resume_or_restart(avo_output *output, avo_error *err)
{
    g_autoptr(json_t) marker = read_marker(output->partial);
    const char *program = marker_text(marker, "program");
    if (program && strcmp(program, output->program) != 0) {
        unlock(output);
        return avo_fail(err, "%s holds unfinished work of avocet %s; choose another output, or remove it",
                        output->partial, program);
    }
    output->resumed = g_strcmp0(marker_text(marker, "identity"), output->identity.hex) == 0;
    if (program && !output->resumed)
        avo_note("%s was begun with other inputs or options, so it starts again", output->partial);
    return output->resumed || (empty_folder(output->partial, err) && write_marker(output, NULL, err));
}

avo_output *avo_output_open(const char *path, const char *program, const json_t *identity, avo_error *err)
{
    g_autoptr(avo_output) output = g_new0(avo_output, 1);
    output->marker = -1;
    output->name = g_strdup(path);
    output->path = avo_path_resolve(path);
    output->partial = g_strconcat(output->path, ".partial", NULL);
    output->replaced = g_strconcat(output->path, ".replaced", NULL);
    output->program = g_strdup(program);
    output->identity = avo_json_digest(identity);
    bool ok = check_replaceable(output, path, err) && lock_partial(output, err) &&
              resume_or_restart(output, err) && check_replaceable(output, output->replaced, err) &&
              remove_folder(output->replaced, err);
    return ok ? g_steal_pointer(&output) : NULL;
}

bool avo_output_resumed(const avo_output *output)
{
    return output->resumed;
}

const char *avo_output_folder(const avo_output *output)
{
    return output->partial;
}

char *avo_output_path(const avo_output *output, const char *name)
{
    return g_build_filename(output->partial, name, NULL);
}

static bool sync_path(const char *path, int (*sync)(int), avo_error *err)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (file >= 0 && sync(file) == 0) || avo_fail_errno(err, "cannot write %s", path);
    if (file >= 0)
        close(file);
    return ok;
}

/* Lists the finished files in the marker, and gets them to the disk. */
static bool seal(const avo_output *output, avo_error *err)
{
    enum {
        MOST_SYNCED_SINGLY = 200
    };
    g_autoptr(GPtrArray) files = avo_folder_list(output->partial, err);
    if (!files)
        return false;
    bool singly = files->len <= MOST_SYNCED_SINGLY;
    g_autoptr(json_t) names = json_array();
    for (guint i = 0; i < files->len; i++) {
        g_autofree char *path = avo_output_path(output, files->pdata[i]);
        g_autofree char *name = marker_name(files->pdata[i]);
        if (g_str_has_suffix(name, AVO_UNFINISHED_SUFFIX)) {
            if (!avo_tree_remove(path, err))
                return false;
        } else if (strcmp(name, AVO_OUTPUT_MARKER) != 0) {
            json_array_append_new(names, json_string(name));
            if (singly && !sync_path(path, fdatasync, err))
                return false;
        }
    }
    g_autofree char *marker = avo_output_path(output, AVO_OUTPUT_MARKER);
    return write_marker(output, g_steal_pointer(&names), err) &&
           sync_path(marker, singly ? fsync : syncfs, err);
}

bool avo_output_commit(avo_output *output, avo_error *err)
{
    if (!seal(output, err) || !check_replaceable(output, output->path, err))
        return false;
    if ((rename(output->path, output->replaced) != 0 && errno != ENOENT) ||
        rename(output->partial, output->path) != 0)
        return avo_fail_errno(err, "cannot move %s to %s", output->partial, output->name);
    unlock(output);
    return remove_folder(output->replaced, err);
}

void avo_output_discard(avo_output *output)
{
    avo_error ignored; /* the caller is already reporting a failure */
    if (output->marker >= 0) {
        remove_folder(output->partial, &ignored);
        unlock(output);
    }
}

void avo_output_close(avo_output *output)
{
    if (!output)
        return;
    if (output->marker >= 0) {
        avo_error ignored;
        g_autoptr(GPtrArray) files = avo_folder_list(output->partial, &ignored);
        if (files && files->len == 1)
            avo_output_discard(output);
        else
            unlock(output);
    }
    g_free(output->name);
    g_free(output->path);
    g_free(output->partial);
    g_free(output->replaced);
    g_free(output->program);
    g_free(output);
}
