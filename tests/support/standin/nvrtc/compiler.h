/* Turns CUDA source into a shared object with the host's C++ compiler. */
#ifndef STANDIN_COMPILER_H
#define STANDIN_COMPILER_H

#include "standin.h"

/* The data is terminated, and is the holder's to free. */
typedef struct {
    char *data;
    size_t bytes;
} blob;

typedef struct {
    char *name;
    char *text;
} source_file;

enum {
    MAX_EXPRESSIONS = 8,
    MAX_DEFINITIONS = 16,
};

/* The name expressions and the -D options of a compile. */
typedef struct {
    int expression_count;
    char *expressions[MAX_EXPRESSIONS];
    int definition_count;
    const char *definitions[MAX_DEFINITIONS];
} requests;

/* An object holds each expression's symbol as a string that starts with this and its digit. */
#define SYMBOL_MARKER "stand-in symbol "

/* The first file is compiled and may include the others. `object` stays empty on failure. Needs no
 * lock. */
void standin_compile(const source_file *files, int file_count, const requests *wanted, blob *object,
                     blob *log);

#endif
