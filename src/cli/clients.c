#include "clients.h"

#include "bergd/base/encoding.h"
#include "bergd/base/json.h"

/* A fact that a client needs, by the key of each family of clients. NULL leaves it out. */
struct property {
    const char *python;
    const char *java;
    const char *trino;
    const char *value;
};

enum family {
    PYTHON,
    JAVA,
    TRINO
};

static const char *token_uri(const struct client_setup *setup)
{
    return arena_printf(setup->arena, "%s/v1/oauth/tokens", setup->uri);
}

static struct pairs properties(const struct client_setup *setup, enum family family)
{
    const struct principal *who = setup->principal;
    const struct s3_config *s3 = &setup->warehouse->s3;
    bool on_s3 = setup->warehouse->uses_s3;
    const char *credential = who->client_id ? arena_printf(setup->arena, "%s:%s", who->client_id,
                                                           who->client_secret)
                                            : NULL;
    bool signs_in = credential || who->token;
    const struct property all[] = {
        { "uri", "uri", "iceberg.rest-catalog.uri", setup->uri },
        { "warehouse", "warehouse", "iceberg.rest-catalog.warehouse", setup->warehouse->name },
        { NULL, NULL, "iceberg.rest-catalog.nested-namespace-enabled", "true" },
        { NULL, "rest.auth.type", NULL, signs_in ? "oauth2" : NULL },
        { NULL, NULL, "iceberg.rest-catalog.security", signs_in ? "OAUTH2" : NULL },
        { "credential", "credential", "iceberg.rest-catalog.oauth2.credential", credential },
        { "oauth2-server-uri", "oauth2-server-uri", NULL, credential ? token_uri(setup) : NULL },
        { "token", "token", "iceberg.rest-catalog.oauth2.token", credential ? NULL : who->token },
        { NULL, "io-impl", NULL, on_s3 ? "org.apache.iceberg.aws.s3.S3FileIO" : NULL },
        { NULL, NULL, "fs.native-s3.enabled", on_s3 ? "true" : NULL },
        { NULL, NULL, "fs.hadoop.enabled", on_s3 ? NULL : "true" },
        /* The others learn where the store is from /v1/config. */
        { NULL, NULL, "s3.endpoint", on_s3 ? s3_config_public_endpoint(s3) : NULL },
        { NULL, NULL, "s3.region", on_s3 ? s3->region : NULL },
        { NULL, NULL, "s3.path-style-access", on_s3 && s3->path_style ? "true" : NULL },
        { "s3.access-key-id", "s3.access-key-id", "s3.aws-access-key",
          on_s3 ? ACCESS_KEY_PLACEHOLDER : NULL },
        { "s3.secret-access-key", "s3.secret-access-key", "s3.aws-secret-key",
          on_s3 ? SECRET_KEY_PLACEHOLDER : NULL },
    };
    struct pairs chosen = { 0 };

    for (const struct property *row = all; row < all + ARRAY_LEN(all); row++) {
        const char *key = family == PYTHON ? row->python : family == JAVA ? row->java : row->trino;

        if (key && row->value)
            pairs_add(setup->arena, &chosen, key, row->value);
    }
    return chosen;
}

/* A JSON string is a Python one too. */
static const char *python_string(struct arena *arena, const char *text)
{
    return json_to_text(arena, json_keep(arena, json_string(text)));
}

/* `text` with each `special` character doubled, as SQL escapes quotes and Java backslashes. */
static const char *doubled(struct arena *arena, const char *text, char special)
{
    struct buf out = { 0 };

    for (; *text; text++) {
        if (*text == special)
            buf_putc(&out, special);
        buf_putc(&out, *text);
    }
    return buf_finish(&out, arena);
}

