/* Reads the sections of a file, and checks what no single line can. */
#include "bergd/base/file.h"
#include "bergd/base/location.h"
#include "bergd/base/names.h"
#include "section.h"

#define MAX_FILE_BYTES (16 << 20)
#define MAX_SECTION_NAME_BYTES 128

static bool read_server(const struct section *section, struct config *config, struct error *err)
{
    return section_bind(section, &config->server, err);
}

static const char *environment(struct arena *arena, const char *name)
{
    const char *value = getenv(name);

    return value && *value ? arena_strdup(arena, value) : NULL;
}

static bool finish_s3(const struct section *section, struct s3_config *s3, struct error *err)
{
    struct arena *arena = section->context->arena;

    if (!section_line_of(section, "path_style"))
        s3->path_style = s3->endpoint != NULL;
    if (!s3->access_key && !s3->secret_key && !s3->session_token) {
        s3->access_key = environment(arena, "AWS_ACCESS_KEY_ID");
        s3->secret_key = environment(arena, "AWS_SECRET_ACCESS_KEY");
        s3->session_token = environment(arena, "AWS_SESSION_TOKEN");
    }
    if (!s3->access_key || !s3->secret_key)
        return section_error(section, NULL, err,
                             "a warehouse on S3 needs both access_key and secret_key, or "
                             "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment");
    return true;
}

static bool refuse_s3_settings(const struct section *section, struct error *err)
{
    for (const struct setting *setting = section->settings; setting->key; setting++) {
        if (setting->needs_s3 && section_line_of(section, setting->key))
            return section_error(section, setting->key, err,
                                 "%s has no use, because the location is a local folder; remove "
                                 "it, or write the location as s3://BUCKET",
                                 setting->key);
    }
    return true;
}

static bool add_root(struct arena *arena, struct warehouse_config *warehouse, const char *location,
                     struct error *err)
{
    const char *prefix;

    if (!location_prefix(arena, location, &prefix, err))
        return false;
    strings_add(arena, &warehouse->roots, prefix);
    warehouse->uses_s3 |= location_within(prefix, S3_SCHEME);
    return true;
}

static bool read_warehouse(const struct section *section, struct config *config, struct error *err)
{
    struct arena *arena = section->context->arena;
    struct warehouse_config warehouse = { .name = section->lines->name };

    /* The name is a segment of every URL, which clients paste in unescaped. */
    if (!text_is_alnum_or(warehouse.name, "-_.") || *warehouse.name == '.')
        return section_error(section, NULL, err,
                             "a warehouse's name may hold only letters, digits, '-', '_' and '.', "
                             "and no dot at the start");
    if (!section_bind(section, &warehouse, err))
        return false;
    if (!warehouse.location)
        return section_error(
            section, NULL, err,
            "the warehouse needs a line such as location = s3://BUCKET or location = /srv/lake");
    if (!add_root(arena, &warehouse, warehouse.location, err))
        return false;
    for (size_t i = 0; i < warehouse.extra_locations.count; i++) {
        if (!add_root(arena, &warehouse, warehouse.extra_locations.items[i], err))
            return false;
    }
    if (warehouse.uses_s3 ? !finish_s3(section, &warehouse.s3, err)
                          : !refuse_s3_settings(section, err))
        return false;

    for (size_t i = 0; i < config->warehouse_count; i++) {
        const struct warehouse_config *other = &config->warehouses[i];

        if (text_equal(other->roots.items[0], warehouse.roots.items[0]))
            return section_error(
                section, "location", err,
                "warehouse %s has the same location; give each its own, or use aliases",
                other->name);
        for (size_t j = 0; j < other->aliases.count; j++) {
            if (text_equal(other->aliases.items[j], warehouse.name))
                return section_error(section, NULL, err, "%s is already an alias of warehouse %s",
                                     warehouse.name, other->name);
        }
    }
    for (size_t i = 0; i < warehouse.aliases.count; i++) {
        const struct warehouse_config *other = config_resolve_warehouse(config,
                                                                        warehouse.aliases.items[i]);

        if (other)
            return section_error(section, "aliases", err, "\"%s\" already means warehouse %s",
                                 warehouse.aliases.items[i], other->name);
    }
    ARENA_PUSH(arena, config->warehouses, config->warehouse_count, warehouse);
    return true;
}

static bool check_credentials(const struct section *section, const struct config *config,
                              const struct principal *principal, struct error *err)
{
    bool has_any = principal->client_id || principal->client_secret || principal->token;

    if (text_equal(principal->name, ANONYMOUS_PRINCIPAL))
        return !has_any || section_error(section, NULL, err,
                                         "anonymous is whoever sends no credentials, so it can "
                                         "have none; choose another name");
    if (!has_any)
        return section_error(section, NULL, err,
                             "the principal needs client_id and client_secret, or a token");
    if (!principal->client_id != !principal->client_secret)
        return section_error(section, NULL, err, "client_id and client_secret go together; add %s",
                             principal->client_id ? "client_secret" : "client_id");
    if (principal->client_id && strchr(principal->client_id, ':'))
        return section_error(
            section, "client_id", err,
            "client_id cannot hold ':', where clients split the id from the secret");
    if (text_equal(principal->token, "None"))
        return section_error(section, "token", err,
                             "clients send the token None when they have none; choose another");
    for (size_t i = 0; i < config->principal_count; i++) {
        const struct principal *other = &config->principals[i];
        const char *key = principal->client_id && text_equal(principal->client_id, other->client_id)
                              ? "client_id"
                          : principal->token && text_equal(principal->token, other->token) ? "token"
                                                                                           : NULL;

        if (key)
            return section_error(section, key, err,
                                 "principal %s has the same %s; give each its own", other->name,
                                 key);
    }
    return true;
}

