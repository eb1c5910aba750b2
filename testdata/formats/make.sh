#!/bin/bash
# Measures testdata/programs/hybrid.c, and keeps the measurement and its database.
# Usage: make.sh HPCIMB FOLDER
set -euo pipefail

hpcimb=$(realpath "$1")
programs=$(realpath "$(dirname "$0")/../programs")
mkdir "$2"
out=$(realpath "$2")

# The results record the program's path and the host's name, so both are neutral.
app=/tmp/app
mkdir "$app"
trap 'rm -r "$app"' EXIT
cd "$app"
cp "$programs/hybrid.c" "$programs/burn.h" .
mpicc.openmpi -O2 -g -fopenmp hybrid.c -o hybrid
HPCIMB_CACHE=$app/cache OMP_WAIT_POLICY=passive unshare --map-root-user --uts \
  sh -c 'hostname localhost && exec "$@"' sh \
  mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader --mca oob_tcp_if_include lo \
  -n 2 "$hpcimb" run -o hybrid.measurement -- ./hybrid
HPCIMB_CACHE=$app/cache "$hpcimb" merge hybrid.measurement -o hybrid.hpcimb
cp -r hybrid.measurement hybrid.hpcimb "$out"
