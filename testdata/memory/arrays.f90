! Frees one array, and loses another.
program arrays
  implicit none
  real(8), allocatable, volatile :: field(:)
  real(8), pointer, volatile :: lost(:)
  allocate(field(100000))
  allocate(lost(1000))
  field = 1
  lost = 1
  deallocate(field)
  print '(a)', 'OK'
end program
