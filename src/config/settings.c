#include "settings.h"

#include "bergd/base/log.h"

#define ROW(section, key_, type_, field)                                                           \
    .key = (key_), .type = SETTING_##type_, .offset = offsetof(struct section, field)
#define SERVER(key, type, field) ROW(server_config, key, type, field)
#define WAREHOUSE(key, type, field) ROW(warehouse_config, key, type, field)
#define S3(key, type, field) WAREHOUSE(key, type, s3.field), .needs_s3 = true
#define PRINCIPAL(key, type, field) ROW(principal, key, type, field)
#define RESERVED(key_) .key = (key_), .type = SETTING_RESERVED
#define NUMBER(fallback_, min_, max_) .fallback = (fallback_), .min = (min_), .max = (max_)

const char *const right_names[RIGHT_COUNT] = { "read", "write", "admin" };

const struct setting server_settings[] = {
    { SERVER("listen", ADDRESS, listen), .fallback = "127.0.0.1:8181" },
    { SERVER("state_dir", PATH, state_dir), .fallback = "/var/lib/bergd" },
    { SERVER("token_lifetime", DURATION, token_lifetime_ms), NUMBER("1h", "1s", "365d") },
    { SERVER("request_timeout", DURATION, request_timeout_ms), NUMBER("25s", "100ms", "10m") },
    { SERVER("cache_size", SIZE, cache_bytes), NUMBER("256MiB", "0", "1024GiB") },
    { SERVER("log_level", CHOICE, log_level), .fallback = "info", .choices = log_level_names },
    { SERVER("max_header_size", SIZE, limits.header_bytes), NUMBER("64KiB", "1KiB", "1MiB") },
    { SERVER("max_body_size", SIZE, limits.body_bytes), NUMBER("32MiB", "1KiB", "1GiB") },
    { SERVER("max_name_size", SIZE, limits.name_bytes), NUMBER("255B", "1B", "4KiB") },
    { SERVER("max_namespace_depth", COUNT, limits.namespace_depth), NUMBER("16", "1", "64") },
    { SERVER("max_type_depth", COUNT, limits.type_depth), NUMBER("100", "1", "250") },
    { SERVER("max_metadata_size", SIZE, limits.metadata_bytes), NUMBER("256MiB", "1KiB", "1GiB") },
    { SERVER("max_connections", COUNT, limits.connections), NUMBER("2048", "1", "100000") },
    { SERVER("memory_budget", SIZE, limits.memory_budget), NUMBER("640MiB", "1MiB", "1024GiB") },
    { SERVER("max_properties_size", SIZE, limits.properties_bytes),
      NUMBER("64KiB", "1KiB", "16MiB") },
    { RESERVED("database") },
    { RESERVED("tls_cert") },
    { RESERVED("tls_key") },
    { 0 },
};

const struct setting warehouse_settings[] = {
    { WAREHOUSE("location", LOCATION, location) },
    { WAREHOUSE("extra_locations", LOCATIONS, extra_locations) },
    { WAREHOUSE("aliases", LIST, aliases) },
    { WAREHOUSE("purge_delay", DURATION, purge_delay_ms), NUMBER("24h", "0", "3650d") },
    { WAREHOUSE("undrop_retention", DURATION, undrop_retention_ms), NUMBER("30d", "0", "3650d") },
    { WAREHOUSE("stage_lifetime", DURATION, stage_lifetime_ms), NUMBER("24h", "1s", "365d") },
    { WAREHOUSE("maintenance", BOOL, maintenance) },
    { WAREHOUSE("orphan_age", DURATION, orphan_age_ms), NUMBER("3d", "24h", "3650d") },
    { WAREHOUSE("compact_quiet", DURATION, compact_quiet_ms), NUMBER("10m", "0", "3650d") },
    { S3("endpoint", URL, endpoint) },
    { S3("public_endpoint", URL, public_endpoint) },
    { S3("region", WORD, region), .fallback = "us-east-1" },
    { S3("path_style", BOOL, path_style) },
    { S3("access_key", SECRET, access_key) },
    { S3("secret_key", SECRET, secret_key) },
    { S3("session_token", SECRET, session_token) },
    { S3("ca_file", PATH, ca_file) },
    { S3("create_bucket", BOOL, create_bucket) },
    { S3("conditional_put", BOOL, conditional_put), .fallback = "true" },
    { S3("flavor", CHOICE, flavor),
      .choices = WORDS("aws", "minio", "seaweedfs", "ceph", "generic") },
    { RESERVED("vending"), .choices = WORDS("none") },
    { RESERVED("remote_signing"), .choices = WORDS("false", "off", "no", "0") },
    { 0 },
};

const struct setting principal_settings[] = {
    { PRINCIPAL("client_id", SECRET, client_id) },
    { PRINCIPAL("client_secret", SECRET, client_secret) },
    { PRINCIPAL("token", SECRET, token) },
    { PRINCIPAL("read", GRANTS, grants[RIGHT_READ]) },
    { PRINCIPAL("write", GRANTS, grants[RIGHT_WRITE]) },
    { PRINCIPAL("admin", GRANTS, grants[RIGHT_ADMIN]) },
    { 0 },
};