static bool check_grants(const struct section *section, const struct config *config,
                         const char *key, const struct strings *grants, struct error *err)
{
    for (size_t i = 0; i < grants->count; i++) {
        const char *warehouse =
            text_split(section->context->arena, grants->items[i], NAME_SEPARATOR).items[0];

        if (*warehouse && !config_warehouse(config, warehouse))
            return section_error(section, key, err,
                                 "%s: there is no warehouse \"%s\"; write paths such as %s/sales, "
                                 "with commas between them",
                                 key, warehouse, config->warehouses[0].name);
    }
    return true;
}

static bool read_principal(const struct section *section, struct config *config, struct error *err)
{
    struct principal principal = { .name = section->lines->name };

    if (text_equal_nocase(principal.name, ANONYMOUS_PRINCIPAL))
        principal.name = ANONYMOUS_PRINCIPAL;
    if (!section_bind(section, &principal, err) ||
        !check_credentials(section, config, &principal, err))
        return false;
    for (size_t right = 0; right < RIGHT_COUNT; right++) {
        if (!check_grants(section, config, right_names[right], &principal.grants[right], err))
            return false;
    }
    ARENA_PUSH(section->context->arena, config->principals, config->principal_count, principal);
    return true;
}

/* Read in this order, wherever they stand, so that grants find their warehouses. */
static const struct section_kind {
    const char *word;
    bool named;
    const struct setting *settings;
    bool (*read)(const struct section *, struct config *, struct error *);
    const char *when_absent; /* NULL if the defaults will do */
} kinds[] = {
    { "server", false, server_settings, read_server, NULL },
    { "warehouse", true, warehouse_settings, read_warehouse, "add one with a location" },
    { "principal", true, principal_settings, read_principal,
      "add one with credentials and a grant, or nobody can use the catalog" },
};

static bool check_header(const struct ini_file *file, const struct ini_section *header,
                         struct error *err)
{
    const struct section_kind *kind = NULL;

    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (text_equal(kinds[i].word, header->kind))
            kind = &kinds[i];
    }
    if (!kind)
        return error_set(
            err, ERR_INVALID,
            "unknown section [%s]; write [server], [warehouse NAME] or [principal NAME]",
            header->kind);
    if (kind->named != (header->name && *header->name))
        return error_set(err, ERR_INVALID, "write this header as [%s%s]", kind->word,
                         kind->named ? " NAME" : "");
    if (header->name &&
        (strlen(header->name) > MAX_SECTION_NAME_BYTES || text_has_control(header->name)))
        return error_set(err, ERR_INVALID,
                         "the name must have at most %d bytes and no control character",
                         MAX_SECTION_NAME_BYTES);
    for (const struct ini_section *earlier = file->sections; earlier < header; earlier++) {
        if (text_equal(earlier->kind, header->kind) &&
            (!kind->named || text_equal_nocase(earlier->name, header->name)))
            return error_set(err, ERR_INVALID, "this section is already on line %d; merge the two",
                             earlier->line);
    }
    return true;
}

static bool read_kind(const struct section_kind *kind, const struct ini_file *file,
                      struct section section, struct config *config, struct error *err)
{
    section.settings = kind->settings;
    for (size_t i = 0; i < file->count; i++) {
        if (!text_equal(file->sections[i].kind, kind->word))
            continue;
        section.lines = &file->sections[i];
        if (!kind->read(&section, config, err))
            return false;
    }
    if (section.lines)
        return true;
    if (kind->when_absent)
        return error_set(err, ERR_INVALID, "%s: there is no [%s NAME] section; %s", section.path,
                         kind->word, kind->when_absent);
    section.lines = &(struct ini_section){ .kind = kind->word };
    return kind->read(&section, config, err);
}

bool config_parse(struct arena *arena, const char *path, struct slice text,
                  const struct config **ret, struct error *err)
{
    struct config *config = ARENA_NEW(arena, struct config, 1);
    const char *absolute = path_absolute(arena, path);
    struct ini_file file;

    if (!absolute)
        return error_errno(err, ERR_INVALID, "cannot find the folder of %s", path);
    struct value_context context = { arena, path_resolve(arena, absolute, "..") };

    if (!ini_read(arena, path, text, &file, err))
        return false;
    for (size_t i = 0; i < file.count; i++) {
        if (!check_header(&file, &file.sections[i], err))
            return error_prefix(err, "%s:%d", path, file.sections[i].line);
    }
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (!read_kind(&kinds[i], &file, (struct section){ .context = &context, .path = path },
                       config, err))
            return false;
    }
    *ret = config;
    return true;
}

bool config_load(struct arena *arena, const char *path, const struct config **ret,
                 struct error *err)
{
    SCOPED_BUF(text);

    if (!file_read(path, MAX_FILE_BYTES, &text))
        return error_errno(err, ERR_NO_FILE, "cannot read %s", path);
    return config_parse(arena, path, buf_slice(&text), ret, err);
}
