/* An entry is a frame, the struct as it lies in memory, and the row's two keys. Only the run that resumes
 * reads it, and a build whose struct has another size finds every entry damaged. */
#include "shards/journal.h"

#include <string.h>

typedef struct {
    uint64_t checksum; /* of all that follows it */
    uint32_t struct_bytes, key_bytes, source_key_bytes, unused;
} frame;

GByteArray *avo_journal_encode(const avo_journal_entry *entry)
{
    const avo_row *row = &entry->row;
    frame f = {0, sizeof *entry, strlen(row->key) + 1, strlen(row->source_key) + 1, 0};
    GByteArray *bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const void *)&f, sizeof f);
    g_byte_array_append(bytes, (const void *)entry, sizeof *entry);
    g_byte_array_append(bytes, (const void *)row->key, f.key_bytes);
    g_byte_array_append(bytes, (const void *)row->source_key, f.source_key_bytes);
    f.checksum = avo_hash64(bytes->data + sizeof f.checksum, bytes->len - sizeof f.checksum);
    memcpy(bytes->data, &f, sizeof f);
    return bytes;
}

size_t avo_journal_decode(const uint8_t *bytes, size_t size, avo_journal_entry *entry)
{
    frame f;
    if (size < sizeof f)
        return 0;
    memcpy(&f, bytes, sizeof f);
    size_t length = sizeof f + sizeof *entry + f.key_bytes + f.source_key_bytes;
    if (f.struct_bytes != sizeof *entry || length > size ||
        f.checksum != avo_hash64(bytes + sizeof f.checksum, length - sizeof f.checksum))
        return 0;
    memcpy(entry, bytes + sizeof f, sizeof *entry);
    entry->row.key = (const char *)bytes + sizeof f + sizeof *entry;
    entry->row.source_key = entry->row.key + f.key_bytes;
    return length;
}
