#include "keyring.h"

struct keyring {
    const struct s3_config *config;
};

struct keyring *keyring_open(struct arena *arena, const struct s3_config *config)
{
    struct keyring *keyring = ARENA_NEW(arena, struct keyring, 1);

    keyring->config = config;
    return keyring;
}

bool keyring_get(struct keyring *keyring, struct arena *arena, struct deadline deadline,
                 struct s3_keys *ret, struct error *err)
{
    (void)arena;
    (void)deadline;
    (void)err;
    *ret = keyring->config->keys;
    return true;
}
