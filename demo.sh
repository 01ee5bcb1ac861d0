#!/bin/sh
# Builds ringsync and shows it at work in a scratch directory. Needs only Go.
set -eu
cd "$(dirname "$0")"
ringsync=${RINGSYNC:-$PWD/ringsync}
bench=$(dirname "$ringsync")/ringsync-bench
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

step() { printf '\n== %s\n' "$1"; }
show() { echo "\$ ringsync $*" && "$ringsync" "$@"; }

step "Building ringsync and a tree of 403 files"
CGO_ENABLED=0 go build -tags urfave_cli_no_docs -o "$ringsync" .
CGO_ENABLED=0 go build -o "$bench" ./cmd/ringsync-bench
"$bench" --generate chapter "$scratch/tree"
cd "$scratch"
show scan tree

for engine in rw uring kernel auto; do
	step "Copying with the $engine engine"
	status=0
	show sync tree "copy-$engine" --engine "$engine" || status=$?
	case $status in
	0) show verify tree "copy-$engine" ;;
	64) echo "io_uring is denied here, so the demo carries on without it." ;;
	*) exit "$status" ;;
	esac
done

step "Damaging one byte, with size and time unchanged"
dd if=tree/odd.bin bs=1 skip=1000 count=1 2>/dev/null | LC_ALL=C tr '\000-\377' '\001-\377\000' |
	dd of=copy-rw/odd.bin bs=1 seek=1000 conv=notrunc 2>/dev/null
touch -r tree/odd.bin copy-rw/odd.bin
if show verify tree copy-rw; then
	echo "The damage was not found." >&2
	exit 1
fi

step "Mending it"
show sync --checksum --overwrite -v tree copy-rw
show verify tree copy-rw

step "System calls of each engine"
if strace -o /dev/null true 2>/dev/null; then
	show bench --syscalls --scratch . tree
else
	echo "Install strace to see them side by side."
fi

printf '\nThe binary is %s. Try it with --help.\n' "$ringsync"
