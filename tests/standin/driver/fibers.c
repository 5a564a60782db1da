/* Stacks for a block's threads, and the switch between them. swapcontext would cost a system call
 * a switch, and AddressSanitizer intercepts both it and longjmp. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "execution.h"

#ifndef __x86_64__
#error "The stand-in driver's context switch is written for x86-64."
#endif

enum {
    GUARD_BYTES = 64 * 1024,
    SAVED_REGISTERS = 6,
};

static char *stacks[MAX_THREADS];

__asm__(".pushsection .text\n"
        ".globl standin_switch\n"
        ".type standin_switch, @function\n"
        "standin_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".popsection\n");

static char *map_stack(void) {
    char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED ||
        mprotect(memory + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) != 0) {
        perror("the stand-in driver cannot map a stack");
        abort();
    }
    return memory + GUARD_BYTES;
}

const char *standin_stack_of(unsigned index) {
    return stacks[index];
}

fiber standin_start_fiber(unsigned index, void (*entry)(void)) {
    if (stacks[index] == NULL) {
        stacks[index] = map_stack();
    }
    /* Staggered, or the tops of all stacks would compete for the same cache sets. */
    uintptr_t *top = (uintptr_t *)(stacks[index] + STACK_BYTES - (size_t)(index % 64) * 64);
    *--top = 0; /* Where `entry` would return to, which also aligns its frame. */
    *--top = (uintptr_t)entry;
    for (int i = 0; i < SAVED_REGISTERS; i++) {
        *--top = 0;
    }
    return top;
}
