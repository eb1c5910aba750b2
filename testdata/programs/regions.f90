! A region whose name is padded with blanks.
program padded
  use hpcimb
  implicit none
  character(20) :: name = "solve"
  type(hpcimb_region) :: r
  real :: from, now
  integer :: i
  do i = 1, 5
    r = hpcimb_region_start(name)
    call cpu_time(from)
    now = from
    do while (now < from + 0.02)
      call cpu_time(now)
    end do
    call hpcimb_region_stop(r)
    call hpcimb_value("steps", i)
  end do
end program
