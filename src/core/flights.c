/* Which tasks must wait for a copy that runs beside the queue. See ga_flight_backend. */
#include "core/tasks.h"

/* An operand lies within one buffer, so its first element stands for it. */
typedef struct {
    int64_t low;
    int64_t high;
    bool counts_reads;
} guarded_memory;

static bool is_hit(const guarded_memory *memory, int64_t address, bool is_write) {
    return (is_write || memory->counts_reads) && memory->low <= address && address < memory->high;
}

static bool plan_touches(const ga_plan *plan, const guarded_memory *memory) {
    bool scatters = false;
    for (const ga_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        scatters |= step->kind == GA_APPLY && ga_op_has(step->op, GA_WRITES_TABLE);
    }
    bool touches = false;
    for (int load = 0; load < plan->load_count; load++) {
        touches |= is_hit(memory, plan->loads[load].address, scatters);
    }
    for (int store = 0; store < plan->store_count; store++) {
        touches |= is_hit(memory, plan->stores[store].address, true);
    }
    return touches;
}

static bool product_touches(const ga_product *product, const guarded_memory *memory) {
    return is_hit(memory, product->left.address, false) ||
           is_hit(memory, product->right.address, false) || is_hit(memory, product->result, true);
}

static bool routine_touches(const ga_routine_call *call, const guarded_memory *memory) {
    bool touches = false;
    for (int i = 0; i < call->array_count; i++) {
        touches |= is_hit(memory, call->addresses[i], i >= call->input_count);
    }
    return touches;
}

bool ga_task_touches(const ga_task *task, int64_t address, int64_t bytes, bool counts_reads) {
    const guarded_memory memory = {address, address + bytes, counts_reads};
    switch (task->kind) {
    case GA_PLAN_TASK:
        return plan_touches(task->plan, &memory);
    case GA_PRODUCT_TASK:
        return product_touches(task->product, &memory);
    case GA_ROUTINE_TASK:
        return routine_touches(task->call, &memory);
    case GA_UPLOAD_TASK:
    case GA_DOWNLOAD_TASK:
    case GA_PEER_TASK:
        return is_hit(&memory, task->address, task->kind == GA_UPLOAD_TASK);
    default:
        return true;
    }
}

/* A forked child may have given the device another back end. */
ga_status ga_follow_flights(ga_device *device, const ga_task *task) {
    const ga_flight_backend *flights = device->backend->flights;
    return flights != NULL && device->flight_count > 0 ? flights->follow(device, task) : GA_OK;
}
