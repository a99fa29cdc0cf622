#include "bergd/base/names.h"
#include "kinds.h"

#define PRINCIPAL(key, type, field) ROW(principal, key, type, field)

const char *const right_names[RIGHT_COUNT] = { "read", "write", "admin" };

const struct setting principal_settings[] = {
    { PRINCIPAL("client_id", SECRET, client_id) },
    { PRINCIPAL("client_secret", SECRET, client_secret) },
    { PRINCIPAL("token", SECRET, token) },
    { PRINCIPAL("issuer", WORD, issuer) },
    { PRINCIPAL("subjects", LIST, subjects) },
    { PRINCIPAL("groups", LIST, groups) },
    { PRINCIPAL("read", GRANTS, grants[RIGHT_READ]) },
    { PRINCIPAL("write", GRANTS, grants[RIGHT_WRITE]) },
    { PRINCIPAL("admin", GRANTS, grants[RIGHT_ADMIN]) },
    { 0 },
};

static bool check_credentials(const struct section *section, const struct config *config,
                              const struct principal *principal, struct error *err)
{
    bool has_any = principal->client_id || principal->client_secret || principal->token ||
                   principal->issuer;

    if (text_equal(principal->name, ANONYMOUS_PRINCIPAL))
        return !has_any || section_error(section, NULL, err,
                                         "anonymous is whoever sends no credentials, so it can "
                                         "have none; choose another name");
    if (!has_any)
        return section_error(
            section, NULL, err,
            "the principal needs client_id and client_secret, or a token, or an issuer");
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

static bool check_users(const struct section *section, const struct config *config,
                        const struct principal *principal, struct error *err)
{
    bool lists_users = principal->subjects.count > 0 || principal->groups.count > 0;
    bool issuer_exists = false;

    for (size_t i = 0; i < config->issuer_count; i++) {
        const char *issuer = config->issuers[i].name;
        const char *rest = text_after(principal->name, issuer);

        if (rest && *rest == ':')
            return section_error(
                section, NULL, err,
                "names that begin with \"%s:\" are those of that issuer's users; choose another",
                issuer);
        issuer_exists |= text_equal(issuer, principal->issuer);
    }
    if (!principal->issuer)
        return !lists_users ||
               section_error(section, NULL, err, "subjects and groups need a line issuer = NAME");
    if (!issuer_exists)
        return section_error(section, "issuer", err, "there is no section [issuer %s]",
                             principal->issuer);
    if (strings_contain(&principal->groups, "*"))
        return section_error(section, "groups", err,
                             "for all of the issuer's users, write subjects = *");
    return lists_users ||
           section_error(section, "issuer", err,
                         "say which of its users are meant, with subjects or groups");
}

bool check_grants(const struct section *section, const struct config *config, const char *key,
                  const struct strings *grants, struct error *err)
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

bool read_principal(const struct section *section, struct config *config, struct error *err)
{
    struct principal principal = { .name = section->lines->name };

    if (text_equal_nocase(principal.name, ANONYMOUS_PRINCIPAL))
        principal.name = ANONYMOUS_PRINCIPAL;
    if (!section_bind(section, &principal, err) || !check_users(section, config, &principal, err) ||
        !check_credentials(section, config, &principal, err))
        return false;
    for (size_t right = 0; right < RIGHT_COUNT; right++) {
        if (!check_grants(section, config, right_names[right], &principal.grants[right], err))
            return false;
    }
    ARENA_PUSH(section->context->arena, config->principals, config->principal_count, principal);
    return true;
}
