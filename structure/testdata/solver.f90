module solver
contains
  subroutine relax(x)
    real :: x
    x = x / 2
  end subroutine
end module

subroutine legacy(x)
  real :: x
  x = x + 1
end subroutine

program demo
  use solver
  real :: x = 1
  call relax(x)
  call legacy(x)
  call contained()
  print *, x
contains
  subroutine contained()
    x = x * 3
  end subroutine
end program
