/* What we do with sockets ourselves. */
#pragma once

#include "bergd/base/error.h"

/* Binds and listens. Sets *ret_port to the port in use, which matters if `port` is 0. */
bool socket_listen(const char *host, int port, int *ret_fd, int *ret_port, struct error *err);

/*
 * Reads and drops what the peer is still sending, for a few seconds at most. Closing with unread
 * data would reset the connection, and the peer would never see the reply.
 */
void socket_linger(int fd);
