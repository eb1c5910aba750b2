// Computes and sleeps while its stack or its unwind tables are rubbish, and then says so. The work
// is counted in rounds, not seconds, so that a handler that took all the time would be noticed.
#define _GNU_SOURCE 1
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stacks.h"

enum { WORDS = 8192, PAGE = 4096 };

static inline __attribute__((always_inline)) void work(void) {
  volatile double x = 1;
  for (int i = 0; i < 3000000; i++) x = x * 0.999 + 1;
  usleep(5000);
}

FRAME static uintptr_t return_address(void) { return (uintptr_t)__builtin_return_address(0); }

FRAME void victim(void) { work(); NO_TAIL_CALL(); }

// on_stack calls a function on another stack. Its unwind data lie: they send the unwinder into that stack.
void on_stack(void (*function)(void), uintptr_t *stack);
__asm__(".text; .type on_stack, @function; on_stack: .cfi_startproc; push %rbx; mov %rsp, %rbx; mov %rsi, %rsp;"
        "call *%rdi; mov %rbx, %rsp; pop %rbx; ret; .cfi_endproc; .size on_stack, . - on_stack");

static void corrupt_stacks(void) {
  uintptr_t *stack = mmap(NULL, 2 * WORDS * sizeof *stack + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                          -1, 0);
  mprotect(stack + 2 * WORDS, PAGE, PROT_NONE);
  for (int round = 0; round < 21; round++) {
    for (int i = WORDS; i < 2 * WORDS; i++) {
      uintptr_t kinds[] = {0,
                           -1,
                           random() * random(),
                           (uintptr_t)(stack + random() % (3 * WORDS)),
                           return_address(),
                           (uintptr_t)printf + random() % 100000};
      stack[i] = kinds[round % 7 < 6 ? round % 7 : random() % 6];
    }
    on_stack(victim, stack + WORDS);
  }
}

// The tables run from their index to the end of its segment. The program is the first module.
static int find_tables(struct dl_phdr_info *info, size_t size, void *result) {
  uintptr_t *range = result;
  for (int pass = 0; pass < 2; pass++)
    for (const ElfW(Phdr) *h = info->dlpi_phdr; h < info->dlpi_phdr + info->dlpi_phnum; h++) {
      uintptr_t start = info->dlpi_addr + h->p_vaddr;
      if (h->p_type == PT_GNU_EH_FRAME) range[0] = start;
      if (h->p_type == PT_LOAD && range[0] - start < h->p_filesz) range[1] = start + h->p_filesz;
    }
  return size > 0;
}

// Each round has instructions of its own, for which no rule is cached.
#define FOUR(statement) statement statement statement statement
static void corrupt_tables(void) {
  uintptr_t range[2] = {0, 0};
  dl_iterate_phdr(find_tables, range);
  uintptr_t page = range[0] & -(uintptr_t)PAGE;
  if (mprotect((void *)page, range[1] - page, PROT_READ | PROT_WRITE | PROT_EXEC)) exit(1);
  FOUR(FOUR({
    for (int i = 0; i < 12; i++) ((char *)range[0])[random() % (range[1] - range[0])] = (char)random();
    work();
  }))
}

int main(int argc, char **argv) {
  argc > 1 && !strcmp(argv[1], "tables") ? corrupt_tables() : corrupt_stacks();
  puts("unharmed");
  return 0;
}
