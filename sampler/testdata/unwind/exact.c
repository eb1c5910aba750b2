// Unwinds every scene in every way, and prints what differs from the truth.
#define _GNU_SOURCE 1
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "scenes.h"

static int failures;

static int name_of(frame f) {
  if (f >> FRAME_MODULE_SHIFT == MODULE_MARKER)
    return f == MARK_PARTIAL ? PARTIAL : f == MARK_OMITTED ? OMITTED : UNKNOWN;
  return (int)((uint32_t)f - (f >> FRAME_RETURN_SHIFT & 1)) / FUNCTION_SIZE;
}

static void check(bool holds, const char *name, int variant, const struct stack *got) {
  if (holds) return;
  failures++;
  printf("%s, variant %d: loss %d, and %u frames:", name, variant, got->loss, got->depth);
  for (unsigned i = 0; i < MIN(got->depth, 12u); i++) printf(" %d", name_of(got->frames[i]));
  printf("\n");
}

static bool matches(const struct stack *got, const struct scene *scene) {
  for (unsigned i = 0; i < got->depth; i++)
    if (name_of(got->frames[i]) != scene->expected[i]) return false;
  return scene->expected[got->depth] == END && got->loss == scene->loss;
}

// The observer holds no library, so one can go between the check that it is there and the reading.
static void unloaded_library(void) {
  world_reset(), world_link();
  mprotect(tables, TABLES_SIZE, PROT_NONE);
  const struct stack *got = collect(blocked(address(MAIN, BODY), 0), OBSERVER, false);
  mprotect(tables, TABLES_SIZE, PROT_READ | PROT_WRITE);
  check(got->loss == LOSS_NO_UNWIND_INFO, __func__, 0, got);
}

// Signal frames may lead anywhere, and so in a circle. Each takes a reading of the tables.
static void circle_of_signal_frames(void) {
  world_reset();
  int f = signal_trampoline(BYTES("\x0c\x07\x00\x09\x10\x10"));
  world_link();
  const struct stack *got = collect(interrupted(address(f, BODY), 0), HANDLER, false);
  check(got->loss == LOSS_TOO_DEEP && got->depth <= HANDLER_EFFORT / EFFORT_FEW_COPIES + 1, __func__, 0, got);
}

// The observer copies only the start of a long entry, and must not take that for all of it.
static void long_entry(void) {
  static char instructions[ENTRY_ROOM + 64];
  world_reset();
  instructions[0] = 0x41;
  memcpy(instructions + sizeof instructions - 2, "\x0e\x20", 2);
  int f = function(instructions, sizeof instructions);
  world_link();
  struct frame_info info;
  const struct module *m = modules[FIRST_MODULE];
  bool right = cfi_find(m, true, address(f, 1), &info) && info.row.cfa_offset == 32 &&
               !cfi_find(m, false, address(f, 1), &info) && cfi_find(m, false, address(f, 0), &info) &&
               info.row.cfa_offset == 8;
  check(right, __func__, 0, &(struct stack){0});
}

int main(void) {
  int count = 0;
  for (const struct named_scene *named = scenes; named < scenes + scene_count; named++)
    for (int variant = 0; variant < named->variants; variant++, count++) {
      struct scene scene;
      scene_build(named, variant, &scene);
      for (int way = scene.observed_only ? 2 : 0; way < 4; way++) {
        const struct stack *got = collect(scene.registers, way < 2 ? HANDLER : OBSERVER, way % 2);
        check(matches(got, &scene), named->name, variant, got);
      }
    }
  unloaded_library();
  circle_of_signal_frames();
  long_entry();
  printf("%d scenes, %d failures\n", count, failures);
  return failures > 0;
}
