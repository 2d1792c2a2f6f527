/* Hugging Face's cache: REPO/blobs/ETAG holds a file, REPO/snapshots/COMMIT/FILE links to it, and
 * REPO/refs/main names the commit. A file put there by hand stands in REPO/snapshots/main. */
#include "common/net/hub.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/cli/progress.h"
#include "common/net/download.h"
#include "common/net/request.h"

typedef struct {
    char *repository; /* "OWNER/NAME" */
    char *file;
    char *folder; /* the repository's, in the cache */
    char *url;
    char *commit, *etag, *linked_etag; /* as the server gave them */
} hub_file;

static void hub_file_clear(hub_file *f)
{
    g_free(f->repository);
    g_free(f->file);
    g_free(f->folder);
    g_free(f->url);
    g_free(f->commit);
    g_free(f->etag);
    g_free(f->linked_etag);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hub_file, hub_file_clear)

static const char *setting(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static char *hub_home(void)
{
    return setting("HF_HOME") ? avo_path_expand_home(setting("HF_HOME"))
                              : g_build_filename(g_get_user_cache_dir(), "huggingface", NULL);
}

static char *hub_token(void)
{
    if (setting("HF_TOKEN"))
        return g_strstrip(g_strdup(setting("HF_TOKEN")));
    g_autofree char *home = hub_home();
    g_autofree char *path = g_build_filename(home, "token", NULL);
    char *token = NULL;
    return g_file_get_contents(path, &token, NULL, NULL) ? g_strstrip(token) : NULL;
}

static bool offline(void)
{
    const char *value = setting("HF_HUB_OFFLINE");
    return value && g_regex_match_simple("^(1|on|yes|true)$", value, G_REGEX_CASELESS, 0);
}

static bool is_commit(const char *text)
{
    return text && strlen(text) == 40 && strspn(text, "0123456789abcdef") == 40;
}

static bool hub_file_parse(hub_file *f, const char *source)
{
    const char *name = source + strlen(AVO_HUB_SCHEME);
    if (!g_regex_match_simple("^\\w[\\w.-]*(/\\w[\\w.-]*){2,}$", name, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY,
                              0))
        return false;
    g_auto(GStrv) parts = g_strsplit(name, "/", 3);
    g_autofree char *home = hub_home();
    g_autofree char *cache = setting("HF_HUB_CACHE") ? avo_path_expand_home(setting("HF_HUB_CACHE"))
                                                     : g_build_filename(home, "hub", NULL);
    const char *endpoint = setting("HF_ENDPOINT") ? setting("HF_ENDPOINT") : "https://huggingface.co";
    f->repository = g_strjoin("/", parts[0], parts[1], NULL);
    f->file = g_strdup(parts[2]);
    f->folder = g_strdup_printf("%s/models--%s--%s", cache, parts[0], parts[1]);
    f->url = g_build_path("/", endpoint, f->repository, "resolve/main", f->file, NULL);
    return true;
}

static char *snapshot_path(const hub_file *f, const char *revision)
{
    return g_build_filename(f->folder, "snapshots", revision, f->file, NULL);
}

static char *find_cached(const hub_file *f)
{
    g_autofree char *reference = g_build_filename(f->folder, "refs", "main", NULL);
    g_autofree char *commit = NULL;
    const char *revisions[] = {
        g_file_get_contents(reference, &commit, NULL, NULL) ? g_strstrip(commit) : "main", "main"};
    for (size_t i = 0; i < G_N_ELEMENTS(revisions); i++) {
        g_autofree char *path = snapshot_path(f, revisions[i]);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static void take_header(const char *line, const char *name, char **value)
{
    if (g_ascii_strncasecmp(line, name, strlen(name)) != 0)
        return;
    g_free(*value);
    const char *quote = strchr(line, '"');
    *value = g_strstrip(g_strdelimit(g_strdup(quote ? quote : line + strlen(name)), "\"", ' '));
}

/* Stops after the first answer that describes the file: its redirect leads to storage that does not. */
static size_t read_header(char *data, size_t one, size_t count, void *context)
{
    (void)one;
    hub_file *f = context;
    g_autofree char *line = g_strstrip(g_strndup(data, count));
    take_header(line, "x-repo-commit:", &f->commit);
    take_header(line, "x-linked-etag:", &f->linked_etag);
    take_header(line, "etag:", &f->etag);
    return !*line && f->linked_etag ? 0 : count;
}

static bool describe(hub_file *f, const char *token, avo_error *err)
{
    g_auto(avo_request) request;
    avo_request_open(&request, f->url, token);
    curl_easy_setopt(request.curl, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(request.curl, CURLOPT_HEADERFUNCTION, read_header);
    curl_easy_setopt(request.curl, CURLOPT_HEADERDATA, f);
    CURLcode code = curl_easy_perform(request.curl);
    return code == CURLE_OK || (code == CURLE_WRITE_ERROR && f->linked_etag) ||
           avo_request_fail(&request, code, err);
}

static bool link_snapshot(const hub_file *f, const char *blob, const char *path, avo_error *err)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *references = g_build_filename(f->folder, "refs", NULL);
    g_autofree char *reference = g_build_filename(references, "main", NULL);
    if (!avo_folder_make(folder, err) || !avo_folder_make(references, err))
        return false;
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) && !g_file_test(path, G_FILE_TEST_EXISTS))
        unlink(path);
    g_autofree char *target = avo_path_relative(folder, blob);
    if (symlink(target, path) != 0 && errno != EEXIST)
        return avo_fail_errno(err, "cannot make the link %s", path);
    return avo_file_write(reference, f->commit, strlen(f->commit), err);
}

static char *download_file(hub_file *f, avo_error *err)
{
    g_autofree char *token = hub_token();
    if (!describe(f, token, err))
        return NULL;
    const char *etag = f->linked_etag ? f->linked_etag : f->etag;
    g_autofree char *checksum = g_strconcat(is_commit(etag) ? "git:" : "sha256:", etag, NULL);
    avo_download download = {.url = f->url, .token = token, .label = f->repository};
    if (avo_checksum_is_valid(checksum))
        download.checksum = checksum;
    else
        avo_note("%s comes with no checksum, so only its length is checked", f->url);
    bool versioned = download.checksum && is_commit(f->commit); /* a plain mirror is not */
    g_autofree char *path = snapshot_path(f, versioned ? f->commit : "main");
    g_autofree char *blob = versioned ? g_build_filename(f->folder, "blobs", etag, NULL) : g_strdup(path);
    if (!avo_download_to(&download, blob, err) || (versioned && !link_snapshot(f, blob, path, err)))
        return NULL;
    return g_steal_pointer(&path);
}

char *avo_hub_find(const char *source)
{
    if (!g_str_has_prefix(source, AVO_HUB_SCHEME))
        return g_file_test(source, G_FILE_TEST_EXISTS) ? g_strdup(source) : NULL;
    g_auto(hub_file) f = {0};
    return hub_file_parse(&f, source) ? find_cached(&f) : NULL;
}

char *avo_hub_fetch(const char *source, avo_error *err)
{
    char *path = avo_hub_find(source);
    if (path)
        return path;
    g_auto(hub_file) f = {0};
    if (!g_str_has_prefix(source, AVO_HUB_SCHEME) || !hub_file_parse(&f, source)) {
        avo_fail(err, "%s: no such file; give the path of a file, or " AVO_HUB_SCHEME "OWNER/NAME/FILE",
                 source);
        return NULL;
    }
    avo_error cause = {.message = "HF_HUB_OFFLINE is set"};
    path = offline() ? NULL : download_file(&f, &cause);
    if (!path) {
        g_autofree char *place = snapshot_path(&f, "main");
        avo_fail(err, "cannot get %s of %s: %s. Download %s elsewhere and save it as %s", f.file,
                 f.repository, cause.message, f.url, place);
    }
    return path;
}
