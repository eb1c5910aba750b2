// Package structure tells what a binary holds at an address: the function, the
// inlined calls and loops around it, its source line, and the facts about its
// instructions that help to tell waiting from work.
//
// It never guesses. Code without a symbol is named by where its unwind range
// starts, as in libfoo.so.1+0x1a40, and a binary that is missing, damaged or
// not the one that ran gives bare addresses and a warning.
//
// Work is put off at three levels, each done once and without holding up the
// others: a binary is opened and indexed when an address first falls in it, a
// function is named and decoded when an address first falls in that, and each
// address's location is kept. What was worked out of a function can be cached on
// disk, so that later merges read no debug data.
package structure
