/* The INI file. */
#include "bergd/config/config.h"
#include "bergd/storage/storage.h"
#include "fuzz.h"

/* Such a key would have this read any file of the machine. UTF-16 has a NUL beside each letter. */
static bool names_a_file(struct slice input)
{
    SCOPED_BUF(letters);

    for (size_t i = 0; i < input.len; i++) {
        if (input.data[i])
            buf_putc(&letters, input.data[i]);
    }
    return strcasestr(buf_slice(&letters).data, "_file") || strcasestr(buf_slice(&letters).data, "-file");
}

static void fuzz(struct arena *arena, struct slice input, struct error *err)
{
    const struct config *config;

    clearenv();
    if (!names_a_file(input) && config_parse(arena, "/nonexistent/bergd.ini", input, store_kinds, &config, err))
        require(config->warehouse_count + config->storage_count > 0 && config->principal_count > 0);
}
