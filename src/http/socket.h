/* The listening socket, which we open ourselves to say why it cannot be. */
#pragma once

#include "bergd/base/error.h"

/* Binds and listens. Sets *ret_port to the port in use, which matters if `port` is 0. */
bool socket_listen(const char *host, int port, int *ret_fd, int *ret_port, struct error *err);
