#!/usr/bin/env bash
# Measures LAMMPS on two uneven ranks, prints the report that the README quotes,
# and redraws the README's plot. It needs Debian's lammps and openmpi-bin.
set -euo pipefail
cd "$(dirname "$0")/.."
top=$PWD
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

go build -o "$work/hpcimb" ./cmd/hpcimb
cd "$work"
OMP_NUM_THREADS=1 ./hpcimb run --quiet -- mpirun.openmpi --allow-run-as-root --mca btl self,vader --mca oob_tcp_if_include lo \
	-n 2 lmp -in "$top/testdata/programs/uneven.lmp" -log none | grep -E '^(Section|Pair|Neigh) +\|'
./hpcimb report lmp.measurement
./hpcimb plot lmp.measurement -o "$top/docs/lammps.png"
