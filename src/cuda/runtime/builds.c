/* The queue of compiles, its threads, and how they give way to a fork and to the exit. */
#include "cuda/runtime/builds.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NVRTC gains little from more. */
#define MOST_THREADS 8
#define THREADS_KEPT_FROM_GUESSES 2
#define MOST_QUEUED 96
#define STACK_BYTES (16 << 20)

/* At the exit, plans' kernels are still started for this long, so that a short script which is run
 * again and again gets them all. */
#define EXIT_GRACE_MILLISECONDS 150

typedef enum {
    QUEUED,
    RUNNING,
    ENDED,
} build_state;

struct ga_build {
    ga_build *next;
    _Atomic build_state state;
    ga_urgency urgency;
    bool is_kept; /* by a cache, for later processes */
    bool was_cancelled;
    const ga_compiler *compiler;
    char *source;
    char *folder;
    ga_build_outcome outcome;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

/* Guarded by the mutex. */
static ga_build *queue;
static int queued;
static int threads;
static int running;
static int running_guesses;

/* Each limits which builds may start, or go on. */
typedef enum {
    AS_USUAL,
    BEFORE_EXIT, /* only plans' kernels for the cache */
    AT_EXIT,     /* those may go on, and none starts */
    AT_FORK,     /* none at all */
} phase;

static _Atomic phase now;
static atomic_int unkept_builds;

static int thread_limit(void) {
    cpu_set_t allowed;
    int processors = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return processors > MOST_THREADS ? MOST_THREADS : processors > 1 ? processors - 1 : 1;
}

bool ga_has_spare_processors(void) {
    return thread_limit() >= 2 * THREADS_KEPT_FROM_GUESSES;
}

static bool may_go_on(const ga_build *build) {
    phase current = now;
    return current == AS_USUAL ||
           (current != AT_FORK && build->urgency == GA_FOR_ONE_PLAN && build->is_kept);
}

static bool may_start(const ga_build *build) {
    bool is_crowding = build->urgency == GA_JUST_IN_CASE && running_guesses > 0 &&
                       running_guesses >= thread_limit() - THREADS_KEPT_FROM_GUESSES;
    return now < AT_EXIT && may_go_on(build) && !is_crowding;
}

/* ---- The queue, by urgency and then by age ---- */

static void enqueue(ga_build *build) {
    ga_build **place = &queue;
    while (*place != NULL && (*place)->urgency <= build->urgency) {
        place = &(*place)->next;
    }
    build->next = *place;
    build->state = QUEUED;
    *place = build;
    queued++;
}

static void dequeue(const ga_build *build) {
    ga_build **place = &queue;
    while (*place != build) {
        place = &(*place)->next;
    }
    *place = build->next;
    queued--;
}

static ga_build *next_build(void) {
    ga_build *build = queue;
    while (build != NULL && !may_start(build)) {
        build = build->next;
    }
    return build;
}

static void end(ga_build *build) {
    free(build->source);
    free(build->folder);
    build->state = ENDED;
}

/* ---- The threads ---- */

/* NVRTC wants the same answer until it returns. */
static int should_cancel(void *context, void *unused) {
    (void)unused;
    ga_build *build = context;
    build->was_cancelled = build->was_cancelled || !may_go_on(build);
    return build->was_cancelled;
}

/* False if it has to be done again. */
static bool compile(ga_build *build) {
    ga_compile_job job = ga_compiler_job(build->compiler, build->source);
    job.should_cancel = should_cancel;
    job.context = build;
    build->was_cancelled = false;
    if (ga_compile(&job, &build->outcome.image, NULL) == GA_OK) {
        ga_digest key = ga_compiler_key(build->compiler, &job);
        ga_disk_cache_write(build->folder, &key, &build->outcome.image);
        unkept_builds += !ga_disk_cache_has(build->folder, &key);
        return true;
    }
    unkept_builds += !build->was_cancelled;
    build->outcome.failure = build->was_cancelled ? NULL : strdup(ga_error_message());
    return !build->was_cancelled;
}

static void run(ga_build *build) {
    bool is_guess = build->urgency == GA_JUST_IN_CASE;
    dequeue(build);
    build->state = RUNNING;
    running++;
    running_guesses += is_guess;
    pthread_mutex_unlock(&mutex);
    bool is_over = compile(build);
    pthread_mutex_lock(&mutex);
    running--;
    running_guesses -= is_guess;
    (is_over ? end : enqueue)(build);
    pthread_cond_broadcast(&changed);
}

/* It never ends, since NVRTC's clean-up of a thread could meet that of the process. */
static void *work(void *unused) {
    (void)unused;
    pthread_mutex_lock(&mutex);
    for (;;) {
        ga_build *build = next_build();
        if (build != NULL) {
            run(build);
        } else {
            pthread_cond_wait(&changed, &mutex);
        }
    }
    return NULL;
}

/* A child would inherit NVRTC's locks, held for ever. */
static void pause_for_fork(void) {
    pthread_mutex_lock(&mutex);
    now = now == AS_USUAL ? AT_FORK : now;
    while (running > 0) {
        pthread_cond_wait(&changed, &mutex);
    }
}

static void resume_after_fork(void) {
    now = now == AT_FORK ? AS_USUAL : now;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
}

/* The threads are gone, and a condition that still counts them as waiters could block. */
static void shut_off_child(void) {
    now = AT_EXIT;
    queue = NULL;
    pthread_cond_init(&changed, NULL);
    pthread_mutex_unlock(&mutex);
}

static void register_fork_handlers(void) {
    (void)pthread_atfork(pause_for_fork, resume_after_fork, shut_off_child);
}

/* Signals are for the host's threads. */
static void add_thread(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    sigset_t all;
    sigset_t own;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    threads += pthread_create(&thread, &attributes, work, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &own, NULL);
    pthread_attr_destroy(&attributes);
}

/* ---- For the host's threads ---- */

bool ga_can_start_build(ga_urgency urgency) {
    pthread_mutex_lock(&mutex);
    bool has_room = now == AS_USUAL && (queued < MOST_QUEUED || urgency == GA_FOR_EVERY_PLAN);
    pthread_mutex_unlock(&mutex);
    return has_room;
}

ga_build *ga_start_build(const ga_compiler *compiler, char *source, const char *folder,
                         ga_urgency urgency) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handlers);
    ga_build *build = malloc(sizeof *build);
    char *own_folder = strdup(folder);
    bool is_kept = ga_disk_cache_is_writable(folder);
    pthread_mutex_lock(&mutex);
    if (threads <= running + queued && threads < thread_limit()) {
        add_thread();
    }
    if (build != NULL && own_folder != NULL && threads > 0) {
        *build = (ga_build){.urgency = urgency,
                            .is_kept = is_kept,
                            .compiler = compiler,
                            .source = source,
                            .folder = own_folder};
        enqueue(build);
        pthread_cond_broadcast(&changed);
    } else {
        free(source);
        free(own_folder);
        free(build);
        build = NULL;
    }
    pthread_mutex_unlock(&mutex);
    return build;
}

