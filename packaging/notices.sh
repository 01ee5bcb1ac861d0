#!/bin/sh
# Prints the licence notices of Go, and of each module that is built into the packages named.
# Usage: packaging/notices.sh [BUILD FLAGS] PACKAGE...
set -eu
export CGO_ENABLED=0 LC_ALL=C
format="{{if .Standard}}Go $(go env GOVERSION)|{{.Root}}|{{.Dir}}
{{- else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}|{{.Module.Dir}}|{{.Dir}}{{end}}"
packages=$(GOARCH=amd64 go list -deps -f "$format" "$@" && GOARCH=arm64 go list -deps -f "$format" "$@")

# A package may have a notice of its own, anywhere between it and the top of its module.
notices=$(printf '%s\n' "$packages" | sort -u | while IFS='|' read -r module top dir; do
	found=
	while [ "${#dir}" -ge "${#top}" ]; do
		for file in "$dir"/LICEN[CS]E* "$dir"/COPYING* "$dir"/NOTICE* "$dir"/PATENTS*; do
			[ -f "$file" ] || continue
			found=yes
			printf '%s: %s|%s\n' "$module" "${file#"$top"/}" "$file"
		done
		dir=${dir%/*}
	done
	[ "$found" ] || { echo "$module has no licence file in $top" >&2; exit 1; }
done)

echo "ringsync's programs contain the following software by others. These notices apply to that software."
printf '%s\n' "$notices" | sort -u | while IFS='|' read -r title file; do
	printf '\n======== %s ========\n\n' "$title"
	cat "$file"
done
