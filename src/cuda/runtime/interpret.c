/* Long maps over small arrays, run by an interpreter kernel.
 *
 * The budgets cut a loop that branches into expressions that seldom repeat, and compiling one takes
 * as long as thousands of launches. An interpreter depends only on the set of ops, and on so small
 * an array it still finishes before the host has recorded the next expression. */
#include "cuda/runtime/run.h"

#include <string.h>

#define MAX_DIMS 2
#define MAX_OPERANDS 3
#define MIN_COST 96
#define MIN_STEPS 12
#define SIGHTINGS_TO_COMPILE 2048
#define SIGHTING_BITS 10
#define MAX_OPS 48

/* A byte each, from the lowest: an op, its result's dtype, and its operands' dtypes. */
typedef uint64_t typed_op;

typedef struct {
    int64_t op_count;
    typed_op ops[MAX_OPS]; /* sorted */
} interpreter;

/* Guarded by the host's lock. A structure that loses its place starts counting again. */
static struct {
    uint64_t hash;
    int count;
} sightings[1 << SIGHTING_BITS];

static bool suits(const ga_plan *plan) {
    if (plan->cost < MIN_COST || plan->step_count < MIN_STEPS || plan->inner_dims > 0 ||
        plan->outer_dims > MAX_DIMS || ga_plan_outer_size(plan) >= GA_SMALL_LAUNCH_SIZE) {
        return false;
    }
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (step->dtype == GA_COMPLEX128 || step->operand_count > MAX_OPERANDS ||
            ga_op_uses_table(step->op)) {
            return false;
        }
    }
    return true;
}

static bool has_recurred_often(ga_kernel_key key) {
    uint64_t hash = ga_hash_key(&key);
    int place = (int)(hash >> (64 - SIGHTING_BITS));
    if (sightings[place].hash != hash) {
        /* One that has earned its kernel keeps the place. */
        if (sightings[place].count >= SIGHTINGS_TO_COMPILE) {
            return false;
        }
        sightings[place].hash = hash;
        sightings[place].count = 0;
    }
    sightings[place].count += sightings[place].count < SIGHTINGS_TO_COMPILE;
    return sightings[place].count >= SIGHTINGS_TO_COMPILE;
}

/* ---- Finding an interpreter ---- */

static typed_op typed_op_of(const ga_plan *plan, const ga_step *step) {
    typed_op typed = (typed_op)step->op | (typed_op)step->dtype << 8;
    for (int i = 0; i < step->operand_count; i++) {
        typed |= (typed_op)plan->steps[step->operands[i]].dtype << (16 + 8 * i);
    }
    return typed;
}

/* -1 if it lacks the op. */
static int place_of(const interpreter *machine, typed_op op) {
    int place = (int)machine->op_count - 1;
    while (place >= 0 && machine->ops[place] != op) {
        place--;
    }
    return place;
}

static bool add_op(interpreter *machine, typed_op op) {
    if (machine->op_count == MAX_OPS) {
        return false;
    }
    int64_t place = machine->op_count++;
    for (; place > 0 && machine->ops[place - 1] > op; place--) {
        machine->ops[place] = machine->ops[place - 1];
    }
    machine->ops[place] = op;
    return true;
}

static bool collect_ops(const ga_plan *plan, interpreter *wanted) {
    bool fits = true;
    for (int index = 0; fits && index < plan->step_count; index++) {
        if (plan->steps[index].kind == GA_APPLY) {
            typed_op op = typed_op_of(plan, &plan->steps[index]);
            fits = place_of(wanted, op) >= 0 || add_op(wanted, op);
        }
    }
    return fits;
}

/* Replaces the wanted interpreter with one that has its ops, and maybe more. */
static bool adopt_if_it_covers(const void *other, void *context) {
    interpreter *wanted = context;
    for (int i = 0; i < wanted->op_count; i++) {
        if (place_of(other, wanted->ops[i]) < 0) {
            return false;
        }
    }
    *wanted = *(const interpreter *)other;
    return true;
}

static void write_case(typed_op typed, int code, ga_text *text) {
    ga_op op = (uint8_t)typed;
    ga_dtype result = (uint8_t)(typed >> 8);
    ga_append(text, "        case %d:\n            return to_slot<%s>(", code,
              ga_dtypes[result].name);
    ga_write_function(op, result, text);
    for (int i = 0; i < ga_ops[op].operands; i++) {
        ga_append(text, "%sfrom_slot<%s>(v%d)", i > 0 ? ", " : "(",
                  ga_dtypes[(uint8_t)(typed >> (16 + 8 * i))].name, i);
    }
    ga_append(text, "));\n");
}

typedef struct {
    const ga_plan *plan;
    const interpreter *machine;
} request;

static void write_source(const void *context, ga_text *text) {
    const request *wanted = context;
    ga_write_includes(wanted->plan, "interpret", text);
    ga_append(text,
              "namespace ga {\nstruct Ops {\n    static GA_INLINE uint64 apply(int code, "
              "const uint64 &v0, const uint64 &v1, const uint64 &v2) {\n        switch (code) {\n");
    for (int i = 0; i < wanted->machine->op_count; i++) {
        write_case(wanted->machine->ops[i], GA_FIRST_OP_CODE + i, text);
    }
    ga_append(text, "        }\n        return 0;\n    }\n};\n}\n\nextern \"C\" __global__ void "
                    "gpuarr_interpret(const ga_program program) {\n"
                    "    ga::interpret<ga::Ops>(program);\n}\n");
}

