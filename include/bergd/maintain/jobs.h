/* Maintenance and adoption, as jobs that an admin asks for. */
#pragma once

#include "bergd/catalog/job.h"
#include "bergd/maintain/crew.h"

#define MAINTAIN_JOB "maintain"
#define ADOPT_JOB "adopt"

/* As job_enqueue(). `request` is the route's JSON body, and `names` its path. */
bool maintain_enqueue(const struct call *call, const char *names, json_t *request, struct job *ret,
                      struct error *err);
bool adopt_enqueue(const struct call *call, const char *names, json_t *request, struct job *ret,
                   struct error *err);

/* As job_run(). */
bool maintain_run(const struct warehouse *warehouse, struct crew *crew, const struct job *job,
                  const atomic_bool *stop, struct error *err);
bool adopt_run(const struct warehouse *warehouse, const struct job *job, const atomic_bool *stop,
               struct error *err);
