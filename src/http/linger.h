/* A socket that is closed with data unread sends a reset, which can wipe out the reply. */
#pragma once

#include "workers.h"

/* Has a worker read and drop what still arrives on `fd`, for a while. The caller may close it. */
void linger_begin(struct workers *workers, int fd);
