"""Clients set up for Amazon S3 Tables or Glue, with a daemon's address and a principal's keys.

With `own_keys` they also get the store's keys. Without, they have only what bergd hands out.
"""

import datetime
from unittest import mock

import duckdb
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pyiceberg.catalog import load_catalog

from .stores import ACCESS_KEY, SECRET_KEY

# Not the store's keys, so that a client that mixes the two pairs up fails.
KEY_ID = "AKIDLOADER"
KEY_SECRET = "loader/signing+secret"
PRINCIPAL = {"principal loader": {"client_id": KEY_ID, "client_secret": KEY_SECRET, "write": "*"}}

ACCOUNT = "111122223333"
REGION = "eu-west-1"
# The signing name and the warehouse. For the last, the warehouse needs ALIAS.
SETUPS = {
    "s3tables": ("s3tables", f"arn:aws:s3tables:{REGION}:{ACCOUNT}:bucket/analytics"),
    "glue-s3tables": ("glue", f"{ACCOUNT}:s3tablescatalog/analytics"),
    "glue": ("glue", ACCOUNT),
}
ALIAS = {"aliases": ACCOUNT}


def _properties(daemon, setup, own_keys):
    """Those that PyIceberg and Java share."""
    signing_name, warehouse = SETUPS[setup]
    storage = {"s3.access-key-id": ACCESS_KEY, "s3.secret-access-key": SECRET_KEY}
    return {
        "type": "rest",
        "uri": f"{daemon.uri}/iceberg",
        "warehouse": warehouse,
        "rest.sigv4-enabled": "true",
        "rest.signing-name": signing_name,
        "rest.signing-region": REGION,
    } | (storage if own_keys else {})


def pyiceberg_settings(daemon, setup, own_keys=True):
    keys = {"client.access-key-id": KEY_ID, "client.secret-access-key": KEY_SECRET}
    return _properties(daemon, setup, own_keys) | keys


def pyiceberg(daemon, setup, own_keys=True, **overrides):
    return load_catalog("analytics", **pyiceberg_settings(daemon, setup, own_keys) | overrides)


def spark_defaults(daemon, setup, own_keys=True, **overrides):
    """The text of a spark-defaults.conf with the catalog "analytics"."""
    properties = _properties(daemon, setup, own_keys) | {
        "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        "rest-metrics-reporting-enabled": "false",
        "rest.access-key-id": KEY_ID,
        "rest.secret-access-key": KEY_SECRET,
    }
    catalog = "spark.sql.catalog.analytics"
    lines = [
        "spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        f"{catalog}=org.apache.iceberg.spark.SparkCatalog",
        *(f"{catalog}.{key}={value}" for key, value in (properties | overrides).items()),
    ]
    return "\n".join(lines) + "\n"


def duck(daemon, extensions, setup, own_keys=True, secret=KEY_SECRET):
    """A connection with the catalog "analytics", whose warehouse must be on S3."""
    signing_name, warehouse = SETUPS[setup]
    store = f"ENDPOINT '{daemon.lake.server.endpoint.removeprefix('http://')}'"
    store += ", URL_STYLE 'path', USE_SSL false, REGION 'us-east-1'"
    config = {"extension_directory": extensions, "autoinstall_known_extensions": False}
    db = duckdb.connect(config=config)
    db.sql(f"CREATE SECRET signing (TYPE s3, KEY_ID '{KEY_ID}', SECRET '{secret}', {store})")
    # Or DuckDB would go to the store with the signing keys wherever bergd hands out none.
    delegation = ", ACCESS_DELEGATION_MODE 'none'" if own_keys else ""
    if own_keys:
        db.sql(f"""CREATE SECRET storage (TYPE s3, KEY_ID '{ACCESS_KEY}', SECRET '{SECRET_KEY}',
            {store}, SCOPE '{daemon.lake.location}')""")
    db.sql(f"""ATTACH '{warehouse}' AS analytics (TYPE iceberg, ENDPOINT '{daemon.uri}/iceberg',
        AUTHORIZATION_TYPE 'sigv4', SECRET 'signing', SIGV4_SERVICE '{signing_name}',
        SIGV4_REGION '{REGION}', SUPPORT_NESTED_NAMESPACES true{delegation})""")
    return db


def sign(api, method, path, body=b"", headers=None, **how):
    """The headers from botocore. `how` has key, secret, service, minutes (of skew) or unsigned."""
    request = AWSRequest(method, api.uri + path, headers, body)
    keys = Credentials(how.get("key", KEY_ID), how.get("secret", KEY_SECRET))
    signer = SigV4Auth(keys, how.get("service", "s3tables"), "any-region-9")
    choose = signer.headers_to_sign

    def choose_fewer(request):
        chosen = choose(request)
        del chosen[how.get("unsigned", "none")]
        return chosen

    signer.headers_to_sign = choose_fewer
    now = datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=how.get("minutes", 0))
    with mock.patch("botocore.auth.get_current_datetime", return_value=now):
        signer.add_auth(request)
    api.daemon.secrets.add(request.headers["Authorization"].rpartition("=")[2])
    return dict(request.headers)


def send(api, method, path, body=b"", headers=None, **how):
    return api.request(method, path, sign(api, method, path, body, headers, **how), data=body)
