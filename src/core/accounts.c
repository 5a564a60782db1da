/* Charging a thread's time to the line that it is at. */
#include "core/accounts.h"

#include <time.h>

#include "core/profile.h"

bool ga_keeps_accounts;

typedef struct {
    ga_account *account;
    ga_activity activity;
    double since;
    double host_seconds; /* that await a tick */
    long tick;
} position;

static _Thread_local position here;

static long coarse_tick(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_nsec ^ now.tv_sec;
}

static void charge(position *at, long tick) {
    double now = ga_host_seconds();
    if (at->account != NULL && at->activity != GA_ON_HOST) {
        at->account->seconds[at->activity] += now - at->since;
    } else if (at->account != NULL) {
        at->host_seconds += now - at->since;
        if (tick != at->tick) {
            at->account->seconds[GA_ON_HOST] += at->host_seconds;
            at->host_seconds = 0;
        }
    }
    at->since = now;
    at->tick = tick;
}

ga_account *ga_enter_account(ga_account *account) {
    position *at = &here;
    ga_account *before = at->account;
    if (account == before) {
        return before;
    }
    ga_keeps_accounts = true;
    long tick = coarse_tick();
    if (account == NULL) {
        at->tick = -1; /* the thread may never see another */
    }
    if (tick != at->tick || before == NULL) {
        charge(at, tick);
    }
    at->account = account;
    return before;
}

ga_activity ga_switch_activity(ga_activity activity, int64_t amount) {
    position *at = &here;
    ga_activity before = at->activity;
    charge(at, coarse_tick());
    at->activity = activity;
    if (at->account != NULL) {
        at->account->amounts[activity] += amount;
    }
    return before;
}
