/*
 * The delete lease, and the proof that this is the one live catalog.
 *
 * A clone of a whole machine has the same database and the same journal, so looking proves nothing.
 * Each adds an event of its own before it deletes. The journal's files are written once, so only
 * one of them gets its event in, and the other is put on hold.
 */
#include "bergd/gc/lease.h"

#include <stdatomic.h>

#include "bergd/base/lock.h"
#include "bergd/db/pending_deletes.h"
#include "pass.h"

/* Less than it takes another node to take the lead from one that has gone quiet. */
#define LEASE_MS (5 * SECOND_MS)

/* One write serves all the deletions that begin this soon after it. */
#define PROOF_MS (5 * SECOND_MS)

#define PAUSE_MS 50

struct delete_lease {
    pthread_mutex_t mutex;
    struct deadline until;
    int64_t journaled_event;
    int64_t awaited_event; /* the proof that the journal has yet to take, or 0 */
    struct deadline proved_until;
    _Atomic int64_t last_journaled_event;
    atomic_bool used;
    atomic_bool ended;
};

enum proof {
    PROOF_NEEDED,
    PROOF_AWAITED,
    PROOF_HOLDS,
};

struct delete_lease *lease_new(struct arena *arena)
{
    struct delete_lease *lease = ARENA_NEW(arena, struct delete_lease, 1);

    pthread_mutex_init(&lease->mutex, NULL);
    lease->last_journaled_event = -1;
    return lease;
}

void lease_confirm(struct delete_lease *lease, int64_t journaled_event)
{
    SCOPED_LOCK(&lease->mutex);

    lease->until = deadline_in(LEASE_MS);
    lease->journaled_event = journaled_event;
    if (journaled_event < 0) {
        lease->awaited_event = 0;
        lease->proved_until = deadline_in(0);
        return;
    }
    lease->last_journaled_event = journaled_event;
    if (lease->awaited_event != 0 && lease->awaited_event <= journaled_event) {
        lease->awaited_event = 0;
        lease->proved_until = deadline_in(PROOF_MS);
    }
}

void lease_withdraw(struct delete_lease *lease)
{
    lease_confirm(lease, -1);
}

void lease_end(struct delete_lease *lease)
{
    lease->ended = true;
    lease_withdraw(lease);
}

bool lease_has_ended(const struct delete_lease *lease)
{
    return lease->ended;
}

void lease_ask(struct delete_lease *lease)
{
    lease->used = true;
}

bool lease_was_used(struct delete_lease *lease)
{
    return atomic_exchange(&lease->used, false);
}

int64_t lease_journaled_event(struct delete_lease *lease)
{
    SCOPED_LOCK(&lease->mutex);

    return deadline_left_ms(lease->until) > 0 ? lease->journaled_event : -1;
}

int64_t lease_last_journaled_event(struct delete_lease *lease)
{
    return lease->last_journaled_event;
}

static enum proof look_at_proof(struct delete_lease *lease, int64_t event_id)
{
    int64_t journaled = lease_journaled_event(lease);
    SCOPED_LOCK(&lease->mutex);

    if (journaled < 0 || lease->awaited_event != 0)
        return PROOF_AWAITED;
    if (deadline_left_ms(lease->proved_until) <= 0)
        return PROOF_NEEDED;
    return journaled >= event_id ? PROOF_HOLDS : PROOF_AWAITED;
}

static bool request_proof(const struct warehouse *warehouse, struct error *err)
{
    struct db_author author = gc_author(warehouse);
    int64_t event_id;

    if (!db_add_lease_event(warehouse->catalog->db, &author, &event_id, err))
        return false;
    SCOPED_LOCK(&warehouse->lease->mutex);

    warehouse->lease->awaited_event = event_id;
    return true;
}

bool lease_prove(const struct warehouse *warehouse, int64_t event_id, int64_t wait_ms,
                 struct cancel_token cancel, struct error *err)
{
    struct deadline deadline = deadline_in(wait_ms);
    struct delete_lease *lease = warehouse->lease;

    lease_ask(lease);
    for (enum proof proof; (proof = look_at_proof(lease, event_id)) != PROOF_HOLDS;) {
        if (!cancel_check(cancel, err) || (proof == PROOF_NEEDED && !request_proof(warehouse, err)))
            return false;
        if (lease->ended || !deadline_pause(deadline, PAUSE_MS))
            return error_set(err, ERR_BUSY, "the journal has not taken the latest changes");
    }
    return true;
}
