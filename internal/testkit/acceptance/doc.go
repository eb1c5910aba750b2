// Package acceptance holds the end-to-end tests: they build the hpcimb command,
// and use it as a person would on the programs in testdata/programs.
//
// Sampling is live, and the machine may be busy. So a test compares a result
// with what the program timed itself, by broad ratios and in CPU seconds where
// it can, and never with a fixed duration. Tests do not run in parallel.
package acceptance
