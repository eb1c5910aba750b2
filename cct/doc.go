// Package cct is the model that every stage shares: frames, calling-context
// trees, activities, workers and traces.
//
// Data takes two forms. A [Profile] is what a reader delivers for one rank:
// stacks of addresses, with costs per thread. A [Tree] is what merging makes of
// many profiles: one context for each distinct chain of named [Frame] values.
//
// Times and costs are integers, so that sums do not depend on their order.
package cct
