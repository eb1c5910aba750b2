! The comments are explained in regions.c.
subroutine sweep(n, a)
  integer :: n, i
  real(8) :: a(n)
  !$omp parallel do ! region
  do i = 1, n
    a(i) = a(i) * 3 + 1
  end do
end subroutine
