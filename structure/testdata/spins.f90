! As spins.c: the pipeline of a wavefront, whose threads wait for a neighbour's flag.
subroutine waits_with_flush(sync, neighbour) bind(c)
  integer :: sync(0:*), neighbour
  do while (sync(neighbour) == 0)
    !$omp flush
  end do
end

subroutine works_searching(a, i) bind(c)
  integer :: a(*), i
  do while (a(i) /= 0)
    i = i + 1
  end do
end
