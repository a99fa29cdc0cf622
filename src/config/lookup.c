/* Questions about settings that have been read. */
#include "bergd/base/location.h"
#include "bergd/base/url.h"
#include "bergd/config/config.h"

const struct warehouse_config *config_warehouse(const struct config *config, const char *name)
{
    const json_t *place = json_object_get(config->warehouse_places, name);

    return place ? &config->warehouses[json_integer_value(place)] : NULL;
}

/* The name inside s3://NAME, an S3 Tables ARN or a Glue catalog id; else NULL. */
static const char *embedded_name(struct arena *arena, const char *spelling)
{
    struct strings parts = text_split(arena, spelling, ':');

    if (text_after(spelling, S3_SCHEME))
        return location_trim(arena, text_after(spelling, S3_SCHEME));
    if (parts.count == 6 && text_equal(parts.items[0], "arn") &&
        text_equal(parts.items[2], "s3tables"))
        return text_after(parts.items[5], "bucket/");
    return parts.count == 2 ? text_after(parts.items[1], "s3tablescatalog/") : NULL;
}

const struct warehouse_config *config_resolve_warehouse(const struct config *config,
                                                        const char *spelling)
{
    SCOPED_ARENA(scratch);
    const struct warehouse_config *found = NULL;
    const char *prefix = NULL;
    struct error not_a_location;

    if (json_object_get(config->warehouse_places, spelling))
        return config_warehouse(config, spelling);
    (void)location_prefix(&scratch, spelling, &prefix, &not_a_location);
    for (size_t i = 0; !found && i < config->warehouse_count; i++) {
        const struct warehouse_config *warehouse = &config->warehouses[i];

        if (text_equal(warehouse->roots.items[0], prefix))
            found = warehouse;
        for (size_t j = 0; j < warehouse->aliases.count; j++) {
            if (text_equal(warehouse->aliases.items[j], spelling))
                found = warehouse;
        }
    }
    return found ? found : config_warehouse(config, embedded_name(&scratch, spelling));
}

bool config_url_is_secure(const char *url)
{
    SCOPED_ARENA(scratch);
    struct url parts;

    return text_is_alnum_or(url, "-._~:/?[]@!$&'()*+,;=%") && url_parse(&scratch, url, &parts) &&
           (parts.secure || url_is_loopback(&parts));
}

char *server_url(struct arena *arena, const struct server_config *server,
                 const struct address *address)
{
    return arena_printf(arena, strchr(address->host, ':') ? "%s://[%s]:%d" : "%s://%s:%d",
                        server->tls_cert ? "https" : "http", address->host, address->port);
}
