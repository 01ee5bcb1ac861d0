#!/bin/sh
# Copies the manual, and all that it links to, to the new directory DIR.
# Usage: packaging/manual.sh DIR
set -eu
root=$(dirname "$0")/..
mkdir "$1" "$1/dirsync"
cp -R "$root"/*.md "$root/docs" "$1"
cp "$root"/dirsync/example*_test.go "$1/dirsync"
"$root/packaging/examples.sh" "$1/examples"
