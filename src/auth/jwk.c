#include "jwk.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include "bergd/base/encoding.h"
#include "bergd/base/fields.h"

#define MIN_RSA_BITS 2048
#define P256_BYTES ((size_t)32)

/* Defines keep_NAME(), which hands an object of OpenSSL's, or NULL, to an arena. */
#define DEFINE_KEEPER(name, type)                                                                  \
    static void release_##name(void *object)                                                       \
    {                                                                                              \
        type##_free(object);                                                                       \
    }                                                                                              \
    static void *keep_##name(struct arena *arena, void *object)                                    \
    {                                                                                              \
        return arena_defer(arena, release_##name, object);                                         \
    }

DEFINE_KEEPER(number, BN)
DEFINE_KEEPER(builder, OSSL_PARAM_BLD)
DEFINE_KEEPER(parameters, OSSL_PARAM)
DEFINE_KEEPER(importer, EVP_PKEY_CTX)
DEFINE_KEEPER(key, EVP_PKEY)
DEFINE_KEEPER(pair, ECDSA_SIG)
DEFINE_KEEPER(verifier, EVP_MD_CTX)

/* Empty if the member is absent or malformed. */
static struct slice member_bytes(struct arena *arena, const json_t *jwk, const char *name)
{
    const char *encoded = member_text(jwk, name);
    struct slice bytes;

    return encoded && base64url_decode(arena, encoded, &bytes) ? bytes : slice_of("");
}

static BIGNUM *new_number(struct slice bytes)
{
    return must_allocate(BN_bin2bn((const unsigned char *)bytes.data, (int)bytes.len, NULL));
}

static bool describe_rsa(struct arena *arena, const json_t *jwk, OSSL_PARAM_BLD *builder)
{
    const BIGNUM *modulus = keep_number(arena, new_number(member_bytes(arena, jwk, "n")));
    const BIGNUM *exponent = keep_number(arena, new_number(member_bytes(arena, jwk, "e")));

    /* With an exponent of 1, anyone could sign. */
    return BN_num_bits(modulus) >= MIN_RSA_BITS && BN_num_bits(exponent) > 1 &&
           OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus) &&
           OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent);
}

static bool describe_p256(struct arena *arena, const json_t *jwk, OSSL_PARAM_BLD *builder)
{
    struct slice x = member_bytes(arena, jwk, "x");
    struct slice y = member_bytes(arena, jwk, "y");
    size_t len = 1 + 2 * P256_BYTES;
    unsigned char *point = arena_array(arena, len, 1);

    if (!text_equal(member_text(jwk, "crv"), "P-256") || x.len > P256_BYTES || y.len > P256_BYTES)
        return false;
    /* Some providers drop a coordinate's leading zeros. */
    point[0] = POINT_CONVERSION_UNCOMPRESSED;
    memcpy(point + 1 + P256_BYTES - x.len, x.data, x.len);
    memcpy(point + len - y.len, y.data, y.len);
    return OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, "P-256", 0) &&
           OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point, len);
}

/* A token has the two numbers side by side, and OpenSSL wants DER. Empty if it is malformed. */
static struct slice ecdsa_to_der(struct arena *arena, struct slice signature)
{
    if (signature.len != 2 * P256_BYTES)
        return slice_of("");
    ECDSA_SIG *pair = keep_pair(arena, must_allocate(ECDSA_SIG_new()));

    ECDSA_SIG_set0(pair, new_number((struct slice){ signature.data, P256_BYTES }),
                   new_number((struct slice){ signature.data + P256_BYTES, P256_BYTES }));
    size_t len = (size_t)i2d_ECDSA_SIG(pair, NULL);
    unsigned char *der = arena_array(arena, len, 1);

    i2d_ECDSA_SIG(pair, &(unsigned char *){ der });
    return (struct slice){ (const char *)der, len };
}

static const struct algorithm {
    const char *name;
    const char *key_type; /* as both a JWK and OpenSSL spell it */
    bool (*describe_key)(struct arena *arena, const json_t *jwk, OSSL_PARAM_BLD *builder);
    struct slice (*convert_signature)(struct arena *arena, struct slice signature); /* or NULL */
} algorithms[] = {
    { "RS256", "RSA", describe_rsa, NULL },
    { "ES256", "EC", describe_p256, ecdsa_to_der },
};

static const struct algorithm *find_algorithm(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(algorithms); i++) {
        if (text_equal(algorithms[i].name, name))
            return &algorithms[i];
    }
    return NULL;
}

bool jwk_knows_algorithm(const char *algorithm)
{
    return find_algorithm(algorithm) != NULL;
}

static bool is_absent_or(const json_t *jwk, const char *name, const char *value)
{
    return !member_exists(jwk, name) || text_equal(member_text(jwk, name), value);
}

/* NULL unless `jwk` is a sound key for that algorithm. */
static EVP_PKEY *import_key(struct arena *arena, const json_t *jwk,
                            const struct algorithm *algorithm)
{
    OSSL_PARAM_BLD *builder = keep_builder(arena, must_allocate(OSSL_PARAM_BLD_new()));
    EVP_PKEY *key = NULL;

    if (!text_equal(member_text(jwk, "kty"), algorithm->key_type) ||
        !is_absent_or(jwk, "alg", algorithm->name) || !is_absent_or(jwk, "use", "sig") ||
        !algorithm->describe_key(arena, jwk, builder))
        return NULL;
    OSSL_PARAM *parameters = keep_parameters(arena,
                                             must_allocate(OSSL_PARAM_BLD_to_param(builder)));
    EVP_PKEY_CTX *importer =
        keep_importer(arena, EVP_PKEY_CTX_new_from_name(NULL, algorithm->key_type, NULL));

    if (EVP_PKEY_fromdata_init(importer) != 1 ||
        EVP_PKEY_fromdata(importer, &key, EVP_PKEY_PUBLIC_KEY, parameters) != 1)
        ERR_clear_error();
    return keep_key(arena, key);
}

bool jwk_is_usable(const json_t *jwk)
{
    SCOPED_ARENA(scratch);

    for (size_t i = 0; i < ARRAY_LEN(algorithms); i++) {
        if (import_key(&scratch, jwk, &algorithms[i]))
            return true;
    }
    return false;
}

bool jwk_verifies(const json_t *jwk, const struct jwt *jwt)
{
    SCOPED_ARENA(scratch);
    const struct algorithm *algorithm = find_algorithm(jwt->algorithm);
    EVP_PKEY *key = algorithm ? import_key(&scratch, jwk, algorithm) : NULL;

    if (!key)
        return false;
    struct slice signature = algorithm->convert_signature
                                 ? algorithm->convert_signature(&scratch, jwt->signature)
                                 : jwt->signature;
    EVP_MD_CTX *verifier = keep_verifier(&scratch, must_allocate(EVP_MD_CTX_new()));
    bool verified = EVP_DigestVerifyInit(verifier, NULL, EVP_sha256(), NULL, key) == 1 &&
                    EVP_DigestVerify(verifier, (const unsigned char *)signature.data, signature.len,
                                     (const unsigned char *)jwt->signed_text.data,
                                     jwt->signed_text.len) == 1;

    /* Or libcurl, on this thread, would take the failure for its own. */
    ERR_clear_error();
    return verified;
}
