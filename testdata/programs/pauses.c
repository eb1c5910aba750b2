// Pauses the measurement around a serial set-up, and around most of each brief step.
#include <omp.h>
#include <unistd.h>

#include "burn.h"
#include "hpcimb.h"

BURNER(set_up)
BURNER(check)
BURNER(solve)

int main(void) {
  hpcimb_pause();
  set_up(0.4);
#pragma omp parallel num_threads(2)
  burn(0.01);
  usleep(300000);
  hpcimb_unpause();
#pragma omp parallel num_threads(2)
  solve(omp_get_thread_num() ? 0.6 : 0.2);
  for (int i = 0; i < 100; i++) {
    hpcimb_pause();
    check(0.002);
    hpcimb_unpause();
    usleep(100);
  }
  return 0;
}
