! Tasks as gfortran makes them, with copy functions for allocatable arrays.
program constructs
  implicit none
  integer, allocatable :: a(:)
  integer :: i, total, chain, last
  allocate(a(100))
  a = 2
  total = 0
  chain = 1
  !$omp parallel
  !$omp single
  do i = 1, 50
    !$omp task firstprivate(a, i) depend(inout: chain) if(mod(i, 2) == 0)
    a(i) = i
    chain = mod(chain * 3 + sum(a), 1009)
    !$omp end task
  end do
  !$omp taskloop firstprivate(a) reduction(+: total) lastprivate(last) num_tasks(5)
  do i = 100, 1, -3
    total = total + a(i) * i
    last = i
  end do
  !$omp end single
  !$omp end parallel
  print *, chain, total, last
end program
