#!/usr/bin/env bash
# Builds the archives of a release and their checksums. The same commit and the same
# versions of Go, tar, gzip and zip give the same bytes, wherever the checkout is.
set -euo pipefail

readonly all_targets=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64)

usage() {
	cat <<TEXT
Usage: scripts/release.sh [-o FOLDER] [--force] [TARGET...]

Writes an archive for each target, and SHA256SUMS. The targets are, and by default all of:
  ${all_targets[*]}
Only linux/amd64 measures; the others analyse.

  -o, --output FOLDER  where to write (default dist in the checkout)
      --force          replace archives that are there already
TEXT
}

# fail STATUS MESSAGE...
fail() {
	echo "release: ${*:2}" >&2
	exit "$1"
}

output='' force=false targets=()
while (($# > 0)); do
	case $1 in
	-h | --help) usage && exit ;;
	--force) force=true ;;
	-o | --output)
		[[ -n ${2:-} ]] || fail 2 "$1 needs a folder."
		output=$2
		shift
		;;
	*)
		[[ $1 != *' '* && " ${all_targets[*]} " == *" $1 "* ]] ||
			fail 2 "$1 is no flag or target; the targets are ${all_targets[*]}. See --help."
		[[ " ${targets[*]} " == *" $1 "* ]] || targets+=("$1")
		;;
	esac
	shift
