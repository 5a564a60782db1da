/* NVRTC's functions. Its version is one that NVIDIA's will never have, so that no cache mixes the
 * two. Only the compile itself runs outside the driver's lock. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "image.h"

enum {
    INVALID_INPUT = 3,
    INVALID_PROGRAM = 4,
    INVALID_OPTION = 5,
    COMPILATION_FAILED = 6,
    NAME_EXPRESSION_NOT_VALID = 10,
};

typedef struct {
    source_file *files;
    int file_count;
    requests asked;
    bool contracts;
    standin_image header;
    blob object;
    blob log;
} program;

static const int architectures[] = {50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 120};

/* CUDA 13 has dropped those before 7.5. */
static size_t first_architecture(void) {
    return standin_settings.toolkit >= 13 ? 5 : 0;
}

int nvrtcVersion(int *major, int *minor) {
    ENTER(NEEDS_NOTHING);
    *major = (int)standin_settings.toolkit;
    *minor = 999;
    return 0;
}

const char *nvrtcGetErrorString(int error) {
    static const char *const names[] = {
        "NVRTC_SUCCESS",
        "NVRTC_ERROR_OUT_OF_MEMORY",
        "NVRTC_ERROR_PROGRAM_CREATION_FAILURE",
        "NVRTC_ERROR_INVALID_INPUT",
        "NVRTC_ERROR_INVALID_PROGRAM",
        "NVRTC_ERROR_INVALID_OPTION",
        "NVRTC_ERROR_COMPILATION",
    };
    return (size_t)error < COUNT_OF(names) ? names[error] : "NVRTC_ERROR unknown";
}

int nvrtcGetNumSupportedArchs(int *count) {
    ENTER(NEEDS_NOTHING);
    *count = (int)(COUNT_OF(architectures) - first_architecture());
    return 0;
}

int nvrtcGetSupportedArchs(int *result) {
    ENTER(NEEDS_NOTHING);
    size_t first = first_architecture();
    memcpy(result, architectures + first, sizeof architectures - first * sizeof *architectures);
    return 0;
}

static char *copy_text(const char *text) {
    return memcpy(standin_allocate(strlen(text) + 1), text, strlen(text));
}

int nvrtcCreateProgram(ga_nvrtc_program *handle, const char *source, const char *name,
                       int header_count, const char *const *headers,
                       const char *const *header_names) {
    ENTER(NEEDS_NOTHING);
    if (source == NULL || header_count < 0 ||
        (header_count > 0 && (headers == NULL || header_names == NULL))) {
        return standin_reject(INVALID_INPUT, "the source or the headers are missing");
    }
    program *created = standin_create(KIND_PROGRAM, NO_DEVICE, sizeof *created, handle);
    created->file_count = header_count + 1;
    created->files = standin_allocate((size_t)created->file_count * sizeof *created->files);
    bool is_named = name != NULL && name[0] != '\0';
    created->files[0] = (source_file){copy_text(is_named ? name : "program"), copy_text(source)};
    for (int i = 0; i < header_count; i++) {
        created->files[i + 1] = (source_file){copy_text(header_names[i]), copy_text(headers[i])};
    }
    return 0;
}

static program *find_program(ga_nvrtc_program handle) {
    return standin_resolve(KIND_PROGRAM, NO_DEVICE, handle);
}

static void forget_results(program *compiled) {
    free(compiled->object.data);
    free(compiled->log.data);
    compiled->object = (blob){0};
    compiled->log = (blob){0};
}

int nvrtcDestroyProgram(ga_nvrtc_program *handle) {
    ENTER(NEEDS_NOTHING);
    program *found = find_program(*handle);
    if (found == NULL) {
        return INVALID_PROGRAM;
    }
    for (int i = 0; i < found->file_count; i++) {
        free(found->files[i].name);
        free(found->files[i].text);
    }
    for (int i = 0; i < found->asked.expression_count; i++) {
        free(found->asked.expressions[i]);
    }
    free(found->files);
    forget_results(found);
    standin_destroy(*handle);
    *handle = NULL;
    return 0;
}

static bool apply_architecture(standin_image *header, const char *option) {
    for (size_t i = 2 * first_architecture(); i < 2 * COUNT_OF(architectures); i++) {
        bool is_portable = i % 2 != 0;
        char known[64];
        snprintf(known, sizeof known, "--gpu-architecture=%s_%d", is_portable ? "compute" : "sm",
                 architectures[i / 2]);
        const char *rest =
            strncmp(option, known, strlen(known)) == 0 ? option + strlen(known) : "?";
        if (*rest == 0 || (architectures[i / 2] == 90 && strcmp(rest, "a") == 0)) {
            header->architecture = architectures[i / 2];
            header->is_portable = is_portable;
            return true;
        }
    }
    return false;
}

static bool apply_option(program *wanted, const char *option) {
    if (strcmp(option, "--fmad=false") == 0) {
        wanted->contracts = false;
        return true;
    }
    if (strncmp(option, "-D", 2) == 0 && wanted->asked.definition_count < MAX_DEFINITIONS) {
        wanted->asked.definitions[wanted->asked.definition_count++] = option;
        return true;
    }
    /* The toolkit's headers are no use to the host's compiler. */
    if (strncmp(option, "--include-path=", strlen("--include-path=")) == 0) {
        return true;
    }
    return strcmp(option, "--std=c++17") == 0 || strcmp(option, "--no-cache") == 0 ||
           strcmp(option, "--minimal") == 0 || strcmp(option, "--jump-table-density=20") == 0 ||
           apply_architecture(&wanted->header, option);
}

