#include "mpi/functions.h"

#include "base/text.h"

// The rows have no pointers, so a process without MPI pays for no relocations.
static const struct row {
  char name[MAX_FUNCTION_NAME], signature[MAX_ARGUMENTS + 1];
  uint8_t family, kind;
} rows[] = {
    {"", "", 0, 0},
#define FUNCTION(name, family, kind, signature) {#name, signature, FAMILY_##family, KIND_##kind},
#include "mpi/functions.inc"
#undef FUNCTION
};

struct function functions[COUNT(rows)] BULK;

static char first_of(const struct function *f, const char *letters) {
  while (*letters && !f->places[letter_index(*letters)]) letters++;
  return *letters;
}

// Threads that do this at once write the same.
void function_prepare(unsigned variant) {
  unsigned number = variant / VARIANT_NUMBER;
  const struct row *row = &rows[number];
  struct function *f = &functions[number];
  if (__atomic_load_n(&f->number, __ATOMIC_ACQUIRE)) return;
  f->family = row->family;
  f->kind = row->kind;
  f->argument_count = (uint8_t)text_length(row->signature);
  for (uint8_t i = 0; i < f->argument_count; i++)
    if (row->signature[i] != '-') f->places[letter_index(row->signature[i])] = i + 1;
  f->polls = first_of(f, "dD");
  f->object = (uint8_t)first_of(f, "cxf");
  f->consumes = (uint8_t)first_of(f, "CXFMZ");
  f->prepared = first_of(f, "qQsSh") || f->consumes || f->family == FAMILY_FINALIZE;
  __atomic_store_n(&f->number, (uint16_t)number, __ATOMIC_RELEASE);
}

unsigned variant_named(const char *name) {
  bool profiling = name[0] == 'P';
  const char *stem = text_after(name + profiling, "MPI_");
  for (unsigned number = 1; stem && number < COUNT(rows); number++) {
    const char *rest = text_after(stem, rows[number].name);
    if (!rest || (*rest && !text_equal(rest, "_c"))) continue;
    return number * VARIANT_NUMBER + (profiling ? VARIANT_PROFILING : 0) + (*rest ? VARIANT_LARGE : 0);
  }
  return 0;
}

void variant_name(unsigned variant, char name[MAX_VARIANT_NAME]) {
  struct line line = {name, MAX_VARIANT_NAME, 0};
  line_add(&line, variant & VARIANT_PROFILING ? "PMPI_" : "MPI_");
  line_add(&line, rows[variant / VARIANT_NUMBER].name);
  line_add(&line, variant & VARIANT_LARGE ? "_c" : "");
}
