// Damages a scene's tables, code, stack and registers, and unwinds it. The guard pages, the
// sanitizers and the assertions of `collect` judge the result.
//
// `fuzz SEED COUNT` makes up its own inputs. For a guided search, build it in this folder with
//
//   clang -g -O1 -D_GNU_SOURCE -DLIBFUZZER -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
//     fuzz.c scenes.c world.c
//     -I../../agent ../../agent/{base/{copy,memory,text},core/stack,unwind/{cfi,expression,search_x86_64,unwind}}.c
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenes.h"

enum {
  BUSY_WORDS = 48, // most scenes use no more of the stack
  CHANGE_SIZE = 6, // bytes of input
  PATIENCE = 30,   // seconds for one input, which takes milliseconds
};

// Random words would nearly all be rejected at once, so most are made to point somewhere.
static uintptr_t made_up_word(uint64_t kind, uint64_t n) {
  switch (kind % 8) {
  case 0: return (uintptr_t)code + n % (8 * FUNCTION_SIZE);
  case 1: return words[n % BUSY_WORDS];
  case 2: return slot(n % BUSY_WORDS);
  case 3: return slot(STACK_WORDS) + n % 64 - 32;
  case 4: return (uintptr_t)tables + TABLES_SIZE - n % 64;
  case 5: return -n;
  case 6: return n;
  default: return n * 0x9e3779b97f4a7c15;
  }
}

static void damage(struct scene *scene, struct bytes *input) {
  uint64_t what = bytes_unsigned(input, 1), where = bytes_unsigned(input, 2);
  uint64_t kind = bytes_unsigned(input, 1), n = bytes_unsigned(input, 2);
  uint8_t *end = tables + TABLES_SIZE;
  switch (what % 8) {
  case 0: *(end - 1 - where % tables_used) = (uint8_t)n; break;
  case 1: *(end - 1 - where % tables_used) ^= (uint8_t)(1 << n % 8); break;
  case 2: *(end - 1 - where % 24) = (uint8_t)n; break; // the last function's instructions
  case 3: code[where % (6 * FUNCTION_SIZE)] = (uint8_t)n; break;
  case 4: words[where % BUSY_WORDS] = made_up_word(kind, n); break;
  case 5:
    for (unsigned i = 0; i < where % STACK_WORDS && what < 32; i++) words[i] = made_up_word(kind, n + i);
    break;
  case 6: scene->registers.value[where % REGISTERS] = made_up_word(kind, n); break;
  default: scene->registers.known ^= 1u << where % REGISTERS & ~(1u << REG_SP | 1u << REG_PC);
  }
}

static unsigned long outcomes[LOSSES + 1];

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!size) return 0;
  struct bytes input = {.at = data, .end = data + size};
  struct scene scene;
  const struct named_scene *named = &scenes[bytes_unsigned(&input, 1) % scene_count];
  scene_build(named, (int)bytes_unsigned(&input, 1) % named->variants, &scene);
  while (input.end - input.at >= CHANGE_SIZE) damage(&scene, &input);
  outcomes[collect(scene.registers, HANDLER, false)->loss]++;
  collect(scene.registers, HANDLER, true);
  collect(scene.registers, OBSERVER, false);
  return 0;
}

#ifndef LIBFUZZER
int main(int argc, char **argv) {
  if (argc != 3) return fprintf(stderr, "usage: fuzz SEED COUNT\n"), 2;
  srandom((unsigned)atol(argv[1]));
  for (long count = atol(argv[2]); count > 0; count--) {
    uint8_t data[2 + 8 * CHANGE_SIZE];
    for (size_t i = 0; i < sizeof data; i++) data[i] = (uint8_t)(random() >> 8);
    alarm(PATIENCE);
    LLVMFuzzerTestOneInput(data, 2 + (1 + (size_t)random() % 8) * CHANGE_SIZE);
  }
  for (int loss = 0; loss <= LOSS_UNKNOWN_CODE; loss++) printf("%lu ", outcomes[loss]);
  printf("%lu\n", outcomes[LOSS_NONE]);
  return 0;
}
#endif
