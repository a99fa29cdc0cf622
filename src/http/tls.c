/* Certificates in GnuTLS, which is the library that libmicrohttpd speaks TLS with. */
#include "tls.h"

#include <gnutls/abstract.h>
#include <gnutls/x509.h>
#include <stdatomic.h>

#include "bergd/base/clock.h"
#include "bergd/base/crypto.h"
#include "bergd/base/encoding.h"
#include "bergd/base/file.h"

/* The default allows TLS 1.0 and 1.1, and a key exchange with no forward secrecy. */
#define PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA"
#define MAX_PEM_BYTES (1 << 20)

struct certificate {
    atomic_size_t refs;
    gnutls_certificate_credentials_t credentials;
    int64_t expires_ms;
    struct sha256 key_digest;
};

/* The two files, parsed. */
struct pem_pair {
    gnutls_x509_crt_t *chain;
    unsigned chain_len;
    gnutls_x509_crt_t leaf;
    gnutls_x509_privkey_t key;
};

static void pem_pair_free(struct pem_pair *pair)
{
    for (unsigned i = 0; i < pair->chain_len; i++)
        gnutls_x509_crt_deinit(pair->chain[i]);
    gnutls_free(pair->chain);
    gnutls_x509_privkey_deinit(pair->key);
}

/* For calls that fail only for want of memory. */
static void must_succeed(int status)
{
    if (status < 0)
        must_allocate(NULL);
}

static gnutls_datum_t datum_of(const struct buf *text)
{
    return (gnutls_datum_t){ (unsigned char *)text->data, (unsigned)text->len };
}

static bool read_chain(const char *path, struct pem_pair *pair, struct error *err)
{
    SCOPED_BUF(text);
    gnutls_x509_crt_t *chain;
    unsigned len;

    if (!file_read(path, MAX_PEM_BYTES, &text))
        return error_errno(err, ERR_INVALID, "tls_cert: cannot read %s", path);
    gnutls_datum_t pem = datum_of(&text);

    if (gnutls_x509_crt_list_import2(&chain, &len, &pem, GNUTLS_X509_FMT_PEM, 0) < 0)
        return error_set(err, ERR_INVALID,
                         "tls_cert: %s is not a list of whole certificates in PEM form", path);
    pair->chain = chain;
    pair->chain_len = len;
    pair->leaf = chain[0];
    return true;
}

static bool read_key(const char *path, struct pem_pair *pair, struct error *err)
{
    SCOPED_BUF(text);

    if (!file_read(path, MAX_PEM_BYTES, &text))
        return error_errno(err, ERR_INVALID, "tls_key: cannot read %s", path);
    gnutls_datum_t pem = datum_of(&text);

    must_succeed(gnutls_x509_privkey_init(&pair->key));
    return gnutls_x509_privkey_import2(pair->key, &pem, GNUTLS_X509_FMT_PEM, NULL, 0) >= 0 ||
           error_set(err, ERR_INVALID,
                     "tls_key: %s is not a private key in PEM form with no passphrase", path);
}

/* Of a certificate that GnuTLS has matched with its private key. */
static struct sha256 digest_key(gnutls_x509_crt_t leaf)
{
    gnutls_pubkey_t key;
    gnutls_datum_t der;

    must_succeed(gnutls_pubkey_init(&key));
    must_succeed(gnutls_pubkey_import_x509(key, leaf, 0));
    must_succeed(gnutls_pubkey_export2(key, GNUTLS_X509_FMT_DER, &der));
    struct slice bytes = { (const char *)der.data, der.size };
    struct sha256 digest = sha256_of(ROPE_OF(bytes));

    gnutls_free(der.data);
    gnutls_pubkey_deinit(key);
    return digest;
}

static void release(void *certificate)
{
    certificate_unref(certificate);
}

bool certificate_load(struct arena *arena, const char *cert_path, const char *key_path,
                      struct certificate **ret, struct error *err)
{
    SCOPED(pem_pair_free) struct pem_pair pair = { 0 };

    if (!read_chain(cert_path, &pair, err) || !read_key(key_path, &pair, err))
        return false;
    struct certificate *certificate = arena_defer(arena, release, xzalloc(sizeof(*certificate)));

    certificate->refs = 1;
    must_succeed(gnutls_certificate_allocate_credentials(&certificate->credentials));
    int status = gnutls_certificate_set_x509_key(certificate->credentials, pair.chain,
                                                 (int)pair.chain_len, pair.key);

    if (status == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return error_set(err, ERR_INVALID,
                         "tls_key: %s is not the key of the first certificate in %s", key_path,
                         cert_path);
    if (status < 0)
        return error_set(err, ERR_INVALID, "tls_cert: cannot use %s: %s", cert_path,
                         gnutls_strerror(status));
    certificate->expires_ms = gnutls_x509_crt_get_expiration_time(pair.leaf) * SECOND_MS;
    certificate->key_digest = digest_key(pair.leaf);
    *ret = certificate;
    return true;
}

int64_t certificate_expires_ms(const struct certificate *certificate)
{
    return certificate->expires_ms;
}

char *certificate_pin(const struct certificate *certificate, struct arena *arena)
{
    return base64_encode(arena, &certificate->key_digest, sizeof(certificate->key_digest));
}

struct certificate *certificate_ref(struct certificate *certificate)
{
    if (certificate)
        certificate->refs++;
    return certificate;
}

void certificate_unref(struct certificate *certificate)
{
    if (certificate && --certificate->refs == 0) {
        gnutls_certificate_free_credentials(certificate->credentials);
        free(certificate);
    }
}

/* libmicrohttpd will not start without a source of certificates, which tls_attach() overrides. */
static int offer_none(gnutls_session_t session, const struct gnutls_cert_retr_st *request,
                      gnutls_pcert_st **chain, unsigned *chain_len, gnutls_ocsp_data_st **ocsp,
                      unsigned *ocsp_len, gnutls_privkey_t *key, unsigned *flags)
{
    (void)session;
    (void)request;
    *chain = NULL;
    *ocsp = NULL;
    *key = NULL;
    *chain_len = *ocsp_len = *flags = 0;
    return -1;
}

const struct MHD_OptionItem tls_options[] = {
    { MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)PRIORITIES },
    { MHD_OPTION_HTTPS_CERT_CALLBACK2, 0, offer_none },
    { MHD_OPTION_END, 0, NULL },
};

static gnutls_session_t session_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

void tls_attach(struct MHD_Connection *connection, const struct certificate *certificate)
{
    must_succeed(gnutls_credentials_set(session_of(connection), GNUTLS_CRD_CERTIFICATE,
                                        certificate->credentials));
}

void tls_detach(struct MHD_Connection *connection)
{
    gnutls_credentials_clear(session_of(connection));
}
