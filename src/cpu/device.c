/* The CPU device: its memory, and its table of back-end functions. */
#include <fenv.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/profile.h"
#include "cpu/program.h"
#include "cpu/scan.h"

/* From this size on, the page faults that huge pages save outweigh the memory that they waste. */
#define HUGE_PAGES_FROM_BYTES (4 << 20)

/* Work of about this many adds keeps the host's lock, which can take long to get back. */
#define SMALL_WORK 65536.0

/* Looking for Ctrl-C takes the host's lock, for which a busy thread makes us wait some 5 ms. */
#define SECONDS_BETWEEN_LOOKS 0.1

#define REPORTED_FLAGS (FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW)

/* By the devices' ids. There are several only in a forked child. */
static ga_cpu_program programs[GA_MAX_DEVICES];

/* For small work, of any device. It keeps the host's lock, which guards this. */
static ga_cpu_program small_program;

static ga_cpu_program *program_of(ga_device *device) {
    return &programs[device->id];
}

typedef struct {
    bool unlocked;
    void *token;
    double next_look; /* when to look for Ctrl-C, or 0 */
} work;

static work begin_work(double adds) {
    return adds > SMALL_WORK ? (work){true, ga_host.unlock(), 0} : (work){0};
}

/* Also clears the floating-point flags, which NumPy would blame on its next operation. */
static void end_work(work begun) {
    int raised = fetestexcept(REPORTED_FLAGS);
    if (raised != 0) {
        feclearexcept(raised);
    }
    if (begun.unlocked) {
        ga_host.lock(begun.token);
    }
}

static ga_status trim(ga_device *device) {
    ga_cpu_free_scratch(program_of(device));
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    return GA_OK;
}

static ga_status allocate(ga_device *device, int64_t bytes, int64_t *address) {
    char *memory = ga_allocate((size_t)bytes);
    if (memory == NULL) {
        ga_cpu_free_scratch(program_of(device));
        return GA_MEMORY_ERROR;
    }
    if (bytes >= HUGE_PAGES_FROM_BYTES) {
        /* Only advice: a kernel that refuses it gives ordinary pages. */
        size_t to_page = -(uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
        madvise(memory + to_page, (size_t)bytes - to_page, MADV_HUGEPAGE);
    }
    *address = (intptr_t)memory;
    return GA_OK;
}

static void release(ga_device *device, int64_t address, int64_t bytes) {
    (void)device;
    (void)bytes;
    free(ga_cpu_pointer(address));
}

/* The kernel's estimate counts the caches that it would drop. sysconf's leaves them out. */
static ga_status free_bytes(ga_device *device, int64_t *bytes) {
    (void)device;
    *bytes = (int64_t)sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
    FILE *file = fopen("/proc/meminfo", "re");
    if (file == NULL) {
        return GA_OK;
    }
    static const char key[] = "MemAvailable:";
    char line[128];
    while (fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, key, sizeof key - 1) == 0) {
            *bytes = strtoll(line + sizeof key - 1, NULL, 10) * 1024;
            break;
        }
    }
    fclose(file);
    return GA_OK;
}

static ga_status copy(void *to, const void *from, int64_t bytes) {
    work begun = begin_work((double)bytes / sizeof(double));
    memcpy(to, from, (size_t)bytes);
    end_work(begun);
    return GA_OK;
}

static ga_status upload(ga_device *device, int64_t address, const void *host, int64_t bytes) {
    (void)device;
    return copy(ga_cpu_pointer(address), host, bytes);
}

static ga_status download(ga_device *device, void *host, int64_t address, int64_t bytes) {
    (void)device;
    return copy(host, ga_cpu_pointer(address), bytes);
}

static bool is_interrupted(void *context) {
    work *begun = context;
    double now = ga_host_seconds();
    if (now < begun->next_look) {
        return false;
    }
    bool is_first = begun->next_look == 0;
    begun->next_look = now + SECONDS_BETWEEN_LOOKS;
    if (is_first) {
        return false;
    }
    ga_host.lock(begun->token);
    bool answer = ga_host.is_interrupted();
    begun->token = ga_host.unlock();
    return answer;
}

