#include "base/clock.h"

#include <elf.h>

#include "base/text.h"

static int (*vdso_clock)(clockid_t, struct timespec *);

void clock_use_vdso(uintptr_t vdso) {
  const char *base = (const char *)vdso;
  if (!base) return;
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)base;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(base + header->e_shoff);
  for (int i = 0; i < header->e_shnum; i++) {
    const Elf64_Shdr *table = &sections[i];
    if (table->sh_type != SHT_DYNSYM) continue;
    const Elf64_Sym *symbols = (const Elf64_Sym *)(base + table->sh_offset);
    const char *names = base + sections[table->sh_link].sh_offset;
    uintptr_t bias = (uintptr_t)base + table->sh_offset - table->sh_addr;
    for (size_t s = 0; s < table->sh_size / sizeof *symbols; s++)
      if (text_equal(names + symbols[s].st_name, "__vdso_clock_gettime"))
        vdso_clock = (int (*)(clockid_t, struct timespec *))(bias + symbols[s].st_value);
  }
}

static nanos nanos_of(struct timespec t) { return t.tv_sec * SECOND + t.tv_nsec; }

nanos clock_read(clockid_t clock) {
  struct timespec t = {0, 0};
  return SYS(SYS_clock_gettime, clock, &t) < 0 ? -1 : nanos_of(t);
}

nanos clock_now(void) {
  struct timespec t;
  return vdso_clock && !vdso_clock(CLOCK_MONOTONIC, &t) ? nanos_of(t) : clock_read(CLOCK_MONOTONIC);
}

// A reading of clock_now that takes longer was interrupted, or the kernel does not use the counter.
enum { PAIRING_CYCLES = 1024 };

THREAD_LOCAL struct tsc_clock tsc_clock;

static uint64_t scale_of(uint64_t time, uint64_t count) {
  while (time >> 32) {
    time /= 2;
    count /= 2;
  }
  return count ? (time << 32) / count : 0;
}

nanos clock_calibrate(void) {
  uint64_t before = read_tsc();
  nanos now = clock_now();
  uint64_t after = read_tsc(), cycles = before + (after - before) / 2;
  if (after - before > PAIRING_CYCLES) return now;
  if (tsc_clock.base && cycles - tsc_clock.base_cycles < CALIBRATION_CYCLES) return now;
  if (tsc_clock.base && cycles > tsc_clock.base_cycles)
    tsc_clock.scale = scale_of((uint64_t)(now - tsc_clock.base), cycles - tsc_clock.base_cycles);
  tsc_clock.base_cycles = cycles;
  tsc_clock.base = now;
  return now;
}
