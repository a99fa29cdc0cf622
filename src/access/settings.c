#include "bergd/access/settings.h"

#include "bergd/base/fields.h"

/* Where the store is. These are defaults, not a table's `config`, which DuckDB takes for keys. */
json_t *access_defaults(const struct warehouse_config *warehouse)
{
    const struct s3_config *s3 = &warehouse->s3;
    json_t *defaults = json_object();

    if (!warehouse->uses_s3)
        return defaults;
    if (s3_config_public_endpoint(s3))
        member_set_text(defaults, "s3.endpoint", s3_config_public_endpoint(s3));
    member_set_text(defaults, "s3.path-style-access", s3->path_style ? "true" : "false");
    member_set_text(defaults, "s3.region", s3->region);
    member_set_text(defaults, "client.region", s3->region);
    return defaults;
}
