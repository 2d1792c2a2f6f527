/* `shards export`: PNG files in class folders, or WebDataset tar files. */
#include <stdio.h>
#include <string.h>

#include "common/archive/writer.h"
#include "common/base/files.h"
#include "common/cli/output.h"
#include "common/cli/progress.h"
#include "common/csv/csv.h"
#include "common/parallel/parallel.h"
#include "shards/tools/tools.h"

enum {
    LONGEST_NAME = 200 /* bytes, which leaves room for a number and an extension */
};

typedef struct {
    const avo_set *set;
    const avo_export_options *options;
    const avo_output *output;
    avo_progress *progress;
    avo_split split;  /* being written */
    GPtrArray *files; /* for folders: each row's path */
} exporter;

static GBytes *encode(const avo_row *row, int size, bool alpha, avo_error *err)
{
    g_autoptr(avo_image) buffer = avo_image_new(size, size, 3);
    const uint8_t *pixels = avo_row_pixels(row, buffer->pixels, err);
    if (!pixels || !alpha)
        return pixels ? avo_image_png(&(avo_image){size, size, 3, (uint8_t *)pixels}, err) : NULL;
    const uint8_t *mask = avo_row_mask(row, err);
    if (!mask)
        return NULL;
    g_autoptr(avo_image) both = avo_image_new(size, size, 4);
    for (size_t i = 0; i < (size_t)size * size; i++) {
        memcpy(both->pixels + 4 * i, pixels + 3 * i, 3);
        both->pixels[4 * i + 3] = mask[i];
    }
    return avo_image_png(both, err);
}

/* ---- Folders ---- */

/* A path in `folder` that is like `text`, stays inside it, and differs from those in `taken` even on a file
 * system that ignores letter case. */
static char *claim_path(GHashTable *taken, const char *folder, const char *text, const char *extension)
{
    g_autofree char *cut = g_strndup(text, LONGEST_NAME);
    g_autofree char *name = *cut ? g_utf8_make_valid(cut, -1) : g_strdup("_");
    g_strdelimit(name, "/\\\n\r", '_');
    if (*name == '.')
        *name = '_';
    char *path = g_strconcat(folder, name, extension, NULL), *wanted = avo_class_fold(path);
    int tries = GPOINTER_TO_INT(g_hash_table_lookup(taken, wanted)); /* where the last search for it ended */
    while (++tries > 1) {
        g_free(path);
        path = g_strdup_printf("%s%s-%d%s", folder, name, tries, extension);
        g_autofree char *folded = avo_class_fold(path);
        if (!g_hash_table_contains(taken, folded)) {
            g_hash_table_insert(taken, g_steal_pointer(&folded), GINT_TO_POINTER(1));
            break;
        }
    }
    g_hash_table_insert(taken, wanted, GINT_TO_POINTER(tries));
    return path;
}

static GPtrArray *name_files(const avo_set *set, avo_split split, GString *index)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *root = g_strconcat(avo_split_names[split], "/", NULL);
    for (char **name = set->header.classes; *name; name++)
        g_ptr_array_add(folders, claim_path(taken, root, *name, "/"));

    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < set->splits[split].count; i++) {
        const avo_row *row = &set->splits[split].rows[i];
        g_autofree char *name = g_path_get_basename(row->source_key);
        char *extension = strrchr(name, '.');
        if (extension && extension != name)
            *extension = '\0';
        g_ptr_array_add(files,
                        claim_path(taken, row->label == AVO_UNLABELLED ? root : folders->pdata[row->label],
                                   name, ".png"));
        avo_csv_add_text(index, files->pdata[i]);
        avo_csv_add_text(index, row->key);
        avo_csv_end_row(index);
    }
    return files;
}

static bool write_file(void *context, int64_t index, int worker G_GNUC_UNUSED, avo_error *err)
{
    const exporter *e = context;
    g_autoptr(GBytes) png =
        encode(&e->set->splits[e->split].rows[index], e->set->header.size, e->options->alpha, err);
    g_autofree char *path = avo_output_path(e->output, e->files->pdata[index]),
                    *folder = g_path_get_dirname(path);
    if (!png || !avo_folder_make(folder, err))
        return false;
    avo_progress_add(e->progress, 1);
    GError *cause = NULL; /* not synced one by one: the commit does that for the whole folder */
    return g_file_set_contents_full(path, g_bytes_get_data(png, NULL), (gssize)g_bytes_get_size(png),
                                    G_FILE_SET_CONTENTS_NONE, 0666, &cause) ||
           avo_fail_glib(err, cause);
}

static bool save_text(const exporter *e, const char *name, const GString *text, avo_error *err)
{
    g_autofree char *path = avo_output_path(e->output, name);
    return avo_file_write(path, text->str, text->len, err);
}

