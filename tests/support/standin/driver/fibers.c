/* Stacks for a block's threads, and the switch between them. swapcontext would cost a system call
 * a switch, and AddressSanitizer intercepts both it and longjmp. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "execution.h"

/* SWITCH pushes the registers that a call must preserve, changes stacks, pops them and returns. Its
 * frame has FRAME_WORDS, of which RETURN_WORD holds where to. A new fiber starts from such a frame.
 */
#if defined(__x86_64__)

/* The last word is where the entry would return to, and aligns its frame. */
enum {
    RETURN_WORD = 6,
    FRAME_WORDS = 8
};

#define SWITCH                                                                                     \
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"                           \
    "mov %rsp, (%rdi)\n"                                                                           \
    "mov %rsi, %rsp\n"                                                                             \
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"                                 \
    "ret\n"

#elif defined(__aarch64__)

enum {
    RETURN_WORD = 1,
    FRAME_WORDS = 20
};

#define SWITCH                                                                                     \
    "sub sp, sp, 160\n"                                                                            \
    "stp x29, x30, [sp, 0]; stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]\n"                      \
    "stp x23, x24, [sp, 48]; stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]\n"                     \
    "stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]\n"                                              \
    "stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]\n"                                           \
    "mov x2, sp; str x2, [x0]\n"                                                                   \
    "mov sp, x1\n"                                                                                 \
    "ldp x29, x30, [sp, 0]; ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]\n"                      \
    "ldp x23, x24, [sp, 48]; ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]\n"                     \
    "ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]\n"                                              \
    "ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]\n"                                           \
    "add sp, sp, 160\n"                                                                            \
    "ret\n"

#else
#error "The stand-in driver's context switch is written for x86-64 and aarch64."
#endif

enum {
    GUARD_BYTES = 64 * 1024,
};

static char *stacks[MAX_THREADS];

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl standin_switch\n"
        ".type standin_switch, %function\n"
        "standin_switch:\n" SWITCH ".popsection\n");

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
    uintptr_t *frame = memset(top - FRAME_WORDS, 0, FRAME_WORDS * sizeof *top);
    frame[RETURN_WORD] = (uintptr_t)entry;
    return frame;
}
