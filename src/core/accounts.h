/* Accounts of where a program's time goes, one for each of its lines. They need the host's lock.
 *
 * Each thread is at one line, and in one activity. An activity is timed at both its ends. Lines
 * change too often for that, so the time between activities goes to the line that is running
 * whenever the system's coarse clock ticks. */
#ifndef GA_CORE_ACCOUNTS_H
#define GA_CORE_ACCOUNTS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    GA_ON_HOST,
    GA_ON_DEVICE, /* launching work, or waiting for it */
    GA_TRANSFERRING,
    GA_COMPILING,
    GA_FALLING_BACK,
    GA_ACTIVITY_COUNT,
} ga_activity;

typedef struct {
    double seconds[GA_ACTIVITY_COUNT];
    int64_t amounts[GA_ACTIVITY_COUNT]; /* launches, bytes, kernels and calls */
} ga_account;

/* Set by the first line that is entered. */
extern bool ga_keeps_accounts;

/* Both return what they replace. Without an account, time is not counted. */
ga_account *ga_enter_account(ga_account *account);
ga_activity ga_switch_activity(ga_activity activity, int64_t amount);

/* Pass what the first returns to the second. */
static inline ga_activity ga_begin_activity(ga_activity activity, int64_t amount) {
    return ga_keeps_accounts ? ga_switch_activity(activity, amount) : GA_ON_HOST;
}

static inline void ga_end_activity(ga_activity outer) {
    (void)ga_begin_activity(outer, 0);
}

#endif
