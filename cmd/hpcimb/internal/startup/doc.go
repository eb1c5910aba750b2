// Package startup acts before the Go runtime does, on Linux x86-64. Only the command may import it.
//
//   - It records what the process inherited, for package inherit. It stops the interval timers and takes the
//     pending signals, which are meant for the program that is to be run.
//   - It keeps the runtime from handling a signal that was ignored.
//   - Under a limit on address space, it leaves the runtime's sparse tables unreserved. They would take 1.1 GB
//     of the limit, and where the last of them does not fit, the runtime writes over its own code.
//   - When the system refuses memory, it ends the process with a message instead of the runtime's dump.
//
// There are two forms. Wherever there is a C compiler, package net makes the build link libc; the runtime then
// maps memory and sets handlers through libc, and hooks.c stands in between. Without cgo, the runtime's
// pointers to those functions are free, and hooks.go fills them. The two must do the same.
package startup
