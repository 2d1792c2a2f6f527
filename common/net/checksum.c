/* The checksums that publishers give for their files. */
#include "common/net/download.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *prefix;
    GChecksumType type;
} checksum_kind;

static const checksum_kind *kind_of(const char *checksum)
{
    static const checksum_kind kinds[] = {
        {"sha256:", G_CHECKSUM_SHA256}, {"md5:", G_CHECKSUM_MD5}, {"git:", G_CHECKSUM_SHA1}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!g_str_has_prefix(checksum, kinds[i].prefix))
            continue;
        const char *hex = checksum + strlen(kinds[i].prefix);
        size_t digits = 2 * g_checksum_type_get_length(kinds[i].type);
        if (strlen(hex) == digits && strspn(hex, "0123456789abcdefABCDEF") == digits)
            return &kinds[i];
    }
    return NULL;
}

bool avo_checksum_is_valid(const char *checksum)
{
    return kind_of(checksum) != NULL;
}

bool avo_checksum_verify(const char *path, const char *checksum, avo_error *err)
{
    const checksum_kind *kind = kind_of(checksum);
    g_assert(kind);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return avo_fail_errno(err, "cannot read %s", path);
    g_autoptr(GChecksum) sum = g_checksum_new(kind->type);
    struct stat status;
    if (kind->type == G_CHECKSUM_SHA1 && fstat(fileno(file), &status) == 0) {
        g_autofree char *header = g_strdup_printf("blob %jd", (intmax_t)status.st_size);
        g_checksum_update(sum, (guchar *)header, (gssize)strlen(header) + 1);
    }
    guchar buffer[1 << 16];
    while (!feof(file) && !ferror(file))
        g_checksum_update(sum, buffer, (gssize)fread(buffer, 1, sizeof buffer, file));
    bool read = !ferror(file) || avo_fail_errno(err, "cannot read %s", path);
    fclose(file);
    const char *found = g_checksum_get_string(sum);
    return read && (g_ascii_strcasecmp(found, checksum + strlen(kind->prefix)) == 0 ||
                    avo_fail(err, "its checksum is %s%s and should be %s", kind->prefix, found, checksum));
}
