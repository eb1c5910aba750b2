// Stacks whose right unwinding is known. They are the exact tests, and the fuzzer's seeds.
#pragma once
#include "world.h"

// In the list of what is expected, these stand beside the numbers of functions.
enum { END = -1, PARTIAL = -2, UNKNOWN = -3, OMITTED = -4 };

struct scene {
  struct registers registers;
  int expected[MAX_DEPTH + 1]; // the leaf first
  enum loss loss;
  bool observed_only; // the handler does not search so thoroughly
};

struct named_scene {
  const char *name;
  void (*build)(struct scene *scene, int variant);
  int variants;
};
extern const struct named_scene scenes[];
extern const size_t scene_count;

// scene_build makes the world anew.
void scene_build(const struct named_scene *named, int variant, struct scene *scene);
