"""Spark signs in as it would to Amazon, and through an identity provider."""

import time

import pytest
from py4j.protocol import Py4JJavaError

from harness import amazon, clients
from harness.provider import PROVIDER_SECRET, Provider


@pytest.fixture
def api(serve):
    return serve("minio", warehouse=amazon.ALIAS, sections=amazon.PRINCIPAL)


@pytest.mark.parametrize("setup", amazon.SETUPS)
def test_a_setup_for_amazon(api, spark_jvm, setup):
    ns = "`a b+c%41`.`é/ü.ö:~*`"
    table = f"{ns}.`x/y z+%`"
    defaults = amazon.spark_defaults(api.daemon, setup, **{"rest-page-size": "1"})

    with spark_jvm.session(defaults) as spark:
        spark.run(f"""
            CREATE NAMESPACE {ns};
            CREATE TABLE {table} USING iceberg AS SELECT 1 AS id;
            INSERT INTO {table} VALUES (2);
            ALTER TABLE {table} SET TBLPROPERTIES ('padding' = '{"x" * 200000}');
            CREATE TABLE {ns}.u (id INT) USING iceberg
        """)
        assert spark.column(f"SELECT * FROM {table}") == [1, 2]
        assert [row[1] for row in spark.rows(f"SHOW TABLES IN {ns}")] == ["u", "x/y z+%"]
        assert spark.column("SHOW NAMESPACES IN `a b+c%41`") == [ns]
        spark.run(f"DROP TABLE {ns}.u PURGE")

    assert api.tables(["a b+c%41", "é/ü.ö:~*"]) == ["x/y z+%"]
    assert " 401 " not in api.daemon.log()


def test_a_wrong_secret_is_named(api, spark_jvm):
    defaults = amazon.spark_defaults(api.daemon, "glue", **{"rest.secret-access-key": "wrong"})

    with (
        pytest.raises(Py4JJavaError, match="signature does not match"),
        spark_jvm.session(defaults),
    ):
        pass


def test_a_session_outlives_the_tokens_of_a_provider(serve, spark_jvm):
    with Provider() as provider:
        provider.lifetime = 10
        users = {"principal jobs": {"issuer": "corp", "subjects": "nightly", "write": "*"}}
        api = serve("minio", sections=provider.section() | users)
        # A later line replaces an earlier one.
        defaults = clients.printed_settings(api.daemon, "spark") + "".join(
            f"spark.sql.catalog.analytics.{line}\n"
            for line in (
                f"credential=nightly:{PROVIDER_SECRET}",
                f"oauth2-server-uri={provider.token_url}",
                "token-exchange-enabled=false",
            )
        )

        with spark_jvm.session(defaults) as spark:
            time.sleep(provider.lifetime + 1)
            spark.run("CREATE TABLE t USING iceberg AS SELECT 1 AS id")

    assert api.tables() == ["t"]
    assert "/db/tables/t by corp:nightly" in api.daemon.log()