/* Trino reads a properties file as Latin-1, so what is not ASCII is escaped, as JSON would. */
static const char *property_value(struct arena *arena, const char *text)
{
    struct buf out = { 0 };

    for (const char *p = doubled(arena, text, '\\'); *p;) {
        size_t len = 0;

        while ((unsigned char)p[len] > 0x7F)
            len++;
        if (len == 0) {
            buf_putc(&out, *p++);
            continue;
        }
        json_auto_t *run = json_stringn(p, len);
        char *quoted = json_dumps(run, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

        buf_append(&out, quoted + 1, strlen(quoted) - 2);
        free(quoted);
        p += len;
    }
    return buf_finish(&out, arena);
}

/* Engines parse a catalog's name as an SQL word. */
static const char *catalog_name(const struct client_setup *setup)
{
    char *name = arena_strdup(setup->arena, setup->warehouse->name);

    for (char *p = strpbrk(name, "-."); p; p = strpbrk(p, "-."))
        *p = '_';
    return name;
}

static void write_pyiceberg(const struct client_setup *setup, struct buf *out)
{
    struct pairs list = properties(setup, PYTHON);

    buf_puts(out, "from pyiceberg.catalog import load_catalog\n\n");
    buf_puts(out, "settings = {\n    \"type\": \"rest\",\n");
    for (size_t i = 0; i < list.count; i++)
        buf_printf(out, "    \"%s\": %s,\n", list.items[i].name,
                   python_string(setup->arena, list.items[i].value));
    buf_printf(out, "}\ncatalog = load_catalog(\"%s\", **settings)\n", catalog_name(setup));
}

static void write_duckdb_s3(const struct client_setup *setup, struct buf *out)
{
    const struct s3_config *s3 = &setup->warehouse->s3;
    const char *endpoint = s3_config_public_endpoint(s3);

    buf_printf(out,
               "CREATE SECRET \"%s_s3\" (TYPE s3, KEY_ID '" ACCESS_KEY_PLACEHOLDER
               "', SECRET '" SECRET_KEY_PLACEHOLDER "',\n    REGION '%s', URL_STYLE '%s'",
               catalog_name(setup), s3->region, s3->path_style ? "path" : "vhost");
    if (endpoint)
        buf_printf(out, ", ENDPOINT '%s', USE_SSL %s", strstr(endpoint, "//") + 2,
                   text_after(endpoint, "https:") ? "true" : "false");
    buf_printf(out, ",\n    SCOPE (");
    for (size_t i = 0; i < setup->warehouse->roots.count; i++)
        buf_printf(out, "%s'%s'", i > 0 ? ", " : "",
                   doubled(setup->arena, setup->warehouse->roots.items[i], '\''));
    buf_puts(out, "));\n");
}

static void write_duckdb(const struct client_setup *setup, struct buf *out)
{
    struct arena *arena = setup->arena;
    const struct principal *who = setup->principal;
    const char *name = catalog_name(setup);

    buf_puts(out, "INSTALL iceberg;\nLOAD iceberg;\n");
    if (setup->warehouse->uses_s3)
        write_duckdb_s3(setup, out);
    /* DuckDB can renew its token only if it is told where. */
    if (who->client_id)
        buf_printf(out,
                   "CREATE SECRET \"%s\" (TYPE iceberg, CLIENT_ID '%s', CLIENT_SECRET '%s',\n    "
                   "OAUTH2_SERVER_URI '%s');\n",
                   name, doubled(arena, who->client_id, '\''),
                   doubled(arena, who->client_secret, '\''), token_uri(setup));
    else if (who->token)
        buf_printf(out, "CREATE SECRET \"%s\" (TYPE iceberg, TOKEN '%s');\n", name,
                   doubled(arena, who->token, '\''));
    buf_printf(out, "ATTACH '%s' AS \"%s\" (TYPE iceberg, ENDPOINT '%s',\n", setup->warehouse->name,
               name, setup->uri);
    buf_puts(out, "    SUPPORT_NESTED_NAMESPACES true, ");
    if (who->client_id || who->token)
        buf_printf(out, "SECRET '%s');\n", name);
    else
        buf_puts(out, "AUTHORIZATION_TYPE 'none');\n");
}

static void write_java_properties(const struct client_setup *setup, enum family family,
                                  const char *key_prefix, struct buf *out)
{
    struct pairs list = properties(setup, family);

    for (size_t i = 0; i < list.count; i++)
        buf_printf(out, "%s%s=%s\n", key_prefix, list.items[i].name,
                   property_value(setup->arena, list.items[i].value));
}

static void write_spark(const struct client_setup *setup, struct buf *out)
{
    const char *catalog = arena_printf(setup->arena, "spark.sql.catalog.%s", catalog_name(setup));

    buf_printf(out,
               "# For spark-defaults.conf. Spark also needs the jar iceberg-spark-runtime%s.\n",
               setup->warehouse->uses_s3 ? ", and iceberg-aws-bundle" : "");
    buf_puts(
        out,
        "spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions\n");
    buf_printf(out, "%s=org.apache.iceberg.spark.SparkCatalog\n%s.type=rest\n", catalog, catalog);
    /* Or Spark would delete a purged table's files itself, with no regard for purge_delay. */
    buf_printf(out, "%s.rest-catalog-purge=true\n", catalog);
    write_java_properties(setup, JAVA, arena_printf(setup->arena, "%s.", catalog), out);
}

static void write_trino(const struct client_setup *setup, struct buf *out)
{
    buf_printf(
        out,
        "# For etc/catalog/%s.properties.\nconnector.name=iceberg\niceberg.catalog.type=rest\n",
        catalog_name(setup));
    write_java_properties(setup, TRINO, "", out);
}

static void write_flink(const struct client_setup *setup, struct buf *out)
{
    struct pairs list = properties(setup, JAVA);

    buf_printf(out,
               "CREATE CATALOG `%s` WITH (\n    'type' = 'iceberg',\n    'catalog-type' = 'rest'",
               catalog_name(setup));
    for (size_t i = 0; i < list.count; i++)
        buf_printf(out, ",\n    '%s' = '%s'", list.items[i].name,
                   doubled(setup->arena, list.items[i].value, '\''));
    buf_puts(out, "\n);\n");
}

const struct client clients[] = {
    { "pyiceberg", write_pyiceberg }, { "duckdb", write_duckdb }, { "spark", write_spark },
    { "trino", write_trino },         { "flink", write_flink },   { 0 },
};
