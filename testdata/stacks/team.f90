! Computes in two OpenMP threads. cpu_time counts them both.
program team
  !$omp parallel num_threads(2)
  call member()
  !$omp end parallel
  print '(a)', 'finished'
end program

subroutine member()
  real :: now
  now = 0
  do while (now < 0.2)
    call compute()
    call cpu_time(now)
  end do
end subroutine

subroutine compute()
  real, volatile :: x
  x = 1
  do i = 1, 100000
    x = x * 0.999 + 1
  end do
end subroutine
