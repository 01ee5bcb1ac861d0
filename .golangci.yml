version: "2"
linters:
  default: standard
  enable: [copyloopvar, depguard, gocritic, misspell, nolintlint, predeclared, reassign, unparam, wastedassign]
  settings:
    depguard:
      rules:
        # The floors, from the bottom. Each may import the packages of ours that it lists, and any library.
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/model]
          deny: &ours [{pkg: ringsync, desc: see the floors in docs/dev/architecture.md}]
        sys:
          files: ["**/internal/sys/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/model, ringsync/internal/sys]
          deny: *ours
        engine-and-walk:
          files: ["**/engine/**", "**/walk/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/sys, ringsync/engine]
          deny: *ours
        content:
          files: ["**/internal/content/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/model, ringsync/internal/sys, ringsync/internal/content]
          deny: *ours
        tree:
          files: ["**/internal/tree/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/model, ringsync/internal/sys, ringsync/engine, ringsync/walk, ringsync/internal/content, ringsync/internal/tree]
          deny: *ours
        request-and-wording:
          files: ["**/internal/request/**", "**/internal/wording/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/model, ringsync/internal/sys, ringsync/engine, ringsync/walk, ringsync/internal/content, ringsync/internal/tree]
          deny: *ours
        core:
          files: ["**/internal/core/**", "!**/sourcetest/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/model, ringsync/internal/sys, ringsync/engine, ringsync/walk, ringsync/internal/content, ringsync/internal/tree, ringsync/internal/request, ringsync/internal/core]
          deny: *ours
        op:
          files: ["**/internal/op/**", "**/verify/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/model, ringsync/internal/sys, ringsync/engine, ringsync/walk, ringsync/internal/content, ringsync/internal/tree, ringsync/internal/request, ringsync/internal/core, ringsync/internal/wording, ringsync/internal/op]
          deny: *ours
        remote-and-run:
          files: ["**/internal/remote/**", "**/internal/run/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/model, ringsync/internal/sys, ringsync/engine, ringsync/walk, ringsync/internal/content, ringsync/internal/tree, ringsync/internal/request, ringsync/internal/core, ringsync/internal/wording, ringsync/internal/op, ringsync/internal/remote]
          deny: *ours
        # serve.go is the far end itself, snapshot_output.go prints the values of op/snapshot, and choosing.go
        # must learn whether a user's name is known before it hands a command over to rsync.
        front:
          files: ["**/internal/front/**", "**/dirsync/**", "!**/cli/serve.go", "!**/cli/snapshot_output.go", "!**/rsync/choosing.go", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/model, ringsync/internal/sys, ringsync/engine, ringsync/walk, ringsync/internal/content, ringsync/internal/tree, ringsync/internal/request, ringsync/internal/wording, ringsync/internal/run, ringsync/internal/teach, ringsync/internal/front]
          deny: *ours
        teach:
          files: ["**/internal/teach/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/model, ringsync/internal/sys, ringsync/engine, ringsync/internal/tree/operand, ringsync/internal/teach]
          deny: *ours
        examples:
          files: ["**/examples/**", "!$test"]
          list-mode: lax
          allow: [ringsync/examples]
          deny: *ours
        second-program:
          files: ["$all", "!**/internal/bench/**", "!**/cmd/ringsync-bench/**", "!**/internal/test/**", "!**/sourcetest/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: ringsync/internal/bench, desc: no copy needs it}
            - {pkg: ringsync/internal/test, desc: it is for tests}

        # These make no system calls, so they may not import the means.
        pure:
          files: ["**/internal/model/{meta,plan,diff}/*.go", "**/internal/core/tune/*.go", "**/internal/content/delta/*.go", "!$test"]
          list-mode: strict
          allow: [cmp, encoding/binary, iter, maps, math, path$, slices, strings, sync, time, github.com/zeebo/xxh3, golang.org/x/text, ringsync/internal/model]
        pure-loop:
          files: ["**/internal/model/event/*.go", "**/internal/core/{mirror,prune}/*.go", "!$test"]
          list-mode: strict
          allow: [context, errors, io/fs, maps, path$, slices, strings, sync, time, ringsync/internal/model, ringsync/internal/content/index$, ringsync/internal/core/dest$, ringsync/internal/core/prune$, ringsync/internal/core/record$, ringsync/internal/core/source$, ringsync/internal/core/tune$, ringsync/walk$]
        no-sentences:
          files: ["**/internal/core/**", "**/internal/model/{meta,plan,diff,event,problem}/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: ringsync/internal/model/text, desc: "the core reports codes, and wording makes the sentences"}]
        source-and-dest:
          files: ["**/internal/core/{source,dest}/**", "!**/sourcetest/**", "!$test"]
          list-mode: lax
          allow: [ringsync/internal/core/dest/]
          deny: [{pkg: ringsync/internal/core, desc: neither knows the other}]
        source-only-reads:
          files: ["**/internal/core/source/**", "!$test"]
          list-mode: lax
          deny: [{pkg: ringsync/internal/core/dest, desc: a source only reads}]
        only-through-job:
          files: ["$all", "!**/internal/core/**", "!**/op/inventory/output.go", "!**/op/snapshot/{stale,repair_metadata}.go"] # which save a manifest, keep last good copies, and mend them
          list-mode: lax
          deny:
            - {pkg: ringsync/internal/core/dest, desc: write through job}
            - {pkg: ringsync/internal/core/prune, desc: delete through job}
            - {pkg: ringsync/internal/core/mirror, desc: sync through job}
        move:
          files: ["$all", "!**/internal/op/op.go", "!**/internal/op/transfer/run.go", "!**/internal/remote/run.go"]
          list-mode: lax
          deny: [{pkg: ringsync/internal/op/move, desc: only move and --remove-source-files may change a source}]
        static:
          files: ["$all", "!$test"]
          list-mode: lax
          deny:
            - {pkg: net$, desc: "it links the C library, and then the binary cannot be uploaded"}
            - {pkg: os/user, desc: "it links the C library, and then the binary cannot be uploaded"}
  exclusions:
    rules:
      # Files that were written are closed explicitly; a deferred Close only frees.
      - linters: [errcheck]
        source: 'defer (\w+\.Close|os\.RemoveAll)\('
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
