/* Turning launches and copies into the tasks of a recording. */
#include "core/recording.h"

static ga_status append(ga_recording *recording, ga_task task, int use_count, const ga_use *uses) {
    ga_task_order *order = &recording->order;
    GA_TRY(ga_draft_task(order, use_count, uses));
    ga_ordered_task *draft = &order->tasks.items[order->tasks.count];
    ga_name_task(&task, draft->label, sizeof draft->label);
    task.need_count = draft->needs.count;
    task.needs = draft->needs.items;
    ga_device *device = recording->device;
    ga_status status = device->backend->tasks->add(device, recording->graph, &task);
    if (status != GA_OK) {
        ga_drop_task(order);
        return status;
    }
    ga_commit_task(order, use_count, uses);
    ga_count_task(&task, &recording->counts);
    return GA_OK;
}

static ga_status append_upload(ga_recording *recording, ga_task upload) {
    return append(recording, upload, 1, &(ga_use){upload.address, true});
}

/* The place of the waiting upload that fills an address, or -1. */
static int find_waiting(const ga_recording *recording, int64_t address) {
    for (int i = 0; i < recording->waiting.count; i++) {
        const ga_task *upload = &recording->waiting.items[i];
        if (upload->address <= address && address < upload->address + upload->bytes) {
            return i;
        }
    }
    return -1;
}

ga_status ga_add_waiting_uploads(ga_recording *recording, int use_count, const ga_use *uses) {
    for (int i = 0; i < use_count; i++) {
        int place = find_waiting(recording, uses[i].address);
        if (place >= 0) {
            GA_TRY(append_upload(recording, recording->waiting.items[place]));
            recording->waiting.items[place] = recording->waiting.items[--recording->waiting.count];
        }
    }
    return GA_OK;
}

static ga_status add_task(ga_recording *recording, const ga_task *task, int use_count,
                          const ga_use *uses) {
    GA_TRY(ga_add_waiting_uploads(recording, use_count, uses));
    return append(recording, *task, use_count, uses);
}

static bool is_plain_copy(const ga_plan *plan) {
    return plan->step_count == 1 && plan->steps[0].kind == GA_LOAD && plan->store_count == 1 &&
           ga_plan_dims(plan) == 1 && plan->loads[0].strides[0] == plan->loads[0].itemsize &&
           plan->stores[0].strides[0] == plan->stores[0].itemsize;
}

/* A copy of what is yet to be uploaded comes straight from the host. */
static ga_status upload_instead(ga_recording *recording, const ga_plan *plan, ga_task upload) {
    upload.host = (char *)upload.host + (plan->loads[0].address - upload.address);
    upload.address = plan->stores[0].address;
    upload.bytes = plan->extents[0] * plan->stores[0].itemsize;
    GA_TRY(ga_add_waiting_uploads(recording, 1, &(ga_use){upload.address, true}));
    return append_upload(recording, upload);
}

static ga_status add_plan(ga_recording *recording, const ga_task *task) {
    const ga_plan *plan = task->plan;
    int source = is_plain_copy(plan) ? find_waiting(recording, plan->loads[0].address) : -1;
    if (source >= 0) {
        return upload_instead(recording, plan, recording->waiting.items[source]);
    }
    ga_use uses[GA_PLAN_MAX_LOADS + GA_PLAN_MAX_STORES];
    int count = 0;
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (step->kind == GA_LOAD) {
            uses[count++] = (ga_use){plan->loads[step->item].address, false};
        } else if (step->kind == GA_APPLY && ga_op_uses_table(step->op)) {
            const ga_access *table = &plan->loads[plan->steps[step->operands[0]].item];
            uses[count++] = (ga_use){table->address, ga_op_has(step->op, GA_WRITES_TABLE)};
        }
    }
    for (int store = 0; store < plan->store_count; store++) {
        uses[count++] = (ga_use){plan->stores[store].address, true};
    }
    return add_task(recording, task, count, uses);
}

static ga_status add_product(ga_recording *recording, const ga_task *task) {
    const ga_product *product = task->product;
    ga_use uses[] = {{product->left.address, false},
                     {product->right.address, false},
                     {product->result, true},
                     {product->workspace, true}};
    return add_task(recording, task, product->workspace != 0 ? 4 : 3, uses);
}

static ga_status add_routine(ga_recording *recording, const ga_task *task) {
    const ga_routine_call *call = task->call;
    ga_use uses[GA_ROUTINE_MAX_ARRAYS];
    int count = 0;
    for (int i = 0; i < call->array_count; i++) {
        if (ga_array_size(call->arrays[i]) > 0) {
            uses[count++] = (ga_use){call->addresses[i], i >= call->input_count};
        }
    }
    ga_task_order *order = &recording->order;
    int first_workspace = order->resources.count;
    recording->is_in_routine = true;
    ga_status status = add_task(recording, task, count, uses);
    recording->is_in_routine = false;
    for (int i = first_workspace; status == GA_OK && i < order->resources.count; i++) {
        order->resources.items[i].writer = order->tasks.count - 1;
    }
    return status;
}

ga_status ga_record_task(ga_recording *recording, const ga_task *task) {
    switch (task->kind) {
    case GA_PLAN_TASK:
        return add_plan(recording, task);
    case GA_PRODUCT_TASK:
        return add_product(recording, task);
    case GA_ROUTINE_TASK:
        return add_routine(recording, task);
    case GA_UPLOAD_TASK:
        GA_TRY(GA_MAKE_ROOM(recording->waiting));
        recording->waiting.items[recording->waiting.count++] = *task;
        return GA_OK;
    default:
        return add_task(recording, task, 1, &(ga_use){task->address, false});
    }
}

static ga_status record_transfer(const ga_array *array, bool is_upload, void **host) {
    ga_device *device = array->device;
    ga_recording *recording = device->recording;
    ga_region region = ga_array_region(array);
    if (recording == NULL || ga_array_size(array) == 0 || !ga_is_dense(&region)) {
        return GA_FAIL(GA_VALUE_ERROR, "a recorded copy needs a recording and a dense array");
    }
    GA_TRY(ga_check_use(array));
    GA_TRY(ga_store(array, GA_FOR_CAPTURE));
    ga_task task = {.kind = is_upload ? GA_UPLOAD_TASK : GA_DOWNLOAD_TASK,
                    .address = array->storage->buffer->address + array->offset,
                    .bytes = ga_array_size(array) * region.itemsize};
    GA_TRY(device->backend->tasks->allocate_host(device, recording->graph, task.bytes, &task.host));
    *host = task.host;
    return ga_submit(device, &task);
}

ga_status ga_record_transfer(const ga_array *array, bool is_upload, void **host) {
    GA_RETURN_ENTERED(array->device, record_transfer(array, is_upload, host));
}
