/* Manifest lists and manifests, in every codec. */
#include "bergd/iceberg/manifest.h"
#include "fuzz.h"

static bool visit_manifest(void *context, const struct manifest_ref *manifest, struct error *err)
{
    (void)context;
    (void)err;
    require(utf8_valid(manifest->path) && manifest->bytes >= 0);
    return true;
}

static bool visit_file(void *context, enum file_status status, const char *path, struct error *err)
{
    (void)context;
    (void)err;
    require(utf8_valid(path) && status < FILE_STATUS_COUNT);
    return true;
}

static void fuzz(struct arena *arena, struct slice input, struct error *err)
{
    struct manifest_ref ref = manifest_ref_bare("");

    (void)arena;
    require(manifest_list_read(input, visit_manifest, NULL, err) || err->code == ERR_CORRUPT);
    require(manifest_read(input, &ref, visit_file, NULL, err) || err->code == ERR_CORRUPT);
}
