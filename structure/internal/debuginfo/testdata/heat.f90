! Inlines module procedures and a contained one.
module stencil
  implicit none
contains
  pure real function mean(u, i, j)
    real, intent(in) :: u(:, :)
    integer, intent(in) :: i, j
    mean = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)) / 4
  end function

  subroutine step(u, v)
    real, intent(in) :: u(:, :)
    real, intent(inout) :: v(:, :)
    integer :: i, j
    do j = 2, size(u, 2) - 1
      do i = 2, size(u, 1) - 1
        v(i, j) = mean(u, i, j)
      end do
    end do
  end subroutine
end module

program heat
  use stencil
  implicit none
  real, allocatable :: u(:, :), v(:, :)
  integer :: n
  n = 100 + command_argument_count()
  allocate(u(n, n), v(n, n))
  call random_number(u)
  do while (change() > 1e-3)
    call step(u, v)
    u = matmul(v, transpose(u)) / n
  end do
  print *, sum(u)
contains
  real function change()
    change = maxval(abs(u - v))
  end function
end program
