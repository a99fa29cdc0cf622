/* The [principal NAME] section. */
#include "bergd/base/names.h"
#include "bergd/base/pattern.h"
#include "kinds.h"
#include "public_issuers.h"
#include "quoting.h"

#define PRINCIPAL(key, type, field) ROW(principal, key, type, field)

const char *const right_names[RIGHT_COUNT] = { "read", "write", "admin" };

const struct setting principal_settings[] = {
    { PRINCIPAL("client_id", SECRET, client_id) },
    { PRINCIPAL("client_secret", SECRET, client_secret) },
    { PRINCIPAL("token", SECRET, token) },
    { PRINCIPAL("issuer", WORD, issuer) },
    { PRINCIPAL("subjects", LIST, subjects) },
    { PRINCIPAL("groups", LIST, groups) },
    { PRINCIPAL("claims", LIST, claim_items) },
    { PRINCIPAL("acts_for", LIST, acts_for) },
    { PRINCIPAL("read", GRANTS, grants[RIGHT_READ]) },
    { PRINCIPAL("write", GRANTS, grants[RIGHT_WRITE]) },
    { PRINCIPAL("admin", GRANTS, grants[RIGHT_ADMIN]) },
    { 0 },
};

static bool has_credentials(const struct principal *principal)
{
    return principal->client_id || principal->client_secret || principal->token ||
           principal->issuer;
}

bool check_can_sign_in(const struct section *section, const struct config *config,
                       struct error *err)
{
    const char *name = section->lines->name;

    for (size_t i = 0; i < config->principal_count; i++) {
        const struct principal *principal = &config->principals[i];

        if (text_equal(principal->name, name) ? has_credentials(principal)
                                              : patterns_match(&principal->acts_for, name))
            return true;
    }
    return text_equal_nocase(name, ANONYMOUS_PRINCIPAL) ||
           section_error(
               section, NULL, err,
               "the principal needs client_id and client_secret, or a token, or an issuer");
}

static bool check_credentials(const struct section *section, const struct config *config,
                              const struct principal *principal, struct error *err)
{
    if (text_equal(principal->name, ANONYMOUS_PRINCIPAL))
        return (!has_credentials(principal) && principal->acts_for.count == 0) ||
               section_error(section, NULL, err,
                             "anonymous is whoever sends no credentials, so it can "
                             "have none; choose another name");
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

static struct required_claim *claim_named(struct arena *arena, struct principal *principal,
                                          const char *name)
{
    for (size_t i = 0; i < principal->claim_count; i++) {
        if (text_equal(principal->claims[i].name, name))
            return &principal->claims[i];
    }
    struct required_claim claim = { .name = name };

    ARENA_PUSH(arena, principal->claims, principal->claim_count, claim);
    return &principal->claims[principal->claim_count - 1];
}

static bool read_claims(const struct section *section, struct principal *principal,
                        struct error *err)
{
    struct arena *arena = section->context->arena;

    for (size_t i = 0; i < principal->claim_items.count; i++) {
        const char *item = principal->claim_items.items[i];
        char *rest = arena_strdup(arena, item);
        const char *name = quoting_strip_item(strsep(&rest, "="));
        const char *pattern = rest ? quoting_strip_item(rest) : "";

        if (!*name || !*pattern)
            return section_error(section, "claims", err,
                                 "claims: \"%s\" is not NAME=VALUE; to allow a second value, "
                                 "repeat the name",
                                 item);
        strings_add(arena, &claim_named(arena, principal, name)->patterns, pattern);
    }
    return true;
}

static bool check_users(const struct section *section, const struct config *config,
                        const struct principal *principal, struct error *err)
{
    bool lists_users = principal->subjects.count > 0 || principal->groups.count > 0;
    const struct issuer_config *own = NULL;

    for (size_t i = 0; i < config->issuer_count; i++) {
        const char *issuer = config->issuers[i].name;
        const char *rest = text_after(principal->name, issuer);

        if (rest && *rest == ':')
            return section_error(
                section, NULL, err,
                "names that begin with \"%s:\" are those of that issuer's users; choose another",
                issuer);
        if (text_equal(issuer, principal->issuer))
            own = &config->issuers[i];
    }
    if (!principal->issuer && principal->claim_count > 0)
        return section_error(section, "claims", err, "claims needs a line issuer = NAME");
    if (!principal->issuer)
        return !lists_users ||
               section_error(section, NULL, err, "subjects and groups need a line issuer = NAME");
    if (!own)
        return section_error(section, "issuer", err, "there is no section [issuer %s]",
                             principal->issuer);
    if (strings_contain(&principal->groups, "*"))
        return section_error(section, "groups", err,
                             "for all of the issuer's users, write subjects = *");
    if (!lists_users)
        return section_error(section, "issuer", err,
                             "say which of its users are meant, with subjects or groups%s",
                             principal->claim_count > 0
                                 ? "; for all who have the claims, write subjects = *"
                                 : "");
    return check_public_issuer(own, principal, err) ||
           section_error(section, "subjects", err, "%s", err->message);
}

bool check_grants(const struct section *section, const struct config *config, const char *key,
                  const struct strings *grants, struct error *err)
{
    for (size_t i = 0; i < grants->count; i++) {
        const char *warehouse =
            text_split(section->context->arena, grants->items[i], NAME_SEPARATOR).items[0];

        if (*warehouse && config->storage_count == 0 && !config_warehouse(config, warehouse))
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
    if (!section_bind(section, &principal, err) || !read_claims(section, &principal, err) ||
        !check_users(section, config, &principal, err) ||
        !check_credentials(section, config, &principal, err))
        return false;
    for (size_t right = 0; right < RIGHT_COUNT; right++) {
        if (!check_grants(section, config, right_names[right], &principal.grants[right], err))
            return false;
    }
    ARENA_PUSH(section->context->arena, config->principals, config->principal_count, principal);
    return true;
}

bool config_finish_principal(struct arena *arena, const struct config *config,
                             struct principal *principal, struct error *err)
{
    struct section section = { .context = &(struct value_context){ .arena = arena } };

    return read_claims(&section, principal, err) && check_users(&section, config, principal, err);
}
