// This folder and mpi/ are compiled as one unit. HOT marks the definitions that most calls of MPI pass through.
#pragma once

#ifdef __clang__
#define HOT __attribute__((always_inline))
#else
#define HOT inline __attribute__((always_inline))
#endif
