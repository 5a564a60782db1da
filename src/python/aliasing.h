/* The methods of aliasing.c. */
#ifndef GA_PYTHON_ALIASING_H
#define GA_PYTHON_ALIASING_H

#include "python/binding.h"

extern PyMethodDef ga_py_aliasing_methods[];

#endif
