// Package mpimerge passes messages between the processes of an MPI job. It calls a
// library only when built with the tag mpi, and with CC set to mpicc or its like.
//
// Every call is made on one thread, and none blocks inside the library, which
// would spin: a process that waits sleeps, and leaves its core to one that works.
package mpimerge
