#include "aws.h"

#include "bergd/base/clock.h"
#include "bergd/base/text.h"

const char *aws_endpoint(struct arena *arena, const char *service, const char *region)
{
    return arena_printf(arena, "https://%s.%s.amazonaws.com%s", service, region,
                        text_after(region, "cn-") ? ".cn" : "");
}

void aws_sign(struct arena *arena, const struct s3_keys *keys, const char *region,
              const char *service, struct sigv4_request *request)
{
    struct sigv4_key key = { keys->access_key, keys->secret_key, region, service };

    request->time = sigv4_time(arena, clock_now_ms());
    pairs_add(arena, &request->headers, "x-amz-date", request->time);
    if (keys->session_token)
        pairs_add(arena, &request->headers, "x-amz-security-token", keys->session_token);
    const char *authorization = sigv4_authorization(arena, &key, request);

    pairs_add(arena, &request->headers, "authorization", authorization);
}
