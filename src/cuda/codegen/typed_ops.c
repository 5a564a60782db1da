/* Numbering the typed ops, and writing a general kernel's source.
 *
 * Compiling takes time for each, so few dtypes stand for many. Bools and narrow integers are
 * computed as int64 and then cut; what only moves bits goes by their size. */
#include "cuda/codegen/typed_ops.h"

#include "core/device.h"
#include "cuda/codegen/generate.h"
#include "cuda/kernels/program.h"

#define MAX_CODES 1024
#define NO_DTYPE GA_DTYPE_COUNT

typedef struct {
    int op;
    ga_dtype first;
    ga_dtype last;
    ga_dtype result;
} typed_op;

/* Filled once, under the host's lock, in the order of the sets. */
static typed_op typed_ops[MAX_CODES];
static uint8_t sets[MAX_CODES];
static int code_count;
static int16_t codes[GA_GENERAL_OP_COUNT][GA_DTYPE_COUNT][GA_DTYPE_COUNT];

static bool has(int op, int traits) {
    return op < GA_OP_COUNT && ga_op_has((ga_op)op, traits);
}

static ga_dtype widened(ga_dtype dtype) {
    return dtype < GA_UINT64 ? GA_INT64 : dtype;
}

static ga_dtype of_same_size(ga_dtype dtype) {
    static const ga_dtype by_size[] = {
        [1] = GA_UINT8, [2] = GA_UINT16, [4] = GA_UINT32, [8] = GA_INT64, [16] = GA_COMPLEX128};
    return by_size[ga_itemsize(dtype)];
}

/* The typed op that does the work of one. */
static typed_op stand_in(typed_op given) {
    int op = given.op;
    if (has(op, GA_DRAWS)) {
        return (typed_op){op, GA_UINT64, GA_UINT64, GA_UINT64};
    }
    if (op == GA_OP_WHERE) {
        ga_dtype moved = given.last == GA_COMPLEX128 ? GA_COMPLEX128 : GA_INT64;
        return (typed_op){op, GA_INT64, moved, moved};
    }
    if (op == GA_OP_GATHER) {
        return (typed_op){op, GA_INT64, GA_INT64, of_same_size(given.result)};
    }
    if (has(op, GA_READS_TABLE | GA_WRITES_TABLE)) {
        ga_dtype value = op == GA_OP_STORE_AT ? of_same_size(given.last) : given.last;
        return (typed_op){op, GA_INT64, value, GA_INT64};
    }
    if (op == GA_OP_CAST) {
        return (typed_op){op, widened(given.first), widened(given.first), given.result};
    }
    if (op == GA_OP_RECIPROCAL) { /* that of zero depends on an integer's width */
        return given;
    }
    op = op == GA_OP_INVERT && given.first == GA_BOOL ? GA_OP_LOGICAL_NOT : op;
    return (typed_op){op, widened(given.first), widened(given.last), widened(given.result)};
}

static int16_t *place_of(typed_op typed) {
    return &codes[typed.op][typed.first]
                 [has(typed.op, GA_NAMES_RESULT) ? typed.result : typed.last];
}

static bool is_real(ga_dtype dtype) {
    return dtype == GA_FLOAT32 || dtype == GA_FLOAT64;
}

/* NO_DTYPE if no general kernel has the op with these operands. Some ops have no ufunc to ask. */
static ga_dtype result_of(int op, ga_dtype first, ga_dtype last) {
    bool is_uniform = first == last;
    if (op == GA_OP_CAST) {
        return !is_uniform && (ga_is_inexact(first) || ga_is_inexact(last)) ? last : NO_DTYPE;
    }
    if (op == GA_OP_ADD_AT || op == GA_OP_MAXIMUM_AT) {
        return !ga_is_inexact(last) && ga_itemsize(last) >= 4 ? last : NO_DTYPE;
    }
    if (op == GA_OP_WHERE || has(op, GA_DRAWS | GA_READS_TABLE | GA_WRITES_TABLE | GA_LOCATES)) {
        return is_uniform ? last : NO_DTYPE;
    }
    if (op == GA_OP_IMAGINARY_PART) {
        return is_uniform && ga_is_complex(last) ? ga_part_dtype(last) : NO_DTYPE;
    }
    if (has(op, GA_RARE_SPECIAL)) {
        return NO_DTYPE;
    }
    if (op >= GA_OP_COUNT || has(op, GA_SPECIAL)) {
        ga_dtype part = op == GA_OP_ADD_COMPENSATED ? ga_part_dtype(last) : last;
        return is_uniform && is_real(part) ? last : NO_DTYPE;
    }
    return ga_host.result_of_loop((ga_op)op, first, last);
}

