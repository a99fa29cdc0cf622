/* Reads the sections of a file, each by its kind. */
#include "bergd/base/file.h"
#include "kinds.h"

#define MAX_FILE_BYTES (16 << 20)
#define MAX_SECTION_NAME_BYTES 128

enum {
    KIND_SERVER,
    KIND_WAREHOUSE,
    KIND_STORAGE,
    KIND_ISSUER,
    KIND_PRINCIPAL,
    KIND_WEBHOOK,
};

/* Read in this order, wherever they stand, so that principals find what they name. */
static const struct section_kind {
    const char *word;
    bool named;
    const struct setting *settings;
    section_reader *read;
    const char *when_absent; /* NULL if it is optional */
} kinds[] = {
    [KIND_SERVER] = { "server", false, server_settings, read_server, NULL },
    [KIND_WAREHOUSE] = { "warehouse", true, warehouse_settings, read_warehouse, NULL },
    [KIND_STORAGE] = { "storage", true, warehouse_settings, read_storage, NULL },
    [KIND_ISSUER] = { "issuer", true, issuer_settings, read_issuer, NULL },
    [KIND_PRINCIPAL] = { "principal", true, principal_settings, read_principal,
                         "add one with credentials and a grant, or nobody can use the catalog" },
    [KIND_WEBHOOK] = { "webhook", true, webhook_settings, read_webhook, NULL },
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
        return error_set(err, ERR_INVALID,
                         "unknown section [%s]; write [server], [warehouse NAME], [storage NAME], "
                         "[issuer NAME], "
                         "[principal NAME] or [webhook NAME]",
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
        value_add_to_digest(section.context, section.lines->header);
        if (!kind->read(&section, config, err))
            return false;
    }
    if (section.lines)
        return true;
    if (kind->when_absent)
        return error_set(err, ERR_INVALID, "%s: there is no [%s NAME] section; %s", section.path,
                         kind->word, kind->when_absent);
    /* The one section that has no name stands for its defaults. */
    section.lines = &(struct ini_section){ .kind = kind->word };
    return kind->named || kind->read(&section, config, err);
}

bool config_parse(struct arena *arena, const char *path, struct slice text,
                  const struct store_kind *const *store_kinds, const struct config **ret,
                  struct error *err)
{
    struct config *config = ARENA_NEW(arena, struct config, 1);
    const char *absolute = path_absolute(arena, path);
    uint64_t digests[ARRAY_LEN(kinds)] = { 0 };
    struct ini_file file;

    if (!absolute)
        return error_errno(err, ERR_INVALID, "cannot find the folder of %s", path);
    struct value_context context = { arena, path_resolve(arena, absolute, ".."), store_kinds,
                                     NULL };

    if (!ini_read(arena, path, text, &file, err))
        return false;
    for (size_t i = 0; i < file.count; i++) {
        if (!check_header(&file, &file.sections[i], err))
            return error_prefix(err, "%s:%d", path, file.sections[i].line);
    }
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        context.digest = &digests[i];
        if (i == KIND_ISSUER && config->warehouse_count + config->storage_count == 0)
            return error_set(err, ERR_INVALID,
                             "%s: there is no [warehouse NAME] section; add one with a location",
                             path);
        if (!read_kind(&kinds[i], &file, (struct section){ .context = &context, .path = path },
                       config, err))
            return false;
    }
    for (size_t i = 0; i < file.count; i++) {
        struct section section = { &context, path, &file.sections[i], principal_settings };

        if (text_equal(section.lines->kind, "principal") &&
            !check_can_sign_in(&section, config, err))
            return false;
    }
    config->warehouses_digest = digests[KIND_WAREHOUSE] ^ digests[KIND_STORAGE];
    *ret = config;
    return true;
}

bool config_load(struct arena *arena, const char *path, const struct store_kind *const *store_kinds,
                 const struct config **ret, struct error *err)
{
    SCOPED_BUF(text);

    if (!file_read(path, MAX_FILE_BYTES, &text))
        return error_errno(err, ERR_NO_FILE, "cannot read %s", path);
    return config_parse(arena, path, buf_slice(&text), store_kinds, ret, err);
}
