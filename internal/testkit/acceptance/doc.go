// Package acceptance holds the end-to-end tests: they build the hpcimb command,
// and use it as a person would on the programs in testdata/programs.
//
// Sampling is live, and the machine may be busy. No test is waived, widened or
// tried again for that. Instead a program's work is one of these:
//
//   - a set amount of CPU time (burn, in burn.h), where a test counts samples
//     or CPU seconds;
//   - a set amount of wall time (burn_wall, or a sleep), in steps much longer
//     than a wait for a core, where it checks a verdict, which goes by wall time;
//   - timed by the program itself, which prints the truth.
//
// Tests that judge wall time, and most that start Open MPI, run one at a time.
// The others call t.Parallel, and so run after those.
package acceptance
