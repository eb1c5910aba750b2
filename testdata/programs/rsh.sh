#!/bin/sh
# A stand-in for ssh: `rsh.sh [OPTION...] HOST COMMAND...` runs the command on this machine,
# with the empty environment that a login on another would have. Each host gets a temporary
# folder of its own beside this script, since MPI's daemons expect not to share one.
while [ "${1#-}" != "$1" ]; do shift; done
own=$(dirname "$0")/$1
shift
mkdir -p "$own"
exec env -i PATH=/usr/bin:/bin TMPDIR="$own" /bin/sh -c "$*"
