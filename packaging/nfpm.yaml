name: ringsync
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: utils
maintainer: ringsync maintainers
description: |
  copy and verify directory trees, locally and over SSH
  Copies and mirrors directory trees with io_uring, reflinks or plain reads and
  writes, and verifies the copy by hash.
contents:
  - {src: dist/stage/ringsync, dst: /usr/bin/ringsync}
  - {src: dist/stage/ringsync-bench, dst: /usr/bin/ringsync-bench}
  - {src: dist/stage/ringsync-linux-*, dst: /usr/lib/ringsync/}
  - {src: ringsync, dst: /usr/bin/ringsync-rsync, type: symlink}
  - {src: dist/stage/ringsync.1.gz, dst: /usr/share/man/man1/ringsync.1.gz}
  - {src: ringsync.1.gz, dst: /usr/share/man/man1/ringsync-rsync.1.gz, type: symlink}
  - {src: dist/stage/completions/ringsync.bash, dst: /usr/share/bash-completion/completions/ringsync}
  - {src: dist/stage/completions/ringsync.zsh, dst: /usr/share/zsh/vendor-completions/_ringsync}
  - {src: dist/stage/completions/ringsync.fish, dst: /usr/share/fish/vendor_completions.d/ringsync.fish}
  - {src: dist/stage/systemd/ringsync-snapshot@.service, dst: /usr/lib/systemd/system/ringsync-snapshot@.service}
  - {src: dist/stage/systemd/ringsync-snapshot@.timer, dst: /usr/lib/systemd/system/ringsync-snapshot@.timer}
  - {src: dist/stage/systemd/ringsync-check@.service, dst: /usr/lib/systemd/system/ringsync-check@.service}
  - {src: dist/stage/systemd/ringsync-check@.timer, dst: /usr/lib/systemd/system/ringsync-check@.timer}
  - {src: dist/doc, dst: /usr/share/doc/ringsync, type: tree}
