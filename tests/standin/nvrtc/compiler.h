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

/* The first file is compiled and may include the others. `object` stays empty on failure. Needs no
 * lock. */
void standin_compile(const source_file *files, int file_count, blob *object, blob *log);

#endif
