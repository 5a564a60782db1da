/* The CPU back end: it interprets plans block by block, with inner loops that are handed to it. */
#ifndef GA_CPU_CPU_H
#define GA_CPU_CPU_H

#include "core/device.h"

struct ga_cpu_loops;

/* Makes and registers the CPU device. */
ga_status ga_cpu_open(const struct ga_cpu_loops *loops, ga_device **device);

#endif
