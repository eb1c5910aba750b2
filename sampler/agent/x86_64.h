// All that the agent's headers assume about the processor.
#pragma once
#if !defined __x86_64__ || !defined __linux__
#error "the hpcimb agent supports Linux on x86-64 only"
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

enum { PAGE = 4096, WORD = 8 };

// Words at any address, and of any type.
typedef uint64_t __attribute__((aligned(1), may_alias)) loose64;
typedef uint32_t __attribute__((aligned(1), may_alias)) loose32;

// Registers by their DWARF numbers.
enum { REG_FP = 6, REG_SP = 7, REG_PC = 16, REGISTERS = 17, SAVED_REGISTERS = 6 };
static const uint8_t saved_registers[SAVED_REGISTERS] = {3, 6, 12, 13, 14, 15};
#define KEPT_BY_CALLS (1u << 3 | 1u << 6 | 0xfu << 12 | 1u << REG_SP | 1u << REG_PC)

struct registers {
  uintptr_t value[REGISTERS];
  uint32_t known; // one bit for each register
};

// registers_here records the calling function's frame, which others can unwind until it returns.
static inline __attribute__((always_inline)) void registers_here(struct registers *r) {
  __asm__ volatile("movq %%rbx, 24(%0); movq %%rbp, 48(%0); movq %%rsp, 56(%0);"
                   "movq %%r12, 96(%0); movq %%r13, 104(%0); movq %%r14, 112(%0); movq %%r15, 120(%0);"
                   "leaq 0(%%rip), %%rax; movq %%rax, 128(%0)"
                   :
                   : "r"(r->value)
                   : "rax", "memory");
  r->known = KEPT_BY_CALLS;
}

// copy_block is quicker than copy_bytes for all but a few bytes.
static inline void copy_block(void *to, const void *from, size_t size) { __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory"); }

static inline void spin_hint(void) { __asm__ volatile("pause"); }

// float_state_exchange sets the modes and flags of floating-point arithmetic, and returns the old ones. A program
// may trap even inexact results, or test for them, so in its threads the agent uses integers or else this.
enum { USUAL_FLOAT_STATE = 0x1f80 };
static inline uint32_t float_state_exchange(uint32_t state) {
  uint32_t old;
  __asm__ volatile("stmxcsr %0; ldmxcsr %1" : "=m"(old) : "m"(state) : "memory");
  return old;
}

void registers_of_signal(struct registers *r, const void *ucontext);

// The system call instruction leaves its return address in rcx.
static inline bool left_kernel(const struct registers *r) { return r->value[2] == r->value[REG_PC]; }

static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return number;
}

// SYS makes a system call without libc, and returns the negated error number on failure.
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
  system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

// The kernel's struct sigaction, which differs from libc's.
struct kernel_action {
  void *handler;
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};
enum { ACTION_HAS_RESTORER = 0x04000000 };
void return_from_signal(void);

// call_on_stack calls function(a, b) with the stack pointer at top.
void call_on_stack(void *a, void *b, void (*function)(void *, void *), void *top);

// call_with_words calls function with count word-sized arguments; words has at least six.
void call_with_words(void *function, void *const *words, size_t count);

// clone_bare starts function in a thread that libc knows nothing of, and that exits when it returns.
long clone_bare(unsigned long flags, void *top, void *tid, void (*function)(void));

uint32_t crc32c(uint32_t crc, const void *data, size_t size);
