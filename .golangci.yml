version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - lll
    - misspell
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      locale: UK
      # Comments only: identifiers and symbol names follow the libraries' spelling.
      mode: restricted
      ignore-rules:
        - color # the package image/color
        - funneled # MPI_THREAD_FUNNELED
  exclusions:
    rules:
      # A bare deferred Close is for what is only read. Files are written
      # through internal/atomicfile, which checks the error.
      - linters: [errcheck]
        source: '^\s*defer [\w.]+\.Close\(\)'

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