void ga_hurry_build(ga_build *build, ga_urgency urgency) {
    pthread_mutex_lock(&mutex);
    if (build->state == QUEUED && urgency < build->urgency) {
        dequeue(build);
        build->urgency = urgency;
        enqueue(build);
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&mutex);
}

bool ga_has_build_ended(const ga_build *build) {
    return build->state == ENDED;
}

ga_build_outcome ga_end_build(ga_build *build) {
    pthread_mutex_lock(&mutex);
    while (build->state == RUNNING) {
        pthread_cond_wait(&changed, &mutex);
    }
    if (build->state == QUEUED) {
        dequeue(build);
        end(build);
    }
    ga_build_outcome outcome = build->outcome;
    build->outcome = (ga_build_outcome){0};
    pthread_mutex_unlock(&mutex);
    return outcome;
}

bool ga_await_builds(int milliseconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    long long nanoseconds = deadline.tv_nsec + 1000000LL * milliseconds;
    deadline =
        (struct timespec){deadline.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_mutex_lock(&mutex);
    while ((running > 0 || next_build() != NULL) &&
           pthread_cond_timedwait(&changed, &mutex, &deadline) == 0) {
    }
    bool is_idle = running == 0 && next_build() == NULL;
    pthread_mutex_unlock(&mutex);
    return is_idle;
}

int ga_count_unkept_builds(void) {
    return unkept_builds;
}

static void enter_phase(phase next) {
    pthread_mutex_lock(&mutex);
    now = next;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
}

void ga_stop_builds(void) {
    enter_phase(BEFORE_EXIT);
    (void)ga_await_builds(EXIT_GRACE_MILLISECONDS);
    enter_phase(AT_EXIT);
    while (!ga_await_builds(EXIT_GRACE_MILLISECONDS)) {
    }
}
