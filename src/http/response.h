/* A reply on its way out. */
#pragma once

#include "exchange.h"

/* Queues the exchange's reply. Any copy of its body is charged to `copies`. */
enum MHD_Result response_queue(struct exchange *exchange, struct MHD_Connection *connection,
                               struct budget *copies);