static ga_status run(ga_device *device, const ga_plan *plan) {
    ga_cpu_program *program = program_of(device);
    GA_TRY(ga_cpu_prepare(program, plan));
    double positions = (double)ga_plan_outer_size(plan) * (double)ga_plan_inner_size(plan);
    work begun = begin_work(positions * (plan->cost + 1));
    program->must_stop = begun.unlocked && plan->is_abandonable ? is_interrupted : NULL;
    program->context = &begun;
    bool is_done = ga_cpu_interpret(program);
    program->context = NULL;
    end_work(begun);
    return is_done ? GA_OK : GA_FAIL(GA_INTERRUPTED, "the work was interrupted");
}

static ga_status run_small(ga_device *device, const ga_plan *plan) {
    (void)device;
    if (!ga_cpu_run_directly(small_program.loops, plan)) {
        GA_TRY(ga_cpu_prepare(&small_program, plan));
        (void)ga_cpu_interpret(&small_program);
    }
    end_work((work){0});
    return GA_OK;
}

static intptr_t row_stride(const ga_matrix *matrix) {
    return matrix->transposed ? 1 : matrix->leading;
}

static intptr_t column_stride(const ga_matrix *matrix) {
    return matrix->transposed ? matrix->leading : 1;
}

static ga_status multiply(ga_device *device, const ga_product *product) {
    (void)device;
    const ga_cpu_loop *loop = &small_program.loops->matmul[product->dtype];
    if (loop->function == NULL) {
        return GA_FAIL(GA_DEVICE_ERROR, "matmul: NumPy has no loop for %s",
                       ga_dtypes[product->dtype].name);
    }
    const ga_matrix *left = &product->left;
    const ga_matrix *right = &product->right;
    char *arguments[] = {ga_cpu_pointer(left->address), ga_cpu_pointer(right->address),
                         ga_cpu_pointer(product->result)};
    intptr_t counts[] = {product->batch, product->rows, product->depth, product->columns};
    /* From each matrix to the next, and then within each. */
    intptr_t strides[] = {
        left->batch_stride,   right->batch_stride, product->rows * product->columns,
        row_stride(left),     column_stride(left), row_stride(right),
        column_stride(right), product->columns,    1,
    };
    for (size_t i = 0; i < sizeof strides / sizeof *strides; i++) {
        strides[i] *= ga_itemsize(product->dtype);
    }
    double results = (double)(product->batch * product->rows * product->columns);
    work begun = begin_work(results * (double)product->depth);
    loop->function(arguments, counts, strides, loop->data);
    end_work(begun);
    return GA_OK;
}

static ga_status scan(ga_routine_call *call, const void *unused) {
    (void)unused;
    ga_scan_shape shape = ga_scan_shape_of(call);
    const ga_cpu_loops *loops = program_of(call->device)->loops;
    work begun = begin_work((double)(shape.rows * shape.columns));
    ga_cpu_scan(&loops->ops[shape.op][shape.result][shape.result], &shape, call->addresses);
    end_work(begun);
    return GA_OK;
}

/* All work is done by the time its call returns. */
static ga_status wait_for_work(ga_device *device) {
    (void)device;
    return GA_OK;
}

static const ga_backend backend = {
    .allocate = allocate,
    .release = release,
    .trim = trim,
    .free_bytes = free_bytes,
    .upload = upload,
    .download = download,
    .run = run,
    .multiply = multiply,
    .scan = scan,
    .tasks = &ga_cpu_tasks,
    .is_host = true,
    .prefers_library = true,
    .wait = wait_for_work,
};

void ga_cpu_take_loops(const ga_cpu_loops *loops) {
    static const ga_backend small_backend = {.run = run_small, .multiply = multiply};
    small_program.loops = loops;
    ga_small_backend = &small_backend;
}

void ga_cpu_take_over(ga_device *device) {
    device->backend = &backend;
    device->total_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    device->multiplies_bytes = false;
    snprintf(device->label, sizeof device->label, "cpu");
    program_of(device)->loops = small_program.loops;
}

ga_status ga_cpu_open(ga_device **device) {
    ga_device *cpu = ga_allocate(sizeof *cpu);
    if (cpu == NULL) {
        return GA_MEMORY_ERROR;
    }
    *cpu = (ga_device){0};
    ga_status status = ga_device_register(cpu);
    if (status != GA_OK) {
        free(cpu);
        return status;
    }
    ga_cpu_take_over(cpu);
    *device = cpu;
    return GA_OK;
}
