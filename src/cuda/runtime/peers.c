/* Copies from one GPU to another. The source's stream makes the copy, between two events of the
 * destination's and its own, so no thread ever holds two devices. */
#include "cuda/runtime/gpu.h"

/* Lets `visitor` reach the pool of `owner`. Where it cannot, the driver goes through the host. */
static void open_pool(ga_gpu *owner, const ga_gpu *visitor) {
    uint64_t bit = UINT64_C(1) << visitor->index;
    if (owner->pool == NULL || (owner->peers_met & bit) != 0) {
        return;
    }
    owner->peers_met |= bit;
    int from = 0;
    int to = 0;
    int can_access = 0;
    if (ga_driver.cuDeviceGet(&from, visitor->index) == GA_CUDA_SUCCESS &&
        ga_driver.cuDeviceGet(&to, owner->index) == GA_CUDA_SUCCESS &&
        ga_driver.cuDeviceCanAccessPeer(&can_access, from, to) == GA_CUDA_SUCCESS && can_access) {
        const ga_cu_access access = {GA_CU_MEM_LOCATION_TYPE_DEVICE, visitor->index,
                                     GA_CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        (void)ga_driver.cuMemPoolSetAccess(owner->pool, &access, 1);
    }
}

static ga_status copy(ga_gpu *gpu, int64_t address, int64_t bytes, ga_gpu *peer,
                      int64_t peer_address) {
    open_pool(peer, gpu);
    open_pool(gpu, peer);
    return GA_DRIVER(gpu, cuMemcpyPeerAsync, (ga_cu_address)peer_address, peer->context,
                     (ga_cu_address)address, gpu->context, (size_t)bytes, gpu->stream);
}

ga_status ga_cuda_copy_to_peer(ga_device *device, int64_t address, int64_t bytes, ga_device *peer,
                               int64_t peer_address) {
    ga_gpu *gpu = ga_gpu_of(device);
    return GA_ON_GPU(gpu, copy(gpu, address, bytes, ga_gpu_of(peer), peer_address));
}

static ga_status order(ga_device *earlier, ga_device *later) {
    ga_cuda_event event = {.device = earlier};
    ga_status status = ga_cuda_record_event(&event, GA_ORDERING_EVENT);
    status = status == GA_OK ? ga_cuda_follow_event(later, &event) : status;
    ga_cuda_destroy_event(&event);
    return status;
}

static ga_status fill(const ga_array *array, const ga_array *destination) {
    GA_TRY(order(destination->device, array->device));
    GA_TRY(ga_copy_to_peer(array, destination));
    ga_status status = order(array->device, destination->device);
    if (status != GA_OK) {
        /* The destination is about to be freed. */
        ga_cuda_drain(array->device);
    }
    return status;
}

ga_status ga_cuda_move(const ga_array *array, ga_device *peer, ga_array **result) {
    ga_array *destination = NULL;
    GA_TRY(ga_empty_on_peer(array, peer, &destination));
    ga_status status = fill(array, destination);
    if (status != GA_OK) {
        ga_array_release(destination);
        return status;
    }
    *result = destination;
    return GA_OK;
}
