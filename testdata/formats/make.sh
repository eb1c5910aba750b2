#!/bin/bash
# Measures two programs, and keeps their measurements, databases and partial results.
# Usage: make.sh HPCIMB FOLDER
set -euo pipefail

hpcimb=$(realpath "$1")
here=$(realpath "$(dirname "$0")")
mkdir "$2"
out=$(realpath "$2")

# The results record the program's path and the host's name, so both are neutral.
app=/tmp/app
mkdir "$app"
trap 'rm -r "$app"' EXIT
cd "$app"
export HPCIMB_CACHE=$app/cache OMP_WAIT_POLICY=passive
cp "$here/../programs/hybrid.c" "$here/../programs/burn.h" "$here/everything.c" .
"$hpcimb" header -o hpcimb.h

# Usage: measure PROGRAM [FLAG OF RUN]...
measure() {
  local name=$1
  shift
  mpicc.openmpi -O2 -g -fopenmp "$name.c" -o "$name"
  unshare --map-root-user --uts sh -c 'hostname localhost && exec "$@"' sh \
    mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader --mca oob_tcp_if_include lo \
    -n 2 "$hpcimb" run -o "$name.measurement" "$@" -- "./$name"
  "$hpcimb" merge "$name.measurement" -o "$name.hpcimb"
  cp -r "$name.measurement" "$name.hpcimb" "$out"
}

measure hybrid
measure everything --trace loops,tasks --counters --memory-period 262144 --event context-switches
mkdir "$out/everything.parts"
for shard in 0 1; do
  "$hpcimb" merge everything.measurement --shard "$shard/2" -o "$out/everything.parts/$shard.hpcimb-part"
done
