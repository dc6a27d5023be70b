version: "2"

run:
  build-tags: [apps, bench, parity, release, servers, soak]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      # The layers of docs/architecture.md, from the bottom. Each may import only itself and what it lists.
      rules:
        base:
          files: ["${config-path}/internal/base/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
          deny: &upwards
            - pkg: github.com/replicant-cdc/replicant
              desc: it is not in a lower layer; see docs/architecture.md
        values:
          files: ["${config-path}/offsets/**", "${config-path}/settings/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
          deny: *upwards
        events:
          files: ["${config-path}/events/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
            - github.com/replicant-cdc/replicant/events
          deny: *upwards
        status:
          files: ["${config-path}/status/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
            - github.com/replicant-cdc/replicant/events
            - github.com/replicant-cdc/replicant/status
          deny: *upwards
        shared:
          files: ["${config-path}/internal/conn/**", "${config-path}/internal/core/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
            - github.com/replicant-cdc/replicant/events
            - github.com/replicant-cdc/replicant/status
            - github.com/replicant-cdc/replicant/internal/conn
            - github.com/replicant-cdc/replicant/internal/core
          deny: *upwards
        shape:
          files: ["${config-path}/internal/shape/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
            - github.com/replicant-cdc/replicant/events
            - github.com/replicant-cdc/replicant/internal/conn
            - github.com/replicant-cdc/replicant/internal/core
            - github.com/replicant-cdc/replicant/internal/shape
          deny: *upwards
        format:
          files: ["${config-path}/internal/format/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
            - github.com/replicant-cdc/replicant/events
            - github.com/replicant-cdc/replicant/status
            - github.com/replicant-cdc/replicant/internal/conn
            - github.com/replicant-cdc/replicant/internal/core
            - github.com/replicant-cdc/replicant/internal/shape
            - github.com/replicant-cdc/replicant/internal/format
          deny: *upwards
        source:
          files: ["${config-path}/replicant/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
            - github.com/replicant-cdc/replicant/events
            - github.com/replicant-cdc/replicant/status
            - github.com/replicant-cdc/replicant/internal/conn
            - github.com/replicant-cdc/replicant/internal/core
            - github.com/replicant-cdc/replicant/replicant
          deny: *upwards
        emit:
          files: ["${config-path}/emit/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
            - github.com/replicant-cdc/replicant/events
            - github.com/replicant-cdc/replicant/status
            - github.com/replicant-cdc/replicant/internal/conn
            - github.com/replicant-cdc/replicant/internal/core
            - github.com/replicant-cdc/replicant/internal/shape
            - github.com/replicant-cdc/replicant/internal/format
            - github.com/replicant-cdc/replicant/emit
          deny: *upwards
        apply:
          files:
            - "${config-path}/apply/**"
            - "!${config-path}/apply/verify/**"
            - "!${config-path}/apply/plan/**"
            - "!${config-path}/apply/internal/survey/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
            - github.com/replicant-cdc/replicant/events
            - github.com/replicant-cdc/replicant/status
            - github.com/replicant-cdc/replicant/internal/conn
            - github.com/replicant-cdc/replicant/internal/core
            - github.com/replicant-cdc/replicant/internal/shape
            - github.com/replicant-cdc/replicant/internal/format
            - github.com/replicant-cdc/replicant/apply
          deny: *upwards
        both-ends:
          files:
            - "${config-path}/apply/verify/**"
            - "${config-path}/apply/plan/**"
            - "${config-path}/apply/internal/survey/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
            - github.com/replicant-cdc/replicant/events
            - github.com/replicant-cdc/replicant/status
            - github.com/replicant-cdc/replicant/internal/conn
            - github.com/replicant-cdc/replicant/internal/core
            - github.com/replicant-cdc/replicant/internal/shape
            - github.com/replicant-cdc/replicant/internal/format
            - github.com/replicant-cdc/replicant/apply
            - github.com/replicant-cdc/replicant/replicant$
          deny: *upwards
        stream:
          files: ["${config-path}/stream/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/replicant-cdc/replicant/internal/base
            - github.com/replicant-cdc/replicant/offsets
            - github.com/replicant-cdc/replicant/settings
            - github.com/replicant-cdc/replicant/events
            - github.com/replicant-cdc/replicant/status
            - github.com/replicant-cdc/replicant/internal/core
            - github.com/replicant-cdc/replicant/replicant$
            - github.com/replicant-cdc/replicant/stream
          deny: *upwards
        app:
          files: ["${config-path}/internal/app/**", "${config-path}/cmd/**", "!$test"]
          deny:
            - pkg: github.com/replicant-cdc/replicant/integration
              desc: it is for tests
        no-cobra:
          files: ["$all", "!${config-path}/cmd/**"]
          deny:
            - pkg: github.com/spf13
              desc: commands and flags belong in cmd
        no-mysql:
          files:
            - "${config-path}/stream/**"
            - "${config-path}/cmd/**"
            - "${config-path}/internal/app/checkpoint/**"
            - "${config-path}/internal/app/identity/**"
            - "${config-path}/internal/app/launch/**"
            - "${config-path}/internal/core/supervisor/**"
            - "${config-path}/internal/core/tracker/**"
            - "!$test"
          deny:
            - pkg: github.com/replicant-cdc/replicant/internal/conn/mysqlconn
              desc: ask the source
            - pkg: github.com/replicant-cdc/replicant/internal/core/state
              desc: the source describes its own checkpoint
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      # Comments are written where they give a reason, not on every exported name.
      - comments
      # Close, Flush, os.Remove and printing may go unchecked.
      - std-error-handling
    rules:
      # Test helpers take the values that today's cases happen to share.
      - path: _test\.go
        linters: [unparam]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/replicant-cdc/replicant]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
