// Stubs with MPI's names and other arguments, as serial builds of some libraries have. Without LIBRARY, their caller.
int MPI_Init(long a);
int MPI_Waitall(long a, long b, long c);

#ifdef LIBRARY
int MPI_Init(long a) { return (int)a; }
int MPI_Waitall(long a, long b, long c) { return (int)(a + b + c); }
#else
#include "../burn.h"

int main(void) {
  burn(0.03);
  return MPI_Init(1) + MPI_Waitall(2, 3, 0) != 6;
}
#endif
