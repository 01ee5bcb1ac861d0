version: "2"
linters:
  default: standard
  enable: [copyloopvar, gocritic, misspell, nolintlint, predeclared, reassign, unparam, wastedassign]
  exclusions:
    rules:
      # Files that were written are closed explicitly; a deferred Close only frees.
      - linters: [errcheck]
        source: 'defer (\w+\.Close|os\.RemoveAll)\('
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
