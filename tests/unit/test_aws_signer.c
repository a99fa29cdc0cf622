/* Which hosts imply a signature, and for what. */
#include "bergd/storage/aws_signer.h"
#include "support.h"

DEFINE_TEST(the_hosts_of_glue_and_s3_tables_spell_out_a_scope)
{
    static const char *const cases[][3] = {
        { "glue.us-east-1.amazonaws.com", "glue", "us-east-1" },
        { "glue-fips.us-gov-west-1.amazonaws.com", "glue", "us-gov-west-1" },
        { "glue.cn-north-1.amazonaws.com.cn", "glue", "cn-north-1" },
        { "vpce-0a1b-c2d3.glue.eu-west-1.vpce.amazonaws.com", "glue", "eu-west-1" },
        { "s3tables.ap-northeast-1.amazonaws.com", "s3tables", "ap-northeast-1" },
        { "s3tables.eu-north-1.api.aws", "s3tables", "eu-north-1" },
        { "s3tables.eusc-de-east-1.amazonaws.eu", "s3tables", "eusc-de-east-1" },
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct aws_scope scope = aws_scope_of_catalog(test_arena, cases[i][0]);

        assert_string_equal(scope.service, cases[i][1]);
        assert_string_equal(scope.region, cases[i][2]);
    }
}

DEFINE_TEST(no_other_host_does)
{
    static const char *const hosts[] = {
        "glue.us-east-1.example.com",
        "glue.us-east-1.amazonaws.com.example.com",
        "glue.us-east-1.notamazonaws.com",
        "glue.s3.amazonaws.com",
        "glue.s3-eu-west-1.amazonaws.com",
        "glue.s3.eu-west-1.amazonaws.com",
        "glue.eu-west-1.elb.amazonaws.com",
        "glue.amazonaws.com",
        ".amazonaws.com",
        "",
    };

    for (size_t i = 0; i < ARRAY_LEN(hosts); i++) {
        struct aws_scope scope = aws_scope_of_catalog(test_arena, hosts[i]);

        assert_null(scope.service);
        assert_null(scope.region);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_hosts_of_glue_and_s3_tables_spell_out_a_scope),
        TEST(no_other_host_does),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
