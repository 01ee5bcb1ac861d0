#!/bin/sh
# Builds static archives and .deb packages for amd64 and arm64 in dist/. Needs only Go.
# Usage: packaging/build.sh [VERSION]
set -eu
umask 022
cd "$(dirname "$0")/.."
VERSION=${1:-0.0.0+git$(git log -1 --date=format:%Y%m%d --format=%cd.%h 2>/dev/null || date +%Y%m%d)}
VERSION=${VERSION#v}
changes=$(git status --porcelain 2>/dev/null || :)
VERSION=$VERSION${changes:++dirty}
export VERSION CGO_ENABLED=0

rm -rf dist
mkdir -p dist/stage/completions dist/tools
GOBIN=$PWD/dist/tools go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
go build -o dist/tools/ringsync .
dist/tools/ringsync man >dist/stage/ringsync.1
gzip -9n dist/stage/ringsync.1
ln -s ringsync.1.gz dist/stage/ringsync-rsync.1.gz
for shell in bash zsh fish; do
	dist/tools/ringsync completion $shell >dist/stage/completions/ringsync.$shell
done
ln -s ringsync dist/stage/ringsync-rsync
packaging/manual.sh dist/doc
packaging/notices.sh -tags urfave_cli_no_docs . ./cmd/ringsync-bench >dist/doc/THIRD-PARTY-NOTICES
cp -R dist/doc/. packaging/systemd dist/stage
# Debian's tools look for these two names.
cp dist/doc/THIRD-PARTY-NOTICES dist/doc/copyright
gzip -9n <CHANGELOG.md >dist/doc/changelog.gz

# The tag leaves out a Markdown parser that is never called, and that would slow every start.
for arch in amd64 arm64; do
	GOARCH=$arch go build -tags urfave_cli_no_docs -trimpath -ldflags "-s -w -X ringsync/internal/model/release.packaged=$VERSION" -o dist/tools/$arch/ . ./cmd/ringsync-bench
done

# Each package also has the other processor's ringsync, to upload.
for pair in amd64:arm64 arm64:amd64; do
	arch=${pair%:*} other=${pair#*:}
	name=ringsync_${VERSION}_linux_$arch
	rm -f dist/stage/ringsync-linux-*
	cp dist/tools/"$arch"/* dist/stage
	install -m 644 "dist/tools/$other/ringsync" "dist/stage/ringsync-linux-$other"
	tar -C dist --owner=0 --group=0 --transform "s|^stage|$name|S" -czf "dist/$name.tar.gz" stage
	ARCH=$arch dist/tools/nfpm package --config packaging/nfpm.yaml --packager deb --target dist
done
rm -r dist/doc dist/stage dist/tools
ls dist
