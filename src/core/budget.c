/* Where pending expressions are cut, so that kernels stay small and memory stays flat.
 *
 * Until an allocation fails, cuts depend only on the program, never on free memory or timing: a
 * loop then repeats the same few kernels, and a run repeats the same bits. */
#include "core/barrier.h"
#include "core/recording.h"

/* How many held values are tried as the start of a step, and writes as the keepers of orphans. */
#define MOST_STARTS 16
#define MOST_KEEPERS 16

/* Writes may keep this part of the orphans' budget. */
#define WRITES_SHARE 32

ga_budget_limits ga_budgets = {
    .fusion = true,
    .cost = 384,
    .leaves = 32,
    .constants = 128,
    .reduction_depth = 2,
    .product_terms = 1 << 20,
    .small_size = 1 << 14,
    .page_shift = 14,
    .orphan_bytes = 32 << 20,
    .general_launches = -1,
    .batch_size = 16,
    .split_products = -1,
};

void ga_reset_tally(ga_graph *graph) {
    graph->tally_mark = ga_new_mark(graph);
    graph->tally = (ga_tally){0};
}

static void push_untallied(ga_graph *graph, ga_node *node, ga_node **stack) {
    if (node->tally_mark != graph->tally_mark) {
        node->tally_mark = graph->tally_mark;
        node->walk_next = *stack;
        *stack = node;
    }
}

/* Counts a node and all beneath it that is not counted yet. The tally runs on from op to op, so
 * each op adds only its own few nodes, and the total bounds that of any node in it. */
static void tally(ga_graph *graph, ga_node *root) {
    ga_node *stack = NULL;
    push_untallied(graph, root, &stack);
    while (stack != NULL) {
        ga_node *node = stack;
        stack = node->walk_next;
        graph->tally.cost += ga_node_cost(node);
        graph->tally.constants += node->kind == GA_CONSTANT;
        graph->tally.leaves += node->kind == GA_LOAD || node->kind == GA_INDEX;
        /* A part reads only one of a patch's operands. */
        graph->tally.leaves -=
            node->kind == GA_PATCH && node->operands[0].node->kind != GA_CONSTANT;
        if (node->kind == GA_PATCH && ga_add_borders(node, graph->tally.borders)) {
            graph->tally.is_ragged = true;
        }
        for (int i = 0; i < node->operand_count; i++) {
            push_untallied(graph, node->operands[i].node, &stack);
        }
    }
}

static const ga_tally *tally_alone(ga_graph *graph, ga_node *node) {
    ga_reset_tally(graph);
    tally(graph, node);
    return &graph->tally;
}

static bool is_over_budget(const ga_tally *counted) {
    return counted->cost > ga_budgets.cost || counted->leaves > ga_budgets.leaves ||
           counted->constants > ga_budgets.constants || counted->is_ragged;
}

/* The user's value beneath the casts and views that reading it has added. */
static ga_node *operand_value(const ga_node *node, int index) {
    ga_node *value = node->operands[index].node;
    while (
        value->storage == NULL && value->operand_count == 1 && value->kind != GA_REDUCE &&
        (value->kind == GA_VIEW || value->op == GA_OP_CAST || value->op == GA_OP_IMAGINARY_PART)) {
        value = value->operands[0].node;
    }
    return value;
}

static ga_node *costliest_operand(ga_graph *graph, const ga_node *node) {
    ga_node *best = NULL;
    int64_t best_rank = -1;
    for (int i = 0; i < node->operand_count; i++) {
        ga_node *value = operand_value(node, i);
        if (ga_node_is_leaf(value)) {
            continue;
        }
        /* An expanded one is stored only as a last resort. */
        int64_t rank = tally_alone(graph, value)->cost;
        rank += ga_node_is_expanded(value) ? 0 : INT32_MAX;
        if (rank > best_rank) {
            best = value;
            best_rank = rank;
        }
    }
    return best;
}

/* An expanded result would compute each of their elements many times over. */
static ga_status store_unexpanded_operands(ga_device *device, const ga_node *node) {
    for (int i = 0; i < node->operand_count; i++) {
        ga_node *value = operand_value(node, i);
        if (!ga_node_is_leaf(value) && !ga_node_is_expanded(value)) {
            GA_TRY(ga_evaluate_node(device, value, GA_FOR_BROADCAST));
        }
    }
    return GA_OK;
}

/* The held value beneath a node that leaves the least above it, if that is little: in a loop, the
 * state that this step began from. Any other cut would leave the rest to replay the steps before.
 */
