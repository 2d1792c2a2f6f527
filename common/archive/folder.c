/* A folder as an archive. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <glib/gstdio.h>

#include "common/archive/listing.h"
#include "common/base/files.h"
#include "common/parallel/parallel.h"

static bool is_below(const char *path, const char *folder, const char *ending)
{
    return g_str_has_prefix(path, folder) && g_str_has_prefix(path + strlen(folder), ending);
}

/* Follows a link only to a file below `root`. Returns the entry's problem, or NULL. */
static const char *examine(const char *root, const char *path, struct stat *status)
{
    if (lstat(path, status) != 0)
        return g_strerror(errno);
    if (S_ISLNK(status->st_mode)) {
        g_autofree char *target = avo_path_resolve(path);
        if (!is_below(target, root, "/") || stat(target, status) != 0 || !S_ISREG(status->st_mode))
            return AVO_LINK_PROBLEM;
    }
    if (!S_ISREG(status->st_mode))
        return AVO_SPECIAL_PROBLEM;
    return access(path, R_OK) == 0 ? NULL : g_strerror(errno);
}

typedef struct {
    int64_t size, time;
    const char *problem;
} file_facts;

typedef struct {
    const char *root;
    const GPtrArray *names;
    file_facts *facts;
} examination;

/* On a network file system each look takes a round trip, so all threads share them. */
static bool examine_file(void *context, int64_t index, G_GNUC_UNUSED int worker, G_GNUC_UNUSED avo_error *err)
{
    const examination *job = context;
    g_autofree char *path = g_strconcat(job->root, "/", job->names->pdata[index], NULL);
    struct stat status = {0};
    const char *problem = examine(job->root, path, &status);
    int64_t time = status.st_mtim.tv_sec * 1000000 + status.st_mtim.tv_nsec / 1000;
    job->facts[index] = (file_facts){problem ? 0 : status.st_size, time, problem};
    return true;
}

static bool add_file(avo_archive *archive, const char *name, file_facts facts,
                     const avo_archive_options *options, avo_error *err)
{
    avo_place place = {.position = avo_archive_count(archive),
                       .path = g_string_chunk_insert(archive->names, name)};
    avo_entry *entry = avo_listing_add(archive, name, facts.size, facts.time, place, err);
    if (!entry)
        return false;
    if (facts.problem)
        entry->problem = facts.problem;
    size_t size;
    void *head = avo_listing_head(archive, entry, options, &size);
    return !head || avo_read_from_folder(archive, place.position, head, size, err);
}

bool avo_list_folder(avo_archive *archive, const avo_archive_options *options, avo_error *err)
{
    g_autoptr(GPtrArray) names = avo_folder_list_some(archive->path, AVO_ARCHIVE_MAX_FILES + 1, err);
    if (!names || !avo_listing_check_count(archive, names->len, err))
        return false;
    g_autofree char *root = avo_path_resolve(archive->path);
    g_autofree file_facts *facts = g_new(file_facts, names->len + 1);
    if (!avo_parallel(names->len, options->threads, examine_file, &(examination){root, names, facts}, err))
        return false;
    g_autofree char *output = options->output ? avo_path_resolve(options->output) : NULL;
    const char *own = output && is_below(output, root, "/") ? output + strlen(root) + 1 : NULL;
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        bool ours = own && (is_below(name, own, "/") || is_below(name, own, ".partial/"));
        if (!ours && !add_file(archive, name, facts[i], options, err))
            return false;
    }
    return true;
}

bool avo_read_from_folder(const avo_archive *archive, int index, void *bytes, size_t size, avo_error *err)
{
    g_autofree char *path =
        g_build_filename(archive->path, g_array_index(archive->places, avo_place, index).path, NULL);
    g_autofd int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return avo_fail_errno(err, "cannot open %s", path);
    for (size_t done = 0; done < size;) {
        ssize_t got = read(file, (char *)bytes + done, size - done);
        if (got < 0)
            return avo_fail_errno(err, "cannot read %s", path);
        if (got == 0)
            return avo_fail(err, "%s changed while it was being read; run the command again", path);
        done += got;
    }
    return true;
}
