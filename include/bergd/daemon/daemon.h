/* The running daemon. */
#pragma once

#include "bergd/base/error.h"

enum daemon_outcome {
    DAEMON_STOPPED, /* by a signal, after the drain */
    DAEMON_BAD_CONFIG,
    DAEMON_FAILED, /* to start */
};

/* Serves until SIGTERM or SIGINT, and rereads the file on SIGHUP. Call before any thread starts. */
enum daemon_outcome daemon_run(const char *config_path, struct error *err);