static ga_status find_interpreter(ga_device *device, const ga_plan *plan, interpreter *machine,
                                  ga_cuda_kernel **kernel) {
    ga_kernel_key key = {device, GA_INTERPRETERS, {machine}, {sizeof *machine}};
    *kernel = ga_search_kernels(&key, adopt_if_it_covers, machine);
    return *kernel != NULL ? GA_OK
                           : ga_find_kernel(&key, "gpuarr_interpret", write_source,
                                            &(request){plan, machine}, kernel);
}

/* ---- Writing a program ---- */

/* Gives each step a slot that is free until its last use. False if there are too few. */
static bool assign_slots(const ga_plan *plan, uint8_t *slots) {
    int last_uses[GA_PLAN_MAX_STEPS];
    for (int index = 0; index < plan->step_count; index++) {
        last_uses[index] = index;
        for (int i = 0; i < plan->steps[index].operand_count; i++) {
            last_uses[plan->steps[index].operands[i]] = index;
        }
    }
    for (int store = 0; store < plan->store_count; store++) {
        last_uses[plan->stores[store].step] = plan->step_count;
    }
    uint64_t vacant = UINT64_MAX;
    for (int index = 0; index < plan->step_count && vacant != 0; index++) {
        const ga_step *step = &plan->steps[index];
        slots[index] = (uint8_t)__builtin_ctzll(vacant);
        vacant &= vacant - 1;
        for (int i = 0; i < step->operand_count; i++) {
            int operand = step->operands[i];
            vacant |= last_uses[operand] == index ? UINT64_C(1) << slots[operand] : 0;
        }
    }
    return vacant != 0;
}

static void emit(ga_program *program, ga_instruction instruction) {
    memcpy(&program->words[program->end++], &instruction, sizeof instruction);
}

static void emit_at_word(ga_program *program, int code, int slot, int word, int itemsize) {
    emit(program, (ga_instruction){(uint8_t)code,
                                   (uint8_t)slot,
                                   {(uint8_t)word, (uint8_t)(word >> 8), (uint8_t)itemsize},
                                   {0}});
}

/* The stores come last, since one may overwrite what a load reads. */
static void write_program(const ga_plan *plan, const interpreter *machine, const uint8_t *slots,
                          ga_program *program) {
    int access_words = 1 + plan->outer_dims;
    int loads =
        (int)((sizeof(ga_geometry) + plan->outer_dims * sizeof(ga_extent)) / sizeof(int64_t));
    int stores = loads + plan->load_count * access_words;
    int constant = stores + plan->store_count * access_words;
    for (int index = 0; index < plan->step_count; index++) {
        const ga_step *step = &plan->steps[index];
        if (step->kind == GA_CONSTANT) {
            emit_at_word(program, GA_CONSTANT_CODE, slots[index], constant++, 0);
        } else if (step->kind == GA_APPLY) {
            typed_op op = typed_op_of(plan, step);
            const uint16_t *operands = step->operands;
            emit(program,
                 (ga_instruction){(uint8_t)(GA_FIRST_OP_CODE + place_of(machine, op)),
                                  slots[index],
                                  {slots[operands[0]], slots[operands[1]], slots[operands[2]]},
                                  {0}});
        } else {
            emit_at_word(program, step->kind == GA_LOAD ? GA_LOAD_CODE : GA_INDEX_CODE,
                         slots[index], loads + step->item * access_words,
                         plan->loads[step->item].itemsize);
        }
    }
    for (int store = 0; store < plan->store_count; store++) {
        const ga_access *access = &plan->stores[store];
        emit_at_word(program, GA_STORE_CODE, slots[access->step], stores + store * access_words,
                     access->itemsize);
    }
}

ga_status ga_try_to_interpret(ga_device *device, const ga_ready_launch *launch, bool *has_run) {
    const ga_plan *plan = launch->plan;
    if (!suits(plan) || has_recurred_often(ga_launch_key(device, launch))) {
        return GA_OK;
    }
    ga_program program;
    uint8_t slots[GA_PLAN_MAX_STEPS] = {0};
    interpreter machine = {0};
    int64_t *words = (int64_t *)program.words;
    program.dims = plan->outer_dims;
    program.first =
        (int)(ga_pack_parameter(plan, &launch->variant, &launch->grid.geometry, words) - words);
    program.end = program.first;
    if (program.first + plan->step_count + plan->store_count > GA_PROGRAM_WORDS ||
        !collect_ops(plan, &machine) || !assign_slots(plan, slots)) {
        return GA_OK;
    }
    ga_cuda_kernel *kernel = NULL;
    GA_TRY(find_interpreter(device, plan, &machine, &kernel));
    write_program(plan, &machine, slots, &program);
    *has_run = true;
    return ga_cuda_launch(device, kernel, (unsigned)launch->grid.blocks_x, 1, GA_BLOCK_THREADS,
                          &program);
}
