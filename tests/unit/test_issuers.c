/* The settings of issuers, of the principals that list their users, and the proof of one. */
#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "bergd/auth/issuer.h"
#include "bergd/base/clock.h"
#include "bergd/base/file.h"
#include "bergd/net/client.h"
#include "support.h"

#define ISSUER "[issuer corp]\nurl = https://id.example/realm/\naudience = bergd, api://lake\n"
#define OTHERS "[warehouse w]\nlocation = /lake\n[principal p]\ntoken = t\n"

static const struct config *config;

static bool parse(const char *text)
{
    return config_parse(test_arena, "/etc/b/bergd.ini", slice_of(arena_printf(test_arena, "%s\n" OTHERS, text)),
                        &config, &test_error);
}

DEFINE_TEST(an_issuer_may_follow_its_principals_and_keeps_its_final_slash)
{
    assert_ok(parse("[principal q]\nissuer = corp\ngroups = data eng, /ops\n" ISSUER));
    assert_string_equal(config->issuers->url, "https://id.example/realm/");
    assert_string_equal(config->issuers->audiences.items[1], "api://lake");
    assert_int_equal(config->issuers->key_refresh_ms, 5 * MINUTE_MS);
    assert_string_equal(config->principals->groups.items[0], "data eng");
}

DEFINE_TEST(mistakes_are_named_with_their_line)
{
    static const struct pair cases[] = {
        { "[issuer a]\naudience = x", ":1: write a line such as url =" },
        { "[issuer a]\nurl = http://id.example\naudience = x", ":2: write a line such as url =" },
        { "[issuer a]\nurl = https://id.example", ":1: the issuer needs an audience" },
        { "[issuer https://id.example]", ":1: an issuer's name" },
        { ISSUER "jwks_url = http://id.example/keys", ":4: write a line such as jwks_url =" },
        { ISSUER "[issuer b]\nurl = https://id.example/realm/\naudience = y", ":5: issuer corp has the same url" },
        { "[server]\naudience = x", ":2: audience belongs in a [issuer NAME] section" },
        { "[principal q]\nissuer = corp\nsubjects = a", ":2: there is no section [issuer corp]" },
        { ISSUER "[principal q]\ngroups = a", ":4: subjects and groups need a line issuer" },
        { ISSUER "[principal q]\nissuer = corp", ":5: say which of its users" },
        { ISSUER "[principal q]\nissuer = corp\ngroups = *", ":6: for all of the issuer's users" },
        { ISSUER "[principal anonymous]\nissuer = corp\nsubjects = a", ":4: anonymous is whoever" },
        { ISSUER "[principal corp:ann]\ntoken = x", ":4: names that begin with \"corp:\"" },
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_refused(parse(cases[i].name), ERR_INVALID, cases[i].value);
}

DEFINE_TEST(plain_http_is_for_loopback_alone)
{
    const char *const *good = WORDS("https://id.example/a/keys?p=b_1", "http://127.0.0.1:8080/a", "http://127.9.9.9",
                                    "http://localhost/a@b", "http://[::1]:80/");
    const char *const *bad =
        WORDS("id.example", "ftp://127.0.0.1", "https://", "https:///a", "https://a b", "https://u:p@id.example",
              "http://id.example", "http://10.0.0.1", "http://127.0.0.1.example", "http://127.0.0.1:80@id.example",
              "http://localhost.example", "http://id.example#@localhost", "http://[::12]", "http://[::1].example");

    for (; *good; good++)
        assert_true(config_url_is_secure(*good));
    for (; *bad; bad++)
        assert_false(config_url_is_secure(*bad));
}

struct provider {
    int listener;
    const char *keys;
};

static void *answer_once(void *context)
{
    const struct provider *provider = context;
    SCOPED_FD connection = accept(provider->listener, NULL, NULL);
    char request[4096];

    if (read(connection, request, sizeof(request)) > 0)
        dprintf(connection, "HTTP/1.0 200 OK\r\n\r\n%s", provider->keys);
    return NULL;
}

static bool prove(const char *keys, size_t *ret_count)
{
    SCOPED_FD listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    struct provider provider = { listener, json_to_text(test_arena, test_json("{'keys': [%s]}", keys)) };
    pthread_t thread;

    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }), 0);
    assert_ok(parse(arena_printf(test_arena, ISSUER "jwks_url = http://127.0.0.1:%d/", ntohs(address.sin_port))));
    assert_int_equal(pthread_create(&thread, NULL, answer_once, &provider), 0);
    bool proven = issuer_prove(config->issuers, ret_count, &test_error);

    pthread_join(thread, NULL);
    return proven;
}

/* A point of P-256 whose x begins with a zero byte, which is left out. */
#define SHORT_KEY                                                                                                      \
    "{'kty': 'EC', 'crv': 'P-256', 'x': 'j_qFkvFELIX1HwYOTHZQpwUKeKQuSsGJZiVjjuD53Q', 'y': 'FGLHbFjZW772xVZqQO8ZJPlP0DNiJdUV8Il52yjAU9I'}"
#define UNFIT_KEYS                                                                                                     \
    "{'kty': 'oct', 'k': 'c2VjcmV0'}, {'kty': 'RSA'}, {'kty': 'EC', 'crv': 'P-256', 'x': 'AQ', 'y': 'AQ'}, null"

DEFINE_TEST(a_proof_needs_one_usable_key)
{
    size_t count = 0;

    net_setup();
    assert_ok(prove(UNFIT_KEYS ", " SHORT_KEY, &count));
    assert_int_equal(count, 1);
    assert_refused(prove(UNFIT_KEYS, &count), ERR_UNAVAILABLE, "no key for RS256 or ES256");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_issuer_may_follow_its_principals_and_keeps_its_final_slash),
        TEST(mistakes_are_named_with_their_line),
        TEST(plain_http_is_for_loopback_alone),
        TEST(a_proof_needs_one_usable_key),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
