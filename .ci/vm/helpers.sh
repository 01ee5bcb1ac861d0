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
