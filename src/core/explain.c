/* Showing the launches that would compute an array, without running them. */
#include "core/planner.h"
#include "core/small.h"

static ga_status rehearse(const ga_array *array, ga_plan_visitor visit, void *context) {
    ga_planner *planner = array->device->graph->planner;
    GA_TRY(ga_finish_launches(array->device));
    ga_node *node = array->storage->node;
    while (node != NULL && node->kind != GA_SELECTION && !ga_is_rehearsed(planner, node)) {
        ga_plan_toward(planner, (ga_request){.root = node});
        for (int i = planner->draft_count - 1; i >= 0; i--) {
            visit(array->device, &planner->drafts[i].plan, context);
        }
        for (int i = 0; i < planner->result_count; i++) {
            planner->results[i].node->rehearsal_mark = planner->rehearsal_mark;
        }
    }
    planner->rehearsal_mark = ga_new_mark(planner->graph);
    return GA_OK;
}

ga_status ga_rehearse(const ga_array *array, ga_plan_visitor visit, void *context) {
    GA_RETURN_ENTERED(array->device, rehearse(array, visit, context));
}

typedef struct {
    ga_text *text;
    int launches;
} explanation;

static void explain_plan(ga_device *device, const ga_plan *plan, void *context) {
    explanation *state = context;
    ga_append(state->text, "%slaunch %d on %s: ", state->launches > 0 ? "\n" : "",
              state->launches + 1, device->label);
    state->launches++;
    ga_plan_print(plan, state->text);
    if (device->backend->describe != NULL) {
        ga_append(state->text, "\n");
        device->backend->describe(device, plan, state->text);
    }
}

ga_status ga_explain(const ga_array *array, ga_text *text) {
    if (ga_is_on_host(array)) {
        ga_append(text,
                  "nothing to launch: the array of %s is on the host, where small work runs\n",
                  array->device->label);
        return ga_text_status(text);
    }
    if (ga_is_pending(array) && array->storage->node->kind == GA_SELECTION) {
        ga_append(text, "a selection by a mask: a scan and a scatter would compact it, which "
                        "elementwise work, reductions and a write by the same mask do not need\n");
        return ga_text_status(text);
    }
    explanation state = {.text = text};
    GA_TRY(ga_rehearse(array, explain_plan, &state));
    if (state.launches == 0) {
        ga_append(text, "nothing to launch: the array is stored on %s\n", array->device->label);
    }
    return ga_text_status(text);
}
