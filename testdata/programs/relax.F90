! Worker 0 has four times the work in a module procedure. Build with -fopenmp, or with -DUSE_MPI.
module grid
  implicit none
contains
  subroutine relax(sweeps)
    integer, intent(in) :: sweeps
    real(8), volatile :: x
    integer :: i
    x = 1
    do i = 1, sweeps * 2000000
      x = x * 0.999d0 + 1
    end do
  end subroutine
end module

program heat
  use grid
#ifdef USE_MPI
  use mpi
#else
  use omp_lib
#endif
  implicit none
  integer :: step
#ifdef USE_MPI
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do step = 1, 4
    call relax(merge(12, 3, rank == 0))
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
#else
  do step = 1, 4
    !$omp parallel num_threads(2)
    call relax(merge(12, 3, omp_get_thread_num() == 0))
    !$omp end parallel
  end do
#endif
end program
