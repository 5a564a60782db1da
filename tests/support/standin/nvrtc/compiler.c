/* Preprocesses a source, appends an entry for each kernel in it, and compiles that. Objects are
 * kept under the hash of the preprocessed text, for all processes. */
#include "compiler.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "image.h"

#define COMMON_ARGUMENTS STANDIN_COMPILER, "-std=c++17", "-nostdinc", "-w", "-pipe", "-x", "c++"

/* The files that we make, named so as not to clash with the caller's. */
#define EXPANDED "standin.ii"
#define OBJECT "standin.so"
#define LOG "standin.log"

typedef struct {
    char text[PATH_MAX];
} path;

static path join(const char *folder, const char *name) {
    path result;
    snprintf(result.text, sizeof result.text, "%s/%s", folder, name);
    return result;
}

static blob read_file(const char *name) {
    blob content = {0};
    struct stat status;
    FILE *file = fopen(name, "rbe");
    if (file == NULL) {
        return content;
    }
    if (fstat(fileno(file), &status) == 0) {
        content.data = standin_allocate((size_t)status.st_size + 1);
        content.bytes = fread(content.data, 1, (size_t)status.st_size, file);
    }
    fclose(file);
    return content;
}

static bool write_source(const char *folder, const source_file *source) {
    path name = join(folder, source->name);
    for (char *slash = name.text + strlen(folder); (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        mkdir(name.text, 0700);
        *slash = '/';
    }
    FILE *file = fopen(name.text, "we");
    if (file == NULL) {
        return false;
    }
    bool is_written = fputs(source->text, file) >= 0;
    return fclose(file) == 0 && is_written;
}

/* The environment is bare, so that a sanitizer preloaded for the tests stays out of it. */
static bool run(const char *folder, const char *const *arguments) {
    char search_path[8192];
    snprintf(search_path, sizeof search_path, "PATH=%s", getenv("PATH") ?: "/usr/bin:/bin");
    char *environment[] = {search_path, "TMPDIR=.", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, LOG, O_WRONLY | O_CREAT | O_APPEND,
                                     0600);
    pid_t child;
    int error = posix_spawn(&child, arguments[0], &actions, NULL, (char **)arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    int status = -1;
    while (error == 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0;
}

static bool preprocess(const char *folder, const char *main_name, const requests *wanted) {
    static const char prelude[] = STANDIN_FOLDER "/prelude.cuh";
    const char *arguments[16 + MAX_DEFINITIONS] = {COMMON_ARGUMENTS, "-E",      "-I.", "-include",
                                                   prelude,          main_name, "-o",  EXPANDED};
    int count = 0;
    while (arguments[count] != NULL) {
        count++;
    }
    for (int i = 0; i < wanted->definition_count; i++) {
        arguments[count++] = wanted->definitions[i];
    }
    return run(folder, arguments);
}

/* Each expression's entry is exported under the symbol that the compiler gives its kernel. */
static bool append_expressions(const char *folder, const char *main_name, const requests *wanted) {
    FILE *file = fopen(join(folder, main_name).text, "ae");
    if (file == NULL) {
        return false;
    }
    for (int i = 0; i < wanted->expression_count; i++) {
        fprintf(file, "\nSTANDIN_EXPORT(%d, \"" SYMBOL_MARKER "\", %s)\n", i,
                wanted->expressions[i]);
    }
    return fclose(file) == 0;
}

/* The sanitizers only insert calls, which driver/accesses.c answers. Moving loads out of loops is
 * off because it may make accesses that the source does not, and these would look like races. */
static bool compile(const char *folder) {
    static const char driver[] = STANDIN_FOLDER "/libcuda.so.1";
    /* clang-format off */
    return run(folder, (const char *[]){
        COMMON_ARGUMENTS, EXPANDED, "-x", "none", "-o", OBJECT,
        "-D__global__=__attribute__((noinline))", "-D__launch_bounds__(...)=",
        "-D__shared__=static __attribute__((used))",
        "-Og", "-fno-tree-loop-im", "-fno-math-errno", "-fno-exceptions", "-fno-rtti",
        "-fno-asynchronous-unwind-tables", "-fno-stack-protector", "-fvisibility=hidden", "-fPIC",
        "-fsanitize=thread,alignment,bounds,integer-divide-by-zero",
        "-fno-sanitize-recover=alignment,bounds,integer-divide-by-zero",
        "--param=tsan-instrument-func-entry-exit=0",
        "-shared", "-nostdlib", driver, "-lm", "-lc", "-lgcc",
        "-Wl,-s,--no-undefined,-z,noseparate-code,-z,norelro,--wrap=memcpy,--wrap=memset",
        "-Wl,--wrap=__ubsan_handle_type_mismatch_v1_abort",
        "-Wl,--wrap=__ubsan_handle_out_of_bounds_abort",
        "-Wl,--wrap=__ubsan_handle_divrem_overflow_abort",
        "-ffp-contract=off", NULL});
    /* clang-format on */
}

static const char *after_parentheses(const char *text) {
    int depth = 0;
    do {
        depth += (*text == '(') - (*text == ')');
    } while (*++text != '\0' && depth > 0);
    return text;
}

static bool is_word(const char *start, int length, const char *word) {
    return (size_t)length == strlen(word) && strncmp(start, word, (size_t)length) == 0;
}

static const char *word_before(const char *text) {
    while (isspace((unsigned char)text[-1])) {
        text--;
    }
    while (isalnum((unsigned char)text[-1]) || text[-1] == '_') {
        text--;
    }
    return text;
}

/* `text` follows a __global__. The kernel's name is the word before its parameter list. */
static void append_entry(FILE *file, const char *text) {
    const char *bounds = "()";
    int bounds_length = 2;
    for (const char *open; (open = strchr(text, '(')) != NULL; text = after_parentheses(open)) {
        const char *name = word_before(open);
        int length = (int)strcspn(name, "( \t\n");
        if (is_word(name, length, "__launch_bounds__")) {
            bounds = open;
            bounds_length = (int)(after_parentheses(open) - open);
        } else if (!is_word(name, length, "__attribute__")) {
            fprintf(file,
                    "extern \"C\" __attribute__((visibility(\"default\"))) constexpr "
                    "standin_kernel standin_kernel_%.*s = standin::entry<%.*s>::describe%.*s;\n",
                    length, name, length, name, bounds_length, bounds);
            return;
        }
    }
}

static void append_entries(FILE *file, const char *expanded) {
    static const char marker[] = "__global__";
    for (const char *text = expanded; (text = strstr(text, marker)) != NULL;) {
        text += strlen(marker);
        append_entry(file, text);
    }
}

/* What follows `word` at the start of the text, or NULL. The preprocessor may mark lines between.
 */
static const char *after_word(const char *text, const char *word) {
    while (isspace((unsigned char)*text) || *text == '#') {
        text += *text == '#' ? strcspn(text, "\n") : 1;
    }
    return strncmp(text, word, strlen(word)) == 0 ? text + strlen(word) : NULL;
}

/* Copies the text, with each `extern __shared__ T name[]` as a reference to the driver's buffer. */
static void bind_dynamic_shared(FILE *file, const char *text) {
    static const char marker[] = "extern";
    for (const char *found = text; (found = strstr(found, marker)) != NULL; found++) {
        const char *type = after_word(found + strlen(marker), "__shared__");
        const char *open = type == NULL ? "" : type + strcspn(type, "[;");
        if (*open != '[') {
            continue;
        }
        const char *name = word_before(open);
        int length = (int)(open - name);
        int extents = (int)strcspn(open, ";");
        fprintf(file, "%.*sstatic%.*s(&%.*s)%.*s = (decltype(%.*s))standin_dynamic_shared",
                (int)(found - text), text, (int)(name - type), type, length, name, extents, open,
                length, name);
        text = open + extents;
    }
    fputs(text, file);
}

static bool rewrite(const char *folder, const char *expanded, bool needs_entries) {
    FILE *file = fopen(join(folder, EXPANDED).text, "we");
    if (file == NULL) {
        return false;
    }
    bind_dynamic_shared(file, expanded);
    if (needs_entries) {
        append_entries(file, expanded);
    }
    return fclose(file) == 0;
}

static blob find_or_compile(const char *folder, bool needs_entries) {
    blob expanded = read_file(join(folder, EXPANDED).text);
    char name[64];
    snprintf(name, sizeof name, "%016lx-%zu.so",
             standin_hash(STANDIN_HASH_SEED, expanded.data, expanded.bytes), expanded.bytes);
    path kept = join(STANDIN_FOLDER "/objects", name);
    blob object = read_file(kept.text);
    if (object.data == NULL && expanded.data != NULL &&
        rewrite(folder, expanded.data, needs_entries) && compile(folder) &&
        rename(join(folder, OBJECT).text, kept.text) == 0) {
        object = read_file(kept.text);
    }
    free(expanded.data);
    return object;
}

static int remove_entry(const char *name, const struct stat *status, int type, struct FTW *walk) {
    (void)status;
    (void)type;
    (void)walk;
    return remove(name);
}

void standin_compile(const source_file *files, int file_count, const requests *wanted, blob *object,
                     blob *log) {
    char folder[] = STANDIN_FOLDER "/compile-XXXXXX";
    if (mkdtemp(folder) == NULL) {
        return;
    }
    bool is_written = true;
    for (int i = 0; i < file_count; i++) {
        is_written &= write_source(folder, &files[i]);
    }
    if (is_written && append_expressions(folder, files[0].name, wanted) &&
        preprocess(folder, files[0].name, wanted)) {
        *object = find_or_compile(folder, wanted->expression_count == 0);
    }
    *log = read_file(join(folder, LOG).text);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