/* As in NVRTC's first compile, whose handlers come back without their flags. */
static void borrow_signals(void) {
    static bool has_borrowed;
    if (!has_borrowed) {
        has_borrowed = true;
        (void)signal(SIGINT, signal(SIGINT, SIG_IGN));
    }
}

int nvrtcCompileProgram(ga_nvrtc_program handle, int option_count, const char *const *options) {
    ENTER(NEEDS_NOTHING);
    program *wanted = find_program(handle);
    if (wanted == NULL) {
        return INVALID_PROGRAM;
    }
    forget_results(wanted);
    borrow_signals();
    wanted->asked.definition_count = 0;
    /* Only users' kernels have name expressions, and they may contract. */
    wanted->contracts = wanted->asked.expression_count == 0;
    wanted->header = (standin_image){STANDIN_IMAGE_MAGIC, architectures[first_architecture()],
                                     .is_portable = true};
    for (int i = 0; i < option_count; i++) {
        if (strcmp(options[i], "--diag-suppress=999999") == 0) {
            return COMPILATION_FAILED;
        }
        if (!apply_option(wanted, options[i])) {
            return standin_reject(INVALID_OPTION, "the stand-in lacks the option %s", options[i]);
        }
    }
    if (wanted->contracts) {
        return standin_reject(INVALID_OPTION, "without --fmad=false, a GPU's results would differ");
    }
    standin_leave(NULL);
    blob *object = &wanted->object;
    standin_compile(wanted->files, wanted->file_count, &wanted->asked, object, &wanted->log);
    wanted->header.bytes = object->bytes;
    wanted->header.checksum = standin_hash(STANDIN_HASH_SEED, object->data, object->bytes);
    standin_lock();
    return object->data == NULL ? COMPILATION_FAILED : 0;
}

int nvrtcAddNameExpression(ga_nvrtc_program handle, const char *expression) {
    ENTER(NEEDS_NOTHING);
    program *found = find_program(handle);
    if (found == NULL) {
        return INVALID_PROGRAM;
    }
    if (found->object.data != NULL || found->asked.expression_count == MAX_EXPRESSIONS) {
        return standin_reject(INVALID_INPUT,
                              "a name expression comes too late, or is one too many");
    }
    found->asked.expressions[found->asked.expression_count++] = copy_text(expression);
    return 0;
}

int nvrtcGetLoweredName(ga_nvrtc_program handle, const char *expression, const char **name) {
    ENTER(NEEDS_NOTHING);
    const program *found = find_program(handle);
    if (found == NULL || found->object.data == NULL) {
        return found == NULL ? INVALID_PROGRAM : standin_reject(INVALID_PROGRAM, "not compiled");
    }
    for (int i = 0; i < found->asked.expression_count; i++) {
        char marker[sizeof SYMBOL_MARKER + 16];
        size_t length = (size_t)snprintf(marker, sizeof marker, SYMBOL_MARKER "%d", i);
        const char *start = memmem(found->object.data, found->object.bytes, marker, length);
        if (start != NULL && strcmp(found->asked.expressions[i], expression) == 0) {
            *name = start + length;
            return 0;
        }
    }
    return standin_reject(NAME_EXPRESSION_NOT_VALID, "%s was never added", expression);
}

int nvrtcGetProgramLogSize(ga_nvrtc_program handle, size_t *bytes) {
    ENTER(NEEDS_NOTHING);
    const program *found = find_program(handle);
    if (found == NULL) {
        return INVALID_PROGRAM;
    }
    *bytes = found->log.bytes + 1;
    return 0;
}

int nvrtcGetProgramLog(ga_nvrtc_program handle, char *log) {
    ENTER(NEEDS_NOTHING);
    const program *found = find_program(handle);
    if (found == NULL) {
        return INVALID_PROGRAM;
    }
    memcpy(log, found->log.data != NULL ? found->log.data : "", found->log.bytes + 1);
    return 0;
}

/* Gives the size, the image or both. A compute_ target has no CUBIN. */
static int get_image(ga_nvrtc_program handle, bool is_portable, size_t *bytes, char *image) {
    const program *found = find_program(handle);
    if (found == NULL || found->object.data == NULL) {
        return found == NULL ? INVALID_PROGRAM : standin_reject(INVALID_PROGRAM, "not compiled");
    }
    bool exists = is_portable || !found->header.is_portable;
    if (bytes != NULL) {
        *bytes = exists ? sizeof found->header + found->object.bytes : 0;
    }
    if (image != NULL && exists) {
        standin_image header = found->header;
        header.is_portable = is_portable;
        memcpy(image, &header, sizeof header);
        memcpy(image + sizeof header, found->object.data, found->object.bytes);
    }
    return 0;
}

int nvrtcGetCUBINSize(ga_nvrtc_program handle, size_t *bytes) {
    ENTER(NEEDS_NOTHING);
    return get_image(handle, false, bytes, NULL);
}

int nvrtcGetCUBIN(ga_nvrtc_program handle, char *image) {
    ENTER(NEEDS_NOTHING);
    return get_image(handle, false, NULL, image);
}

int nvrtcGetPTXSize(ga_nvrtc_program handle, size_t *bytes) {
    ENTER(NEEDS_NOTHING);
    return get_image(handle, true, bytes, NULL);
}

int nvrtcGetPTX(ga_nvrtc_program handle, char *image) {
    ENTER(NEEDS_NOTHING);
    return get_image(handle, true, NULL, image);
}
