#include "augment/mask/cache.h"

#include "common/base/files.h"

char *mask_cache_folder(void)
{
    return avo_cache_path("masks");
}

/* 256 sub-folders keep each one small. */
static char *entry_path(avo_digest key)
{
    g_autofree char *folder = mask_cache_folder();
    return g_strdup_printf("%s/%.2s/%s.png", folder, key.hex, key.hex + 2);
}

avo_digest mask_cache_key(avo_digest masker, const avo_image *photo)
{
    g_autoptr(avo_hasher) hasher = avo_hasher_new();
    const int32_t size[] = {photo->width, photo->height};
    avo_hasher_add_text(hasher, masker.hex);
    avo_hasher_add(hasher, size, sizeof size);
    avo_hasher_add(hasher, photo->pixels, avo_image_bytes(photo));
    return avo_hasher_digest(hasher);
}

avo_image *mask_cache_read(avo_digest key)
{
    avo_error miss;
    size_t size;
    g_autofree char *path = entry_path(key);
    g_autofree char *bytes = avo_file_read(path, AVO_IMAGE_MAX_BYTES, &size, &miss);
    return bytes ? avo_image_decode(bytes, size, AVO_DECODE_MASK, &miss) : NULL;
}

bool mask_cache_write(avo_digest key, const avo_image *mask, avo_error *err)
{
    g_autofree char *path = entry_path(key);
    g_autoptr(GBytes) png = avo_image_png(mask, err);
    return (png && avo_cache_write(path, g_bytes_get_data(png, NULL), g_bytes_get_size(png), err)) ||
           avo_fail_within(err, "cannot add to the mask cache (AVOCET_CACHE moves it)");
}