static bool write_folders(exporter *e, int threads, avo_error *err)
{
    g_autoptr(GString) index = g_string_new("file,key\n");
    for (e->split = 0; e->split < AVO_SPLIT_COUNT; e->split++) {
        g_autoptr(GPtrArray) files = e->files = name_files(e->set, e->split, index);
        if (!avo_parallel(files->len, threads, write_file, e, err))
            return false;
    }
    return save_text(e, "keys.csv", index, err);
}

/* ---- WebDataset ---- */

static bool add_member(avo_archive_writer *tar, const char *stem, const char *extension, GBytes *content,
                       avo_error *err)
{
    g_autoptr(GBytes) taken = content;
    g_autofree char *name = g_strconcat(stem, extension, NULL);
    return taken &&
           avo_archive_writer_add(tar, name, g_bytes_get_data(taken, NULL), g_bytes_get_size(taken), err);
}

static GBytes *text_bytes(char *text)
{
    return g_bytes_new_take(text, strlen(text));
}

/* WebDataset cuts a name at its first dot, so samples are numbered, and their keys go in the JSON member. */
static bool add_sample(const exporter *e, avo_archive_writer *tar, int index, avo_error *err)
{
    const avo_row *row = &e->set->splits[e->split].rows[index];
    const avo_set_header *header = &e->set->header;
    g_autofree char *stem = g_strdup_printf("%s-%09d", avo_split_names[e->split], index);
    g_autoptr(json_t) about = json_pack("{s:s, s:s?}", "key", row->key, "class",
                                        row->label == AVO_UNLABELLED ? NULL : header->classes[row->label]);
    if (header->augmented)
        json_object_update_new(about,
                               json_pack("{s:s, s:i}", "source", row->source_key, "epoch", row->epoch));
    if (!add_member(tar, stem, ".cls", text_bytes(g_strdup_printf("%d", row->label)), err) ||
        !add_member(tar, stem, ".json", text_bytes(json_dumps(about, 0)), err) ||
        !add_member(tar, stem, ".png", encode(row, header->size, false, err), err))
        return false;
    if (!e->options->alpha)
        return true;
    avo_image mask = {header->size, header->size, 1, (uint8_t *)avo_row_mask(row, err)};
    return mask.pixels && add_member(tar, stem, ".mask.png", avo_image_png(&mask, err), err);
}

/* Rows lie class by class, and a reader shuffles only a buffer. So each file takes every n-th row. */
static int tar_count(const exporter *e)
{
    return (e->set->splits[e->split].count + e->options->tar_samples - 1) / e->options->tar_samples;
}

/* `number` counts through all splits. */
static bool write_tar(void *context, int64_t number, int worker G_GNUC_UNUSED, avo_error *err)
{
    exporter own = *(const exporter *)context, *e = &own;
    for (e->split = 0; number >= tar_count(e); e->split++)
        number -= tar_count(e);
    g_autofree char *name = g_strdup_printf("%s-%06d.tar", avo_split_names[e->split], (int)number);
    g_autofree char *path = avo_output_path(e->output, name);
    g_autoptr(avo_archive_writer) tar = avo_archive_writer_new(path, AVO_TAR, err);
    for (int i = (int)number; tar && i < e->set->splits[e->split].count; i += tar_count(e)) {
        if (!add_sample(e, tar, i, err))
            return false;
        avo_progress_add(e->progress, 1);
    }
    return tar && avo_archive_writer_finish(tar, err);
}

static bool write_tars(exporter *e, int threads, avo_error *err)
{
    int count = 0;
    for (e->split = 0; e->split < AVO_SPLIT_COUNT; e->split++)
        count += tar_count(e);
    return avo_parallel(count, threads, write_tar, e, err);
}

bool avo_set_export(const avo_set *set, const avo_export_options *options, const char *out, int threads,
                    avo_error *err)
{
    if (options->alpha && !set->header.masker)
        return avo_fail(err, "%s has no masks for --alpha; run `avocet mask` on it first", set->folder);
    int64_t total = 0;
    for (int split = 0; split < AVO_SPLIT_COUNT; split++) {
        if (!avo_set_load(set, split, threads, err))
            return false;
        total += set->splits[split].count;
    }
    g_autoptr(json_t) identity =
        json_pack("[s, i, b, i]", set->digest.hex, options->format, options->alpha, options->tar_samples);
    g_autoptr(avo_output) output = avo_output_open(out, "shards export", identity, err);
    if (!output)
        return false;
    g_autoptr(avo_progress) progress = avo_progress_start("exporting", total, "photos");
    exporter e = {.set = set, .options = options, .output = output, .progress = progress};
    g_autoptr(GString) classes = g_string_new(NULL);
    for (char **name = set->header.classes; *name; name++) {
        g_autofree char *line = g_strdelimit(g_strdup(*name), "\n\r", ' ');
        g_string_append_printf(classes, "%s\n", line);
    }
    return (options->format == AVO_EXPORT_FOLDERS ? write_folders : write_tars)(&e, threads, err) &&
           save_text(&e, "classes.txt", classes, err) && avo_output_commit(output, err);
}
