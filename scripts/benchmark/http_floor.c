/*
 * http_floor PORT FILE [HEADER VALUE]...
 * Answers every request on 127.0.0.1 with the same bytes: the most that libmicrohttpd can do.
 */
#include <arpa/inet.h>
#include <err.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define POOL_THREADS 2U

static struct MHD_Response *read_response(const char *path)
{
    FILE *file = fopen(path, "rb");
    struct stat status;

    if (!file || fstat(fileno(file), &status) != 0)
        err(1, "%s", path);
    size_t size = (size_t)status.st_size;
    void *body = malloc(size);

    if (!body || fread(body, 1, size, file) != size)
        errx(1, "cannot read %s", path);
    fclose(file);
    return MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);
}

static enum MHD_Result on_request(void *response, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_len, void **begun)
{
    (void)path;
    (void)method;
    (void)version;
    (void)upload;
    *upload_len = 0;
    /* A reply to the first call would close the connection. */
    if (!*begun) {
        *begun = response;
        return MHD_YES;
    }
    return MHD_queue_response(connection, MHD_HTTP_OK, response);
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc % 2 == 0)
        errx(2, "usage: http_floor PORT FILE [HEADER VALUE]...");
    uint16_t port = (uint16_t)strtoul(argv[1], NULL, 10);
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    struct MHD_Response *response = read_response(argv[2]);

    for (int i = 3; i < argc; i += 2) {
        if (MHD_add_response_header(response, argv[i], argv[i + 1]) != MHD_YES)
            errx(1, "cannot add the header %s", argv[i]);
    }
    if (!MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, port, NULL, NULL, on_request, response,
                          MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_THREAD_POOL_SIZE, POOL_THREADS,
                          MHD_OPTION_END))
        err(1, "cannot listen on port %u", port);
    pause();
    return 0;
}
