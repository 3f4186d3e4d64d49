version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, revive, unconvert, usestdlibvars]
  settings:
    errcheck:
      exclude-functions:
        # A bufio.Writer keeps its first error for Flush, and stderr has nowhere to report one.
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteString
        - (*bufio.Writer).WriteByte
        - fmt.Fprintf
        - fmt.Fprintln
    misspell:
      ignore-rules: [optimiser]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-return
        - name: error-strings
        - name: context-as-argument
        - name: unreachable-code
        - name: var-naming
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
