#!/usr/bin/env bash
# Measures LAMMPS on two ranks before and after balancing, prints the texts that the
# README quotes, and redraws its pictures. It needs Debian's lammps, openmpi-bin and
# chromium, and two idle cores. Given two databases, BEFORE AFTER, it uses those instead.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -r "$work"' EXIT

(($# == 0)) || { cp "$1" "$work/before.hpcimb" && cp "$2" "$work/after.hpcimb"; }
go build -C "$top" -o "$work/" ./cmd/hpcimb ./scripts/screenshot
cd "$work"

# measure NAME BALANCED makes NAME.hpcimb.
measure() {
	OMP_NUM_THREADS=1 ./hpcimb run --quiet -o "$1.measurement" -- \
		mpirun.openmpi --allow-run-as-root --mca btl self,vader --mca oob_tcp_if_include lo \
		-n 2 lmp -in "$top/testdata/programs/uneven.lmp" -var bal "$2" -log none -screen none
	./hpcimb merge "$1.measurement" -o "$1.hpcimb"
}

if (($# == 0)); then
	measure before 0
	measure after 1
fi
./hpcimb report before.hpcimb
./hpcimb diff before.hpcimb after.hpcimb
./hpcimb plot before.hpcimb --kind timeline -o "$top/docs/timeline.png"

mkfifo address
./hpcimb view before.hpcimb >address 2>/dev/null &
server=$!
read -r url <address
./screenshot -width 1280 -height 520 "$url" "$top/docs/viewer.png=pane=top-down&theme=light"