static bool is_common_for_reals(int op) {
    switch (op) {
    case GA_OP_COS:
    case GA_OP_EXP:
    case GA_OP_LOG:
    case GA_OP_POWER:
    case GA_OP_REMAINDER:
    case GA_OP_SIN:
    case GA_OP_TANH:
        return true;
    default:
        return false;
    }
}

static bool is_lean(typed_op typed) {
    bool is_plain = is_real(typed.last) || typed.last == GA_INT64;
    switch (typed.op) {
    case GA_OP_CAST:
        return is_plain &&
               (is_real(typed.result) || typed.result == GA_INT64 || typed.result == GA_INT32);
    case GA_OP_GATHER:
    case GA_OP_STORE_AT:
        return !ga_is_complex(typed.last) && !ga_is_complex(typed.result);
    case GA_OP_BITWISE_AND:
    case GA_OP_BITWISE_OR:
    case GA_OP_LOGICAL_AND:
    case GA_OP_LOGICAL_NOT:
    case GA_OP_LOGICAL_OR:
        return typed.last == GA_INT64;
    case GA_OP_ABSOLUTE:
    case GA_OP_ADD_COMPENSATED:
    case GA_OP_EXP:
    case GA_OP_MAXIMUM:
    case GA_OP_MINIMUM:
    case GA_OP_NEGATIVE:
    case GA_OP_SQRT:
    case GA_OP_SQUARE:
    case GA_OP_WHERE:
        return is_plain;
    default:
        return is_plain && typed.first == typed.last && has(typed.op, GA_BASIC | GA_COMPARES);
    }
}

static ga_op_set set_of(typed_op typed) {
    if (is_lean(typed)) {
        return GA_LEAN_OPS;
    }
    int op = typed.op;
    int cost = op < GA_OP_COUNT ? ga_ops[op].cost : 1;
    bool searches = op == GA_OP_SEARCH_LEFT || op == GA_OP_SEARCH_RIGHT;
    if (has(op, GA_DRAWS)) {
        return cost <= ga_ops[GA_OP_RANDOM_NORMAL64].cost ? GA_DRAWING_OPS : GA_ALL_OPS;
    }
    if (typed.first == GA_FLOAT16 || typed.last == GA_FLOAT16 || typed.result == GA_FLOAT16 ||
        (op == GA_OP_RECIPROCAL && !ga_is_inexact(typed.first))) {
        return GA_ALL_OPS;
    }
    bool is_plain = cost <= ga_ops[GA_OP_DIVIDE].cost;
    if (ga_is_complex(typed.last) || ga_is_complex(typed.result)) {
        return (is_plain && op != GA_OP_SQRT) || op == GA_OP_EXP ? GA_COMPLEX_OPS : GA_ALL_OPS;
    }
    if (is_real(typed.last)) {
        return is_plain || searches || is_common_for_reals(op) ? GA_BASIC_OPS : GA_ALL_OPS;
    }
    bool divides = op == GA_OP_FLOOR_DIVIDE || op == GA_OP_REMAINDER;
    return is_plain || (typed.last == GA_INT64 && (divides || searches)) ? GA_BASIC_OPS
                                                                         : GA_ALL_OPS;
}

static void add_code(typed_op typed, ga_op_set set) {
    sets[code_count] = (uint8_t)set;
    typed_ops[code_count] = typed;
    *place_of(typed) = (int16_t)code_count++;
}

static void number_set(ga_op_set set) {
    for (int op = 0; op < GA_GENERAL_OP_COUNT; op++) {
        for (int pair = 0; pair < GA_DTYPE_COUNT * GA_DTYPE_COUNT; pair++) {
            typed_op typed = {op, pair / GA_DTYPE_COUNT, pair % GA_DTYPE_COUNT, NO_DTYPE};
            typed.result = result_of(op, typed.first, typed.last);
            if (typed.result == NO_DTYPE) {
                continue;
            }
            typed = stand_in(typed);
            if (*place_of(typed) == 0 && set_of(typed) == set && code_count < MAX_CODES) {
                add_code(typed, set);
            }
        }
    }
}

