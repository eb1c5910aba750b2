// The calling-context tree of the process. Each thread has its own costs on these nodes.
// Only the observer uses it.
#pragma once
#include "core/stack.h"

typedef uint64_t node; // numbered in the order of the file; 0 is the root

void tree_reset(void);

// tree_child returns the node for a call from parent, announcing it in the file if it is new.
// Deep recursion is folded: the result can be an ancestor of parent.
node tree_child(node parent, frame f);

// tree_leaf does so for a whole stack, which has its leaf first.
node tree_leaf(const frame *frames, size_t depth);

// tree_write hands the new nodes to the output. It must precede any record that uses them.
void tree_write(void);
