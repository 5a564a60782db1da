/* A captured job's CUDA graph: task_graph.c keeps it, and task_nodes.c makes its nodes. */
#ifndef GA_CUDA_TASK_GRAPH_H
#define GA_CUDA_TASK_GRAPH_H

#include "core/tasks.h"
#include "cuda/runtime/gpu.h"

/* What a node keeps until its graph goes; zeros for what it lacks. */
typedef struct {
    int64_t scratch; /* device memory of its own */
    int64_t scratch_bytes;
    int *holders; /* of its cuFFT plan: a count that includes it */
} ga_node_holdings;

/* Where a node goes, and what it has become. */
typedef struct {
    ga_cu_graph graph;
    ga_cu_node *needs; /* without repeats */
    size_t need_count;

    ga_cu_node node;
    ga_node_holdings holdings; /* the caller's to release, even on failure */
} ga_node_site;

/* Adds a task's node, or nothing if it fails. The GPU must not be activated. */
ga_status ga_gpu_add_node(ga_gpu *gpu, const ga_task *task, ga_node_site *site);

#endif
