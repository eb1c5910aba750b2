//go:build !mpi

package mpimerge

// Built reports whether this program was built with MPI.
const Built = false

// linked is nil, since no library is.
var linked library