static ga_node *start_of_step(ga_graph *graph, ga_node *root) {
    ga_node *held[MOST_STARTS];
    int count = 0;
    ga_walk walk = ga_walk_start(graph);
    ga_walk_add_operands(&walk, root);
    for (ga_node *node = ga_walk_next(&walk); node != NULL && count < MOST_STARTS;
         node = ga_walk_next(&walk)) {
        if (node->storage != NULL && !ga_node_is_leaf(node) && !ga_node_is_expanded(node)) {
            held[count++] = node;
        }
        ga_walk_add_operands(&walk, node);
    }
    ga_node *best = NULL;
    int least = ga_budgets.cost / 2;
    for (int i = 0; i < count; i++) {
        ga_reset_tally(graph);
        held[i]->tally_mark = graph->tally_mark;
        tally(graph, root);
        if (graph->tally.cost < least && !is_over_budget(&graph->tally)) {
            best = held[i];
            least = graph->tally.cost;
        }
    }
    return best;
}

ga_status ga_try_to_admit(ga_device *device, ga_node *node, bool *fits) {
    ga_graph *graph = device->graph;
    tally(graph, node);
    *fits = !is_over_budget(&graph->tally) || !is_over_budget(tally_alone(graph, node));
    if (*fits || !node->has_patch) {
        return GA_OK;
    }
    ga_node *start = start_of_step(graph, node);
    ga_reset_tally(graph);
    GA_TRY(start != NULL ? ga_evaluate_node(device, start, GA_FOR_BUDGET) : GA_OK);
    *fits = !is_over_budget(tally_alone(graph, node));
    return GA_OK;
}

ga_status ga_admit(ga_device *device, ga_node *node) {
    ga_graph *graph = device->graph;
    if (ga_node_is_expanded(node)) {
        GA_TRY(store_unexpanded_operands(device, node));
    }
    bool fits = false;
    GA_TRY(ga_try_to_admit(device, node, &fits));
    while (!fits && is_over_budget(tally_alone(graph, node))) {
        ga_node *costliest = costliest_operand(graph, node);
        if (costliest == NULL) {
            break;
        }
        GA_TRY(ga_evaluate_node(device, costliest, GA_FOR_BUDGET));
    }
    return GA_OK;
}

/* Two large orphans pass, so that an expression of a few fresh uploads or products still fuses.
 * So do those that stand in for values that were spared. */
static int64_t orphan_allowance(const ga_device *device) {
    if (ga_budgets.orphan_bytes == 0 || device->graph->is_starved) {
        return 0;
    }
    int64_t allowance = ga_larger(ga_budgets.orphan_bytes, 2 * device->graph->largest_orphan);
    return ga_smaller(allowance + device->graph->spared_bytes, ga_capacity(device) / 8);
}

static bool reads_orphan(ga_graph *graph, ga_node *value) {
    ga_walk walk = ga_walk_start(graph);
    ga_walk_add(&walk, value);
    for (ga_node *node = ga_walk_next(&walk); node != NULL; node = ga_walk_next(&walk)) {
        if (node->kind == GA_LOAD && ga_is_orphan(node->buffer)) {
            return true;
        }
        ga_walk_add_operands(&walk, node);
    }
    return false;
}

/* NumPy would have freed what a write has read, so it may keep only small orphans alive. */
static ga_node *write_that_keeps_orphans(ga_graph *graph) {
    if (graph->orphan_bytes <= ga_budgets.orphan_bytes / WRITES_SHARE + graph->spared_bytes) {
        return NULL;
    }
    const ga_link *link = graph->due.previous;
    for (int i = 0; i < MOST_KEEPERS && link != &graph->due; i++, link = link->previous) {
        const ga_storage *storage = GA_MEMBER(link, ga_storage, due);
        if (reads_orphan(graph, storage->node)) {
            return storage->node;
        }
    }
    return NULL;
}

ga_status ga_limit_orphans(ga_device *device) {
    ga_graph *graph = device->graph;
    /* Their readers are from before a recording, which must not take them over. */
    for (ga_node *write = write_that_keeps_orphans(graph);
         write != NULL && device->recording == NULL; write = write_that_keeps_orphans(graph)) {
        ga_status status = ga_evaluate_node(device, write, GA_FOR_MEMORY);
        if (status == GA_MEMORY_ERROR) {
            break;
        }
        GA_TRY(status);
    }
    while (graph->orphan_bytes > 0 && device->recording == NULL &&
           graph->orphan_bytes > orphan_allowance(device)) {
        ga_buffer *oldest = GA_MEMBER(graph->orphans.next, ga_buffer, orphan);
        /* One try each: it may have to stay, for an expanded value that reads all of it. */
        ga_buffer_unlist(oldest);
        ga_status status = ga_dismiss_readers(oldest);
        if (status != GA_OK && status != GA_MEMORY_ERROR) {
            return status;
        }
    }
    graph->has_launched = false;
    graph->is_starved = false;
    return GA_OK;
}
