#!/bin/sh
# Copies examples/ to the new directory DIR, as a Go module that builds without the rest of ringsync.
# Usage: packaging/examples.sh DIR
set -eu
root=$(dirname "$0")/..
mkdir "$1"
cp -R "$root/examples/." "$1"
find "$1" -name '*_test.go' -delete # they need ringsync's own test helpers
cat >"$1/go.mod" <<END
module ringsync/examples

$(grep '^go ' "$root/go.mod")

require $(grep -o 'golang.org/x/sys v[^ ]*' "$root/go.mod")
END
grep '^golang.org/x/sys ' "$root/go.sum" >"$1/go.sum"
