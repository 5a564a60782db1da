/* The one way from the core to a back end, a recording and a profile. */
#include "core/accounts.h"
#include "core/recording.h"

/* A longer upload would wait behind the work that is queued, as every download does. */
#define QUEUED_UPLOAD_BYTES (1 << 20)

ga_status ga_perform(ga_device *device, const ga_task *task) {
    const ga_backend *backend =
        task->reason == GA_FOR_SMALL_WORK ? ga_small_backend : device->backend;
    if (task->is_flight) {
        return backend->flights->start(device, task);
    }
    switch (task->kind) {
    case GA_PLAN_TASK:
        return backend->run(device, task->plan);
    case GA_PRODUCT_TASK:
        return backend->multiply(device, task->product);
    case GA_ROUTINE_TASK:
        return task->body(task->call, task->context);
    case GA_UPLOAD_TASK:
        return task->rows != NULL
                   ? backend->upload_rows(device, task->address, task->rows, task->bytes)
                   : backend->upload(device, task->address, task->host, task->bytes);
    case GA_DOWNLOAD_TASK:
        return backend->download(device, task->host, task->address, task->bytes);
    case GA_PEER_TASK:
        return backend->copy_to_peer(device, task->address, task->bytes, task->peer,
                                     task->peer_address);
    case GA_HOST_TASK:
        return task->function((void *)task->context);
    default:
        return backend->tasks->launch(device, task->recording->graph);
    }
}

void ga_count_task(const ga_task *task, ga_counters *counters) {
    if (task->reason == GA_FOR_SMALL_WORK) {
        counters->host_ops++;
    } else if (task->kind == GA_REPLAY_TASK) {
        counters->launches += task->recording->counts.launches;
        counters->bytes_uploaded += task->recording->counts.bytes_uploaded;
        counters->bytes_downloaded += task->recording->counts.bytes_downloaded;
    } else if (task->kind == GA_UPLOAD_TASK) {
        counters->bytes_uploaded += task->bytes;
    } else if (task->kind == GA_DOWNLOAD_TASK) {
        counters->bytes_downloaded += task->bytes;
    } else {
        counters->launches++;
    }
}

static ga_status perform_on_account(ga_device *device, const ga_task *task) {
    if (!ga_keeps_accounts || task->reason == GA_FOR_SMALL_WORK) {
        return ga_perform(device, task);
    }
    bool is_upload = task->kind == GA_UPLOAD_TASK && task->rows == NULL;
    /* That wait is the device's time, not the copy's. */
    if (task->kind == GA_DOWNLOAD_TASK || (is_upload && task->bytes > QUEUED_UPLOAD_BYTES)) {
        GA_TRY(device->backend->wait(device));
    }
    ga_activity outer = task->kind == GA_UPLOAD_TASK || task->kind == GA_DOWNLOAD_TASK
                            ? ga_begin_activity(GA_TRANSFERRING, task->bytes)
                            : ga_begin_activity(GA_ON_DEVICE, 1);
    ga_status status = ga_perform(device, task);
    ga_end_activity(outer);
    return status;
}

ga_status ga_submit(ga_device *device, const ga_task *task) {
    if (task->reason != GA_FOR_SMALL_WORK && ga_is_recording(device)) {
        return ga_record_task(device->recording, task);
    }
    device->tasks_given += task->reason != GA_FOR_SMALL_WORK;
    /* Such a routine only makes or destroys something of a library's. */
    if (task->kind == GA_ROUTINE_TASK && task->call->array_count == 0) {
        return ga_perform(device, task);
    }
    if (device->flight_count > 0 && task->reason != GA_FOR_SMALL_WORK) {
        GA_TRY(ga_follow_flights(device, task));
    }
    if (ga_running_profile == 0) {
        GA_TRY(perform_on_account(device, task));
    } else {
        GA_TRY(ga_begin_measurement(device, ga_task_work(task)));
        GA_TRY(ga_end_measurement(ga_perform(device, task)));
    }
    ga_count_task(task, &ga_stats);
    return GA_OK;
}