done
((${#targets[@]} > 0)) || targets=("${all_targets[@]}")
[[ -z $output || $output == /* ]] || output=$PWD/$output
cd "$(dirname "$0")/.."
output=${output:-$PWD/dist}

source scripts/packages.sh
require_go
[[ $(tar --version) == *GNU* ]] || fail 1 "reproducible archives need GNU tar; put it first on the PATH."
[[ ${targets[*]} != *windows* ]] || has zip ||
	fail 1 "the archive for Windows needs zip; install it, or name the other targets."

version=$(sed -n 's/^const Release = "\(.*\)"$/\1/p' cmd/hpcimb/internal/version/version.go)
# Without git's records, the files get the earliest time that zip can hold.
epoch=315532800 stamp=''
if [[ -e .git ]]; then
	epoch=$(git log -1 --format=%ct) stamp=$(git rev-parse HEAD):false
	if [[ -n $(git status --porcelain -- . ":!*hpcimb-$version-*" ':!*SHA256SUMS') ]]; then
		stamp=${stamp%:*}:true
		echo "release: warning: the checkout differs from its commit, and \`hpcimb version\` will say so." >&2
	fi
fi
readonly version stamp epoch=${SOURCE_DATE_EPOCH:-$epoch}
# Nothing of the builder's settings may reach the archives.
export LC_ALL=C TZ=UTC CGO_ENABLED=0 GOFLAGS=-mod=readonly GOWORK=off GOAMD64=v1 GOARM64=v8.0
unset GOOS GOARCH GOEXPERIMENT GZIP TAR_OPTIONS ZIP ZIPOPT
umask 022

stem() { echo "hpcimb-$version-${1/\//-}"; }

archive() {
	if [[ $1 == windows/* ]]; then echo "$(stem "$1").zip"; else echo "$(stem "$1").tar.gz"; fi
}

# build TARGET FILE keeps the symbols, with which a crash can be read, but not the debug data.
# Go's own stamp is left out: it changes with the tags that a clone has fetched.
build() {
	GOOS=${1%/*} GOARCH=${1#*/} go build -trimpath -buildvcs=false \
		-ldflags="-w -X github.com/hpcimb/hpcimb/cmd/hpcimb/internal/version.stamp=$stamp" -o "$2" ./cmd/hpcimb
}

# quote TITLE FILE
quote() {
	printf '\n======== %s ========\n\n' "$1"
	cat "$2"
}

# notices TARGET prints the licences of Go and of each module and font that is linked in.
notices() {
	local module release folder file files
	local fields='{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}'
	local legal=(-iname '*licen[cs]e*' -o -name 'COPYING*' -o -name 'NOTICE*' -o -name PATENTS -o -name AUTHORS
		-o -name ftl.txt -o -path '*/gofont/ttfs/README')
	echo "hpcimb includes the software and fonts below, unchanged." \
		"The source of a module is at https://pkg.go.dev/MODULE."
	echo "Portions of this software are copyright (c) The FreeType Project (www.freetype.org). All rights reserved."
	echo "Freetype-Go is used under the FreeType License. SVGo is by Anthony Starks."
	folder=$(go env GOROOT)
	[[ -e $folder/LICENSE ]] ||
		fail 1 "$folder has no LICENSE to pass on; build a release with Go from https://go.dev/dl."
	quote "Go $(go env GOVERSION)" "$folder/LICENSE"
	GOOS=${1%/*} GOARCH=${1#*/} go list -deps -f "$fields" ./cmd/hpcimb |
		sort -u | while read -r module release folder; do
		mapfile -t files < <(find "$folder" -name testdata -prune -o -type f ! -name '*.go' \( "${legal[@]}" \) \
			-printf '%P\n' | sort)
		((${#files[@]} > 0)) || fail 1 "found no licence in $module; see under what terms it may be passed on."
		for file in "${files[@]}"; do
			quote "$module $release: $file" "$folder/$file"
		done
	done
}

# describe FOLDER has a build for this machine write the manual pages and completions.
describe() {
	mkdir -p "$1"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,powershell}
	"$work/hpcimb" man -o "$1/man/man1" 2>"$work/log" || fail 1 "cannot write the manual pages: $(cat "$work/log")"
	"$work/hpcimb" completion bash >"$1/bash-completion/completions/hpcimb"
	"$work/hpcimb" completion zsh >"$1/zsh/site-functions/_hpcimb"
	"$work/hpcimb" completion fish >"$1/fish/vendor_completions.d/hpcimb.fish"
	"$work/hpcimb" completion powershell >"$1/powershell/hpcimb.ps1"
}

# pack TARGET leaves its archive in the work folder.
pack() {
	local name top
	name=$(stem "$1")
	top=$work/$name
	mkdir -p "$top/bin"
	if [[ $1 == "$host" ]]; then cp "$work/hpcimb" "$top/bin/"; else build "$1" "$top/bin/"; fi
	cp -R LICENSE README.md docs "$work/share" "$top/"
	notices "$1" >"$top/NOTICES"
	chmod -R u=rwX,go=rX,a-s "$top"
	find "$top" -exec touch -d "@$epoch" {} +
	if [[ $1 == windows/* ]]; then
		(cd "$work" && find "$name" | sort | zip -q -X -9 -@ "$(archive "$1")")
	else
		tar -C "$work" --format=ustar --sort=name --owner=0 --group=0 --numeric-owner -cf - "$name" |
			gzip -n >"$work/$(archive "$1")"
	fi
}

for target in "${targets[@]}"; do
	$force || [[ ! -e $output/$(archive "$target") ]] ||
		fail 1 "$output/$(archive "$target") exists; name another folder with -o, or add --force."
done
$force || [[ ! -e $output/SHA256SUMS ]] || ! grep -qv "  hpcimb-$version-" "$output/SHA256SUMS" ||
	fail 1 "$output/SHA256SUMS lists other files than this release's; name another folder with -o, or add --force."

# Not in the temporary folder, which may forbid execution.
mkdir -p "$output"
work=$(mktemp -d "$output/.work-XXXXXX")
trap 'rm -rf "$work"' EXIT

host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
build "$host" "$work/hpcimb"
describe "$work/share"
for target in "${targets[@]}"; do
	echo "release: $target" >&2
	pack "$target"
done

for target in "${targets[@]}"; do
	mv -f "$work/$(archive "$target")" "$output/"
	echo "$output/$(archive "$target")"
done
# The sums also cover the targets that an earlier call built.
(cd "$output" && sha256sum "hpcimb-$version"-*.*[zp]) >"$work/SHA256SUMS"
mv -f "$work/SHA256SUMS" "$output/"
echo "$output/SHA256SUMS"
