/* Running a library's routine on arrays. */
#include "core/routine.h"

#include "core/barrier.h"
#include "core/recording.h"
#include "core/small.h"

static ga_status check_room(const ga_routine_call *call) {
    if (call->workspace_count == GA_ROUTINE_MAX_WORKSPACES) {
        return GA_FAIL(GA_DEVICE_ERROR, "a routine may have at most %d workspaces",
                       GA_ROUTINE_MAX_WORKSPACES);
    }
    return GA_OK;
}

static int64_t keep(ga_routine_call *call, ga_buffer *buffer) {
    call->workspaces[call->workspace_count++] = buffer;
    return buffer->address;
}

ga_status ga_routine_workspace(ga_routine_call *call, int64_t bytes, int64_t *address) {
    ga_buffer *buffer = NULL;
    GA_TRY(check_room(call));
    GA_TRY(ga_buffer_new(call->device, bytes, &buffer));
    *address = keep(call, buffer);
    return GA_OK;
}

ga_status ga_routine_addresses(ga_routine_call *call, int64_t first, int64_t step, int64_t count,
                               int64_t *address) {
    GA_TRY(check_room(call));
    ga_node *node = ga_node_new(GA_INDEX, GA_INT64, 1, &count, &step);
    if (node == NULL) {
        return GA_MEMORY_ERROR;
    }
    node->offset = first;
    ga_status status = ga_evaluate_node(call->device, node, GA_FOR_OPERAND);
    if (status == GA_OK) {
        ga_buffer_unlist(node->buffer);
        node->buffer->references++;
        *address = keep(call, node->buffer);
    }
    ga_node_release(node);
    return status;
}

void ga_routine_release_workspaces(ga_routine_call *call) {
    while (call->workspace_count > 0) {
        ga_buffer_release(call->workspaces[--call->workspace_count]);
    }
}

static ga_status prepare_arrays(ga_routine_call *call) {
    for (int i = 0; i < call->array_count; i++) {
        GA_TRY(ga_check_use(call->arrays[i]));
        GA_TRY(ga_store(call->arrays[i], GA_FOR_OPERAND));
    }
    for (int i = call->input_count; i < call->array_count; i++) {
        ga_note_device_write(call->arrays[i]);
        GA_TRY(ga_detach_readers(call->arrays[i]));
    }
    for (int i = 0; i < call->array_count; i++) {
        call->addresses[i] = call->arrays[i]->storage->buffer->address + call->arrays[i]->offset;
    }
    return GA_OK;
}

ga_status ga_call_routine(ga_routine_call *call, ga_routine_body body, const void *context) {
    GA_TRY(prepare_arrays(call));
    ga_task task = {GA_ROUTINE_TASK, .call = call, .body = body, .context = context};
    ga_status status = ga_submit(call->device, &task);
    ga_routine_release_workspaces(call);
    return status;
}

ga_status ga_run_routine(ga_routine_call *call, ga_routine_body body, const void *context) {
    GA_RETURN_ENTERED(call->device, ga_call_routine(call, body, context));
}
