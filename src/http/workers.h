/* Threads for whatever may block. There is one for each job under way, so no job queues. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

struct workers *workers_new(void);

/*
 * Calls run(context) on another thread. `connection`, unless it is NULL, is suspended until that
 * returns. False, with nothing done, if no thread can be had or workers_close() was called.
 */
bool workers_run(struct workers *workers, struct MHD_Connection *connection, void (*run)(void *),
                 void *context);

/* Waits for the jobs under way. No connection is suspended afterwards. */
void workers_close(struct workers *workers);

void workers_free(struct workers *workers);
