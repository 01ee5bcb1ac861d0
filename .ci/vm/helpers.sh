# What every check can use.
set -Eeuo pipefail
shopt -s inherit_errexit
trap 'echo "${BASH_SOURCE[0]:-}:$LINENO: exit $? from: $BASH_COMMAND" >&2' ERR
source /share/mounts.sh

fail() {
	echo "$*" >&2
	exit 1
}

# note prints a line even if the check passes.
note() { echo "note: $*"; }

# kernel_before VERSION is true on an older kernel.
kernel_before() { ! printf '%s\n' "$1" "$(uname -r)" | sort -CV; }

# exits CODE COMMAND... expects that code. What the command printed is left in $out.
exits() {
	local code=0
	out=$("${@:2}" 2>&1) || code=$?
	[ "$code" = "$1" ] || fail "exit $code, not $1, from: ${*:2}"$'\n'"$out"
}

# has and lacks look for a regular expression in $out.
has() { grep -Eq -- "$1" <<<"$out" || fail "expected /$1/ in: $out"; }
lacks() { ! grep -Eq -- "$1" <<<"$out" || fail "did not expect /$1/ in: $out"; }

# make_tree DIR fills a directory with files whose sizes miss the edges of blocks and chunks.
make_tree() {
	mkdir -p "$1/sub"
	for size in 0 1 4097 300001; do head -c $size /dev/urandom >"$1/$size"; done
	head -c 2200003 /dev/urandom >"$1/sub/large"
}

# uncache DIR drops its files from the page cache, and leaves the programs there.
uncache() {
	find "$1" -type f -exec sync {} +
	find "$1" -type f -exec dd if={} iflag=nocache count=0 status=none \;
}

# round_trip DIR copies a tree into DIR and out again, in each way of moving bytes.
round_trip() {
	make_tree src
	for flag in --engine={auto,uring,kernel,rw} --direct --verify; do
		exits 0 ringsync sync "$flag" src "$1/copy"
		uncache "$1/copy"
		exits 0 ringsync sync "$flag" "$1/copy" back
		diff -r src back
		rm -r back "$1/copy"
	done
}

# update_and_delete DIR brings a copy in DIR up to date after the source has changed.
update_and_delete() {
	make_tree src
	exits 0 ringsync sync src "$1/copy"
	rm src/1
	echo more >>src/4097
	mv src/sub src/moved
	exits 0 ringsync sync --delete src "$1/copy"
	diff -r src "$1/copy"
	exits 0 ringsync verify src "$1/copy"
}

# doctor_knows DIR expects auto to tell cold files from cached ones there, and doctor to leave nothing.
doctor_knows() {
	exits 0 ringsync doctor "$1"
	has 'rw for small cached files, uring for small uncached'
	has 'O_DIRECT +aligned'
	[ -z "$(ls -A "$1")" ] || fail "left behind: $(ls -A "$1")"
}

# settles SRC DST syncs twice. The second run must have nothing to do, and nothing to say but its summary.
settles() {
	exits 0 ringsync sync "$@"
	exits 0 ringsync sync -v "$@"
	has '^synced 0 files'
	[ "$(wc -l <<<"$out")" = 1 ] || fail "the second run said: $out"
}

# never_torn DIR has the server rewrite a file of DIR while it is being copied.
never_torn() {
	local copier written code=0
	head -c 24M /dev/zero >old
	tr '\0' x <old >new
	cp old "$1.server/file"
	sleep 3 # a file that has only just been written is suspect anyway
	ringsync sync --engine rw --bwlimit 4M "$1" copy &
	copier=$!
	until written=$(sed -n 's/^wchar: //p' /proc/$copier/io) && [ "$written" -gt 500000 ]; do
		kill -0 $copier
		sleep 0.05
	done
	dd if=new of="$1.server/file" bs=4M conv=notrunc status=none
	wait $copier || code=$?
	if [ $code = 1 ] && [ ! -e copy/file ]; then return; fi
	cmp -s copy/file old || cmp -s copy/file new || fail "exit $code, and the copy is part old, part new"
}

# flushes_unchanged_files DIR expects --fsync to flush what an earlier, plain run wrote there.
flushes_unchanged_files() {
	mkdir src
	echo content >src/kept
	exits 0 ringsync sync src "$1/copy"
	exits 0 strace -f -y -o trace -e trace=fsync,fdatasync ringsync sync --fsync src "$1/copy"
	has unchanged=1
	out=$(grep sync trace)
	has "sync\([0-9]+<$PWD/$1/copy/kept>"
}
