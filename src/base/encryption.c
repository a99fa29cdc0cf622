/* Encrypts short secrets. The stored form is a nonce, a tag and the ciphertext. */
#include "bergd/base/crypto.h"
#include "bergd/base/encoding.h"
#include "digest.h"

#define NONCE_BYTES 12
#define TAG_BYTES 16
#define HEAD_BYTES (NONCE_BYTES + TAG_BYTES)

static void free_cipher(EVP_CIPHER_CTX **cipher)
{
    EVP_CIPHER_CTX_free(*cipher);
}

/* Reads the nonce from `head`, and writes or checks the tag there. */
static bool run_cipher(bool encrypts, const char *key, const char *context, unsigned char *head,
                       struct slice in, unsigned char *out)
{
    SCOPED(free_cipher) EVP_CIPHER_CTX *cipher = must_allocate(EVP_CIPHER_CTX_new());
    struct sha256 own_key = hmac_sha256(key, strlen(key), slice_of(context));
    unsigned char *tag = head + NONCE_BYTES;
    int len;

    return EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, own_key.bytes, head, encrypts) &&
           EVP_CipherUpdate(cipher, out, &len, (const unsigned char *)in.data, (int)in.len) &&
           (encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag)) &&
           EVP_CipherFinal_ex(cipher, out + len, &len) &&
           (!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag));
}

char *secret_encrypt(struct arena *arena, const char *key, const char *context, const char *secret)
{
    size_t len = HEAD_BYTES + strlen(secret);
    unsigned char *bytes = arena_array(arena, len + 1, 1);

    random_fill(bytes, NONCE_BYTES);
    openssl_require(run_cipher(true, key, context, bytes, slice_of(secret), bytes + HEAD_BYTES),
                    "AES");
    return base64_encode(arena, bytes, len);
}

char *secret_decrypt(struct arena *arena, const char *key, const char *context,
                     const char *encrypted)
{
    struct slice bytes;

    if (!base64_decode(arena, encrypted, &bytes) || bytes.len <= HEAD_BYTES)
        return NULL;
    struct slice ciphertext = { bytes.data + HEAD_BYTES, bytes.len - HEAD_BYTES };
    char *secret = arena_array(arena, ciphertext.len + 1, 1);

    return run_cipher(false, key, context, (unsigned char *)bytes.data, ciphertext,
                      (unsigned char *)secret)
               ? secret
               : NULL;
}
