#!/usr/bin/env bash
# Builds the agent against glibc 2.28, which clusters still use, and measures programs that run on
# that glibc's own loader and libraries. An argument names a sysroot to use instead of conda-forge's.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

readonly prefix=${XDG_CACHE_HOME:-$HOME/.cache}/hpcimb-glibc-2.28
sysroot=$(realpath -m "${1:-$prefix/x86_64-conda-linux-gnu/sysroot}")
readonly sysroot stacks=$PWD/testdata/stacks

fail() {
	echo "old-glibc: $*" >&2
	exit 1
}

require_go
has gcc || fail "gcc is not on the PATH; install it (Debian: gcc)."
if (($# == 0)) && [[ ! -e $sysroot/lib64/libc.so.6 ]]; then
	has micromamba || fail "install micromamba, or else install conda-forge's sysroot_linux-64=2.28" \
		"with conda and give its x86_64-conda-linux-gnu/sysroot folder as the argument."
	micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge sysroot_linux-64=2.28
fi
[[ -e $sysroot/lib64/libc.so.6 ]] || fail "$sysroot has no lib64/libc.so.6; name a sysroot."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/hpcimb" ./cmd/hpcimb
cd "$work"

# --sysroot alone would leave the host's start files and libraries first on gcc's paths. A program's
# RPATH, unlike its RUNPATH, also serves the agent.
cat >old-cc <<SCRIPT
#!/bin/sh
case " \$* " in
*" -static "* | *" -r "* | *" -shared "*) ;;
*) set -- "\$@" '-Wl,--dynamic-linker=$sysroot/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,$sysroot/lib64' ;;
esac
exec gcc '--sysroot=$sysroot' '-B$sysroot/usr/lib64' '-L$sysroot/usr/lib64' '-L$sysroot/lib64' "\$@"
SCRIPT
chmod +x old-cc
export HPCIMB_CC=$work/old-cc HPCIMB_CACHE=$work/cache

# measure NAME COMMAND... leaves the command's stacks in stacks.csv.
measure() {
	echo "$1"
	rm -rf measured
	./hpcimb run --quiet -o measured -- "${@:2}" >/dev/null
	./hpcimb export measured --helpers --threshold 0 | sed 's/;loop [^;,]*//g' >stacks.csv
}

# expect WHAT PATTERN LEAST MOST bounds the stacks that match: their number if they end in a
# system call, and otherwise their CPU seconds.
expect() {
	PATTERN=$2 awk -F, -v what="$1" -v least="$3" -v most="$4" '
		$3 ~ ENVIRON["PATTERN"] { sum += $3 ~ /;\[[a-z_]*\]$/ ? 1 : $6 }
		END { printf "  %-34s %.3g\n", what, sum; exit !(sum >= least && sum <= most) }' stacks.csv ||
		fail "that should be from $3 to $4. The stacks are:"$'\n'"$(cat stacks.csv)"
}

expect_team() {
	expect "CPU seconds from _start" '^_start;.*;main;member;compute' 0.07 0.13
	expect "CPU seconds in both threads" '^[^[].*;member;compute' 0.15 0.25
	expect "threads seen asleep" '^[^[].*;member;.*nanosleep\]$' 2 2
	expect "CPU seconds in partial stacks" '^\[partial' 0 0.005
}

cat >version.c <<'PROGRAM'
#include <gnu/libc-version.h>
#include <stdio.h>
int main(void) { return printf("%s %d.%d", gnu_get_libc_version(), __GLIBC__, __GLIBC_MINOR__) < 0; }
PROGRAM
./old-cc version.c -o version
read -r running headers <<<"$(./hpcimb run --quiet -o measured -- ./version)"
echo "Programs run on glibc $running, and are built with the headers of $headers."
[[ $running == 2.28 && $headers == 2.28 ]] || fail "both should be 2.28."

./old-cc -O2 -pthread "$stacks/team.c" -o team
measure "Threads" ./team
expect_team

# A newer host's libgcc_eh asks for a function of glibc 2.35, which this program never reaches.
./hpcimb link -- ./old-cc -O2 -static -pthread "$stacks/team.c" -Wl,--defsym=_dl_find_object=abort -o static-team
measure "Threads of a static program" ./static-team
expect_team

./old-cc -O2 -fno-omit-frame-pointer -DLIBRARY -shared -fPIC "$stacks/blocked.c" -o blocked.so
./old-cc -O2 -fno-omit-frame-pointer -pthread "$stacks/blocked.c" "$work/blocked.so" -o blocked
measure "Blocked threads with frame pointers" ./blocked
expect "asleep, and unwound to the root" \
	'^[^[].*_(direct|tail|pointer|pointertail);(jump_[a-z_]*;)?in_.*nanosleep\]$' 16 28
expect "under a finished call" 'stale.*nanosleep\]$' 0 0

./old-cc -O2 -shared -fPIC "$stacks/plugin.c" -o plugin.so
cat >loader.c <<'PROGRAM'
#include <dlfcn.h>
int main(void) {
  void *library = dlopen("./plugin.so", RTLD_LAZY);
  return !library || dlclose(library);
}
PROGRAM
./old-cc loader.c -ldl -o loader
measure "A library that comes and goes" ./loader
expect "CPU seconds in its constructor" '^_start;.*;main;dlopen.*;plugin_constructor' 0.08 0.16
expect "CPU seconds in its destructor" '^_start;.*;main;dlclose.*;plugin_destructor' 0.08 0.16
echo "The agent works on glibc $running."
