/* Names and writes a compaction's files, and takes back those that no commit names. */
#include "new_files.h"

#include "bergd/base/fields.h"
#include "bergd/gc/gc.h"

bool new_files_name(struct new_files *files, const char *folder, const char *beginning,
                    const char *ending, const char **ret_path, const char **ret_uri,
                    struct error *err)
{
    if (!tableio_name_file(&files->step->io, files->arena, folder, beginning, ending, ret_path,
                           ret_uri, err))
        return false;
    strings_add(files->arena, &files->paths, *ret_path);
    return true;
}

bool new_files_put(struct new_files *files, const char *beginning, const char *ending,
                   struct slice bytes, const char **ret_path, struct error *err)
{
    const struct step *step = files->step;
    const char *uri;

    return cancel_check(step->io.cancel, err) &&
           new_files_name(files, metadata_folder(step->table, files->arena), beginning, ending,
                          ret_path, &uri, err) &&
           storage_put(step->warehouse->storage, uri, PAYLOAD_OF(bytes),
                       tableio_deadline(&step->io), err);
}

void new_files_discard(const struct new_files *files, const json_t *kept)
{
    struct deadline deadline = deadline_in(STORE_TIMEOUT_MS);

    for (size_t i = 0; i < files->paths.count && deadline_left_ms(deadline) > 0; i++) {
        if (!member_exists(kept, files->paths.items[i]))
            gc_take_back(files->step->warehouse, files->paths.items[i], deadline);
    }
}
