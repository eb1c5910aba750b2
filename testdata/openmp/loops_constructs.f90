! Loops as gfortran emits them. The output does not depend on timing.
program constructs
  implicit none
  integer :: i, j, n
  integer(8) :: total
  real :: field(64)

  n = 100 + command_argument_count()
  total = 0
  !$omp parallel do schedule(dynamic, 4) reduction(+:total)
  do i = 1, n
    total = total + i
  end do
  !$omp parallel do schedule(guided) reduction(+:total)
  do i = n, -n, -3
    total = total + i * i
  end do
  !$omp parallel do schedule(runtime) collapse(2) reduction(+:total)
  do i = 1, n
    do j = 1, 7
      total = total + i * j
    end do
  end do
  !$omp parallel do schedule(dynamic) ordered
  do i = 1, 10
    !$omp ordered
    total = mod(total * 31 + i, 1000003_8)
    !$omp end ordered
  end do
  !$omp parallel workshare
  field = 2
  !$omp end parallel workshare
  print *, total, sum(field)
end program
