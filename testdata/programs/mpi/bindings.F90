! The same calls on two ranks through one of Fortran's bindings: mpif.h, or with -DMODULE=mpi or -DMODULE=mpi_f08 -DF08.
program bindings
#ifdef MODULE
  use MODULE
#endif
  implicit none
#ifndef MODULE
  include 'mpif.h'
#endif
#ifdef F08
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: copy
#else
  integer :: requests(2), copy
#endif
  integer :: rank, error
  integer, volatile :: sent(3), received(8)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  sent = rank + 1
  call MPI_Irecv(received, 8, MPI_INTEGER, MPI_ANY_SOURCE, 5, copy, requests(1), error)
  call MPI_Isend(sent, 3, MPI_INTEGER, 1 - rank, 5, copy, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Allreduce(received, sent, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 0) print '(i0)', sent(1)
  call MPI_Finalize(error)
end program
