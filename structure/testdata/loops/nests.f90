! The comments are explained in nests.c.
subroutine stencil(n, a, b)
  integer :: n, i, j
  real(8) :: a(n, n), b(n, n)
  do j = 2, n - 1 ! loop columns
    do i = 2, n - 1 ! loop rows
      a(i, j) = 0.25d0 * (b(i - 1, j) + b(i + 1, j) + b(i, j - 1)) ! in columns rows
    end do
    call work(1) ! in columns
  end do
  call work(2) ! in
end subroutine

subroutine converge(n, a)
  integer :: n, i
  real(8) :: a(n)
  logical, external :: more
  do while (more()) ! loop sweeps
    do i = 1, n ! loop halve
      a(i) = a(i) * 0.5d0 ! in sweeps halve
    end do
    call work(3) ! in sweeps
    do i = 1, n ! loop search
      if (a(i) < 0) exit
      call work(4) ! in sweeps search
    end do
  end do
end subroutine
