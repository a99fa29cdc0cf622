/* How long work in the background is told to stop. */
#pragma once

#include "bergd/base/error.h"

/* Asked between requests to the store. Returning false ends the work. Zero never does. */
struct pulse {
    bool (*beat)(void *context, struct error *err);
    void *context;
};

static inline bool pulse_beat(struct pulse pulse, struct error *err)
{
    return !pulse.beat || pulse.beat(pulse.context, err);
}
