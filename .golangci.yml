version: "2"
linters:
  default: standard
  enable: [copyloopvar, depguard, gocritic, misspell, nolintlint, predeclared, reassign, unparam, wastedassign]
  settings:
    depguard:
      rules:
        # These make no system calls, so they may not import the means.
        meta:
          files: ["**/internal/meta/*.go", "!$test"]
          list-mode: strict
          allow: [cmp, encoding/binary, iter, slices, strings]
        plan:
          files: ["**/internal/plan/*.go", "!$test"]
          list-mode: strict
          allow: [slices, strings, golang.org/x/text, ringsync/internal/meta$, ringsync/internal/problem$]
        tune:
          files: ["**/internal/tune/*.go", "!$test"]
          list-mode: strict
          allow: [math, time]
        event:
          files: ["**/internal/event/*.go", "!$test"]
          list-mode: strict
          allow: [context, slices, sync, ringsync/internal/meta$, ringsync/internal/plan$, ringsync/internal/problem$]
        mirror:
          files: ["**/internal/mirror/*.go", "!$test"]
          list-mode: strict
          allow: [errors, io/fs, maps, slices, sync, time, ringsync/internal/dest$, ringsync/internal/event$, ringsync/internal/meta$, ringsync/internal/plan$, ringsync/internal/problem$, ringsync/internal/prune$, ringsync/internal/source$, ringsync/internal/tune$]
        prune:
          files: ["**/internal/prune/*.go", "!$test"]
          list-mode: strict
          allow: [errors, path, slices, strings, sync, ringsync/internal/dest$, ringsync/internal/event$, ringsync/internal/meta$, ringsync/internal/plan$, ringsync/internal/problem$, ringsync/walk$]
        # None of these may import wording, text or a front end.
        problem:
          files: ["**/internal/problem/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, ringsync/internal/meta$]
        source:
          files: ["**/internal/source/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys/unix, ringsync/internal/digest$, ringsync/engine$, ringsync/internal/fsx$, ringsync/internal/meta$, ringsync/internal/operand$, ringsync/internal/patch$, ringsync/internal/plan$, ringsync/internal/problem$, ringsync/walk$]
        dest:
          files: ["**/internal/dest/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys/unix, github.com/zeebo/xxh3, ringsync/internal/digest$, ringsync/internal/event$, ringsync/internal/fsx$, ringsync/internal/lines$, ringsync/internal/manifest$, ringsync/internal/meta$, ringsync/internal/operand$, ringsync/internal/patch$, ringsync/internal/plan$, ringsync/internal/problem$]
        preflight:
          files: ["**/internal/preflight/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys/unix, ringsync/internal/dest$, ringsync/internal/fsx$, ringsync/internal/lines$, ringsync/internal/manifest$, ringsync/internal/operand$, ringsync/internal/plan$, ringsync/internal/problem$, ringsync/walk$]
        job:
          files: ["**/internal/job/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys/unix, golang.org/x/time/rate, ringsync/internal/dest$, ringsync/internal/digest$, ringsync/engine$, ringsync/internal/event$, ringsync/internal/fsx$, ringsync/internal/meta$, ringsync/internal/mirror$, ringsync/internal/operand$, ringsync/internal/plan$, ringsync/internal/preflight$, ringsync/internal/problem$, ringsync/internal/prune$, ringsync/internal/source$, ringsync/walk$]
        delta:
          files: ["**/internal/delta/*.go", "!$test"]
          list-mode: strict
          allow: [encoding/binary, math/bits, slices, sync, github.com/zeebo/xxh3]
        wire:
          files: ["**/internal/wire/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/klauspost/compress/zstd, github.com/zeebo/xxh3, golang.org/x/time/rate]
        static:
          files: ["$all", "!$test"]
          list-mode: lax
          deny:
            - {pkg: net$, desc: "it links the C library, and then the binary cannot be uploaded"}
            - {pkg: os/user, desc: "it links the C library, and then the binary cannot be uploaded"}
        diff:
          files: ["**/internal/diff/*.go", "!$test"]
          list-mode: strict
          allow: [maps, path, slices, ringsync/internal/event$, ringsync/internal/meta$, ringsync/internal/plan$]
        move:
          files: ["$all", "!**/internal/cli/move.go", "!**/internal/rsync/writing.go"]
          list-mode: lax
          deny:
            - {pkg: ringsync/internal/move, desc: only move and --remove-source-files may change a source}
        front-ends:
          files: ["**/internal/cli/*.go", "**/internal/rsync/*.go", "**/internal/watch/*.go", "**/internal/snapshot/*.go", "**/internal/move/*.go", "**/internal/remote/**/*.go", "**/internal/remote/*.go", "**/dirsync/*.go"]
          list-mode: lax
          deny:
            - {pkg: ringsync/internal/dest, desc: a front end writes only through job}
            - {pkg: ringsync/internal/prune, desc: a front end deletes only through job}
            - {pkg: ringsync/internal/mirror, desc: a front end runs a sync through job}
  exclusions:
    rules:
      # Files that were written are closed explicitly; a deferred Close only frees.
      - linters: [errcheck]
        source: 'defer (\w+\.Close|os\.RemoveAll)\('
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