/* The machine has these itself, in this order. */
static void number_arithmetic(void) {
    static const ga_op ops[] = {GA_OP_ADD, GA_OP_SUBTRACT, GA_OP_MULTIPLY};
    for (int i = 0; i < 6; i++) {
        ga_dtype dtype = i < 3 ? GA_FLOAT64 : GA_FLOAT32;
        add_code((typed_op){ops[i % 3], dtype, dtype, dtype}, GA_LEAN_OPS);
    }
}

static void number_ops(void) {
    if (code_count == 0) {
        code_count = GA_FIRST_OP_CODE;
        number_arithmetic();
        for (int set = 0; set < GA_OP_SETS; set++) {
            number_set((ga_op_set)set);
        }
    }
}

int ga_find_op_code(int op, ga_dtype first, ga_dtype last, ga_dtype result, ga_op_set *set) {
    number_ops();
    typed_op typed = stand_in((typed_op){op, first, last, result});
    int code = *place_of(typed);
    if (code == 0 || typed_ops[code].result != typed.result) {
        return -1;
    }
    *set = ga_join_op_sets(*set, (ga_op_set)sets[code]);
    return code;
}

/* ---- The source ---- */

static void write_call(typed_op typed, ga_text *text) {
    int count = ga_ops[typed.op].operands;
    ga_append(text, "step.give<%s>(", ga_dtypes[typed.result].name);
    ga_write_function((ga_op)typed.op, typed.result, text);
    for (int i = 0; i < count; i++) {
        bool is_last = i == count - 1 || (typed.op == GA_OP_WHERE && i == 1);
        ga_append(text, "%sstep.get<%s>(%d)", i > 0 ? ", " : "(",
                  ga_dtypes[is_last ? typed.last : typed.first].name, i);
    }
    ga_append(text, "))");
}

static void write_case(int code, ga_text *text) {
    typed_op typed = typed_ops[code];
    const char *type = ga_dtypes[typed.last].name;
    ga_append(text, "    case %d: return ", code);
    if (typed.op >= GA_OP_COUNT) {
        ga_append(text, "step.%s<%s>()",
                  typed.op == GA_OP_ADD_PRODUCT ? "add_product" : "compensate", type);
    } else if (has(typed.op, GA_DRAWS)) {
        ga_append(text, "step.draw(draws::ga_%s)", ga_ops[typed.op].name);
    } else if (has(typed.op, GA_LOCATES)) {
        ga_append(text, "step.give_located(op::%s(step.located<%s>(0), step.located<%s>(1)))",
                  ga_ops[typed.op].name, type, type);
    } else {
        write_call(typed, text);
    }
    ga_append(text, ";\n");
}

static bool belongs(int code, ga_op_set set) {
    return ga_join_op_sets((ga_op_set)sets[code], set) == set;
}

void ga_write_general_source(ga_op_set set, ga_text *text) {
    number_ops();
    int traits = 0;
    for (int code = GA_FIRST_OP_CODE; code < code_count; code++) {
        int op = typed_ops[code].op;
        traits |= belongs(code, set) && op < GA_OP_COUNT ? ga_ops[op].traits : 0;
    }
    ga_write_includes(traits, set == GA_COMPLEX_OPS || set == GA_ALL_OPS, "general", text);
    ga_append(text, "namespace ga {\nstatic __device__ __noinline__ uint64 apply(uint64 *slots, "
                    "uint32 instruction, uint32 more, uint64 first, uint64 second) {\n"
                    "    const Step step = {slots, {instruction}, {more}, first, second};\n"
                    "    switch (step.instruction.code) {\n");
    for (int code = GA_FIRST_OP_CODE; code < code_count; code++) {
        if (belongs(code, set)) {
            write_case(code, text);
        }
    }
    ga_append(
        text,
        "    }\n    return 0;\n}\n}\n\nextern \"C\" __global__ void __launch_bounds__(%d, %d)\n"
        "%s(const ga_program program) {\n    ga::general(program);\n}\n",
        GA_BLOCK_THREADS, set == GA_ALL_OPS ? 2 : 4, GA_GENERAL_NAME);
}
