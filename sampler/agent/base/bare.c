#include "base/bare.h"

#include <elf.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/resource.h>

// The empty asm statements keep the compiler from turning these loops into calls of libc.
void copy_bytes(void *to, const void *from, size_t size) {
  size_t i = 0;
  for (; i + WORD <= size; i += WORD) {
    *(loose64 *)((char *)to + i) = *(const loose64 *)((const char *)from + i);
    __asm__ volatile("");
  }
  for (; i < size; i++) {
    ((char *)to)[i] = ((const char *)from)[i];
    __asm__ volatile("");
  }
}

void zero_bytes(void *to, size_t size) {
  for (size_t i = 0; i < size; i++) {
    ((char *)to)[i] = 0;
    __asm__ volatile("");
  }
}

#ifdef HPCIMB_SHARED
// The compiler may call these to copy or clear a struct. They are hidden, like all else.
void *memcpy(void *to, const void *from, size_t size) { return copy_bytes(to, from, size), to; }
void *memset(void *to, int value, size_t size) {
  for (size_t i = 0; i < size; i++) ((volatile char *)to)[i] = (char)value;
  return to;
}
#endif

size_t text_length(const char *text) {
  size_t length = 0;
  while (((const volatile char *)text)[length]) length++;
  return length;
}

const char *text_after(const char *text, const char *prefix) {
  for (; *prefix; text++, prefix++)
    if (*text != *prefix) return NULL;
  return text;
}

bool text_equal(const char *a, const char *b) {
  const char *rest = text_after(a, b);
  return rest && !*rest;
}

const char *base_name(const char *path) {
  const char *name = path + text_length(path);
  while (name > path && name[-1] != '/') name--;
  return name;
}

uint64_t text_number(const char **text) {
  const char *hex = text_after(*text, "0x"), *p = hex ? hex : *text;
  uint64_t number = 0;
  for (;; p++) {
    if (*p >= '0' && *p <= '9') number = number * (hex ? 16 : 10) + (uint64_t)(*p - '0');
    else if (hex && *p >= 'a' && *p <= 'f') number = number * 16 + (uint64_t)(*p - 'a' + 10);
    else break;
  }
  *text = p;
  return number;
}

void line_add(struct line *line, const char *text) {
  while (*text && line->length + 1 < line->size) line->text[line->length++] = *text++;
  line->text[line->length] = 0;
}

void line_add_number(struct line *line, uint64_t number) {
  char digits[21], *p = digits + sizeof digits;
  *--p = 0;
  do *--p = (char)('0' + number % 10);
  while (number /= 10);
  line_add(line, p);
}

uint64_t resource_limit(int resource) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  SYS(SYS_prlimit64, 0, resource, 0, &limit);
  return limit.rlim_cur;
}

static int (*vdso_clock)(clockid_t, struct timespec *);

void clock_speed_up(uintptr_t vdso) {
  const char *base = (const char *)vdso;
  if (!base) return;
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)base;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(base + header->e_shoff);
  for (int i = 0; i < header->e_shnum; i++) {
    const Elf64_Shdr *table = &sections[i];
    if (table->sh_type != SHT_DYNSYM) continue;
    const Elf64_Sym *symbols = (const Elf64_Sym *)(base + table->sh_offset);
    const char *names = base + sections[table->sh_link].sh_offset;
    for (size_t s = 0; s < table->sh_size / sizeof *symbols; s++)
      if (text_equal(names + symbols[s].st_name, "__vdso_clock_gettime"))
        vdso_clock = (int (*)(clockid_t, struct timespec *))((uintptr_t)base + table->sh_offset - table->sh_addr +
                                                             symbols[s].st_value);
  }
}

nanos clock_read(clockid_t clock) {
  struct timespec t = {0, 0};
  return SYS(SYS_clock_gettime, clock, &t) < 0 ? -1 : t.tv_sec * SECOND + t.tv_nsec;
}

nanos clock_now(void) {
  struct timespec t;
  return vdso_clock && !vdso_clock(CLOCK_MONOTONIC, &t) ? t.tv_sec * SECOND + t.tv_nsec : clock_read(CLOCK_MONOTONIC);
}

// Not private futexes: the kernel's wake-up at a thread's exit is not.
void futex_wait(const void *word, uint32_t expected, nanos timeout) {
  struct timespec t = {timeout / SECOND, timeout % SECOND};
  SYS(SYS_futex, word, FUTEX_WAIT, expected, &t);
}

void futex_wake(const void *word) { SYS(SYS_futex, word, FUTEX_WAKE, INT32_MAX); }

void sleep_briefly(void) { SYS(SYS_nanosleep, (&(struct timespec){0, 20 * MICROSECOND})); }

void lock_take(_Atomic bool *lock) {
  enum { SPINS = 200 }; // then the holder is likely to be waiting for this CPU
  for (unsigned tries = 0; *lock || atomic_exchange(lock, true); tries++)
    if (tries < SPINS) spin_hint();
    else sleep_briefly();
}

uint64_t block_signals(void) {
  uint64_t all = UINT64_MAX, old = 0;
  SYS(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
  return old;
}

void restore_signals(uint64_t mask) { SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask); }
