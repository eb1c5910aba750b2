// Package annotations holds the sources through which a program names its regions, values and steps.
// They bind to the table in sampler/agent/annotations/binding.c.
package annotations

import _ "embed" // for the sources

// C is hpcimb.h, for C99 and C++11.
//
//go:embed hpcimb.h
var C string

// Fortran is the module hpcimb. Its file is not named .f90, which Go would take for one of its own sources.
//
//go:embed hpcimb.f90.txt
var Fortran string
