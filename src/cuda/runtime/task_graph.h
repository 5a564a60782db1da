/* A captured job's CUDA graph: task_graph.c keeps it, and task_nodes.c makes its nodes. */
#ifndef GA_CUDA_TASK_GRAPH_H
#define GA_CUDA_TASK_GRAPH_H

#include "core/tasks.h"
#include "cuda/runtime/gpu.h"

/* Device memory of one node's own; zeros if it has none. */
typedef struct {
    int64_t address;
    int64_t bytes;
} ga_node_scratch;

/* Where a node goes, and what it has become. */
typedef struct {
    ga_cu_graph graph;
    ga_cu_node *needs; /* without repeats */
    size_t need_count;

    ga_cu_node node;
    ga_node_scratch scratch; /* the caller's to free, even on failure */
} ga_node_site;

/* Adds a task's node, or nothing if it fails. The GPU must not be activated. */
ga_status ga_gpu_add_node(ga_gpu *gpu, const ga_task *task, ga_node_site *site);

#endif
