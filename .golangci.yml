version: "2"
linters:
  default: standard
  enable: [copyloopvar, depguard, gocritic, misspell, nolintlint, predeclared, reassign, unparam, wastedassign]
  settings:
    depguard:
      rules:
        # These make no system calls, so they may not import the means.
        meta:
          files: ["**/internal/model/meta/*.go", "!$test"]
          list-mode: strict
          allow: [cmp, encoding/binary, iter, slices, strings]
        plan:
          files: ["**/internal/model/plan/*.go", "!$test"]
          list-mode: strict
          allow: [slices, strings, golang.org/x/text, ringsync/internal/model/meta$, ringsync/internal/model/problem$]
        tune:
          files: ["**/internal/core/tune/*.go", "!$test"]
          list-mode: strict
          allow: [math, time]
        event:
          files: ["**/internal/model/event/*.go", "!$test"]
          list-mode: strict
          allow: [context, slices, sync, ringsync/internal/model/meta$, ringsync/internal/model/plan$, ringsync/internal/model/problem$]
        mirror:
          files: ["**/internal/core/mirror/*.go", "!$test"]
          list-mode: strict
          allow: [errors, io/fs, maps, slices, sync, time, ringsync/internal/core/dest$, ringsync/internal/model/event$, ringsync/internal/model/meta$, ringsync/internal/model/plan$, ringsync/internal/model/problem$, ringsync/internal/core/prune$, ringsync/internal/core/source$, ringsync/internal/core/tune$]
        prune:
          files: ["**/internal/core/prune/*.go", "!$test"]
          list-mode: strict
          allow: [errors, path, slices, strings, sync, ringsync/internal/core/dest$, ringsync/internal/model/event$, ringsync/internal/model/meta$, ringsync/internal/model/plan$, ringsync/internal/model/problem$, ringsync/walk$]
        # None of these may import wording, text or a front end.
        problem:
          files: ["**/internal/model/problem/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, ringsync/internal/model/meta$]
        source:
          files: ["**/internal/core/source/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys/unix, ringsync/internal/content/digest$, ringsync/engine$, ringsync/internal/sys/fsx$, ringsync/internal/model/meta$, ringsync/internal/tree/operand$, ringsync/internal/content/patch$, ringsync/internal/model/plan$, ringsync/internal/model/problem$, ringsync/walk$]
        dest:
          files: ["**/internal/core/dest/*.go", "**/internal/core/dest/**/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, ringsync/internal/core/dest/, golang.org/x/sys/unix, github.com/zeebo/xxh3, ringsync/internal/content/digest$, ringsync/internal/model/event$, ringsync/internal/sys/fsx$, ringsync/internal/content/lines$, ringsync/internal/content/manifest$, ringsync/internal/model/meta$, ringsync/internal/tree/operand$, ringsync/internal/content/patch$, ringsync/internal/model/plan$, ringsync/internal/model/problem$]
        preflight:
          files: ["**/internal/core/preflight/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, ringsync/internal/request$, golang.org/x/sys/unix, ringsync/internal/core/dest$, ringsync/internal/sys/fsx$, ringsync/internal/content/lines$, ringsync/internal/content/manifest$, ringsync/internal/tree/operand$, ringsync/internal/model/plan$, ringsync/internal/model/problem$, ringsync/walk$]
        job:
          files: ["**/internal/core/job/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, ringsync/internal/request$, golang.org/x/sys/unix, golang.org/x/time/rate, ringsync/internal/core/dest$, ringsync/internal/content/digest$, ringsync/engine$, ringsync/internal/model/event$, ringsync/internal/sys/fsx$, ringsync/internal/model/meta$, ringsync/internal/core/mirror$, ringsync/internal/tree/operand$, ringsync/internal/model/plan$, ringsync/internal/core/preflight$, ringsync/internal/model/problem$, ringsync/internal/core/prune$, ringsync/internal/core/source$, ringsync/walk$]
        delta:
          files: ["**/internal/content/delta/*.go", "!$test"]
          list-mode: strict
          allow: [encoding/binary, math/bits, slices, sync, github.com/zeebo/xxh3]
        wire:
          files: ["**/internal/remote/wire/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/klauspost/compress/zstd, github.com/zeebo/xxh3, golang.org/x/time/rate]
        static:
          files: ["$all", "!$test"]
          list-mode: lax
          deny:
            - {pkg: net$, desc: "it links the C library, and then the binary cannot be uploaded"}
            - {pkg: os/user, desc: "it links the C library, and then the binary cannot be uploaded"}
        diff:
          files: ["**/internal/model/diff/*.go", "!$test"]
          list-mode: strict
          allow: [maps, path, slices, ringsync/internal/model/event$, ringsync/internal/model/meta$, ringsync/internal/model/plan$]
        move:
          files: ["$all", "!**/internal/run/*.go", "!**/internal/op/transfer/run.go"]
          list-mode: lax
          deny:
            - {pkg: ringsync/internal/op/move, desc: only move and --remove-source-files may change a source}
        # serve is the far end itself, and snapshot_output.go prints the values of op/snapshot.
        only-through-run:
          files: ["**/internal/front/cli/*.go", "**/dirsync/*.go", "!**/cli/serve.go", "!**/cli/snapshot_output.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: ringsync/internal/core, desc: a front end builds a request and calls run}
            - {pkg: ringsync/internal/op, desc: a front end builds a request and calls run}
            - {pkg: ringsync/internal/remote, desc: only run knows what is far}
        front-ends:
          files: ["**/internal/front/cli/*.go", "**/internal/front/rsync/*.go", "**/internal/op/watch/*.go", "**/internal/op/snapshot/*.go", "**/internal/op/move/*.go", "**/internal/remote/**/*.go", "**/internal/remote/*.go", "**/dirsync/*.go"]
          list-mode: lax
          deny:
            - {pkg: ringsync/internal/core/dest, desc: a front end writes only through job}
            - {pkg: ringsync/internal/core/prune, desc: a front end deletes only through job}
            - {pkg: ringsync/internal/core/mirror, desc: a front end runs a sync through job}
  exclusions:
    rules:
      # Files that were written are closed explicitly; a deferred Close only frees.
      - linters: [errcheck]
        source: 'defer (\w+\.Close|os\.RemoveAll)\('
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
