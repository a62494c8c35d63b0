version: "2"

run:
  timeout: 10m
  build-tags: [slow]
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/skein-hpc/skein]

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - dupl
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - modernize
    - nilerr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign

  exclusions:
    presets: [std-error-handling]

  settings:
    gocognit:
      min-complexity: 30
    gocritic:
      # These two misread the code that cgo generates.
      disabled-checks: [dupSubExpr, underef]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: error-strings
        - name: exported
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unexported-return
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
        - name: var-naming

    depguard:
      rules:
        unsafe:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!${base-path}/internal/{coding/kernel,cuda,memory,testkit/cudatest,transport/mpi}/**"
            - "!${base-path}/preload/**"
            - "!${base-path}/bench/library/peer.go"
          deny:
            - {pkg: unsafe$, desc: "internal/memory has byte views"}
        library:
          list-mode: lax
          files: [$all, "!$test", "!${base-path}/{bench,cmd,examples,test,vecop/gonumvec}/**"]
          deny:
            - {pkg: github.com/spf13, desc: "importing the library must not link the command's dependencies"}
            - {pkg: gonum.org, desc: "importing the library must not link the command's dependencies"}

        # The layers of docs/architecture.md, from the bottom.
        layer-coding:
          list-mode: lax
          files: ["${base-path}/{codec,internal/coding,internal/memory}/**", "!$test"]
          deny: &upwards
            - {pkg: github.com/skein-hpc/skein, desc: "imports point down the layers"}
          allow:
            - github.com/skein-hpc/skein/internal/coding
            - github.com/skein-hpc/skein/internal/memory
        layer-transport:
          list-mode: lax
          files: ["${base-path}/internal/transport/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/skein-hpc/skein/internal/coding/kernel
            - github.com/skein-hpc/skein/internal/memory
            - github.com/skein-hpc/skein/internal/transport
        layer-cuda:
          list-mode: lax
          files: ["${base-path}/internal/cuda/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/skein-hpc/skein/internal/cuda
        layer-settings:
          list-mode: lax
          files: ["${base-path}/internal/{config,report}/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/skein-hpc/skein/codec
            - github.com/skein-hpc/skein/internal/config
            - github.com/skein-hpc/skein/internal/memory
            - github.com/skein-hpc/skein/internal/report
        layer-plan:
          list-mode: lax
          files: ["${base-path}/internal/engine/plan/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/skein-hpc/skein/internal/transport/topology
        layer-channel:
          list-mode: lax
          files: ["${base-path}/internal/engine/channel/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/skein-hpc/skein/internal/coding
            - github.com/skein-hpc/skein/internal/memory
            - github.com/skein-hpc/skein/internal/transport
        layer-executor:
          list-mode: lax
          files: ["${base-path}/internal/engine/executor/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/skein-hpc/skein/codec
            - github.com/skein-hpc/skein/internal/coding
            - github.com/skein-hpc/skein/internal/engine/history
            - github.com/skein-hpc/skein/internal/memory
        layer-engine:
          list-mode: lax
          files: ["${base-path}/internal/engine/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/skein-hpc/skein/codec
            - github.com/skein-hpc/skein/internal/coding
            - github.com/skein-hpc/skein/internal/config
            - github.com/skein-hpc/skein/internal/engine
            - github.com/skein-hpc/skein/internal/memory
            - github.com/skein-hpc/skein/internal/report
            - github.com/skein-hpc/skein/internal/transport
        layer-library-parts:
          list-mode: lax
          files: ["${base-path}/internal/{check,encoded,lifetime}/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/skein-hpc/skein/codec
            - github.com/skein-hpc/skein/internal/memory
            - github.com/skein-hpc/skein/internal/report
            - github.com/skein-hpc/skein/internal/transport
        layer-root:
          list-mode: lax
          files: ["${base-path}/*.go", "!$test"]
          deny:
            - {pkg: github.com/skein-hpc/skein/gpu, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/phase, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/halo, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/tree, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/mesh, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/vecop, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/skeintest, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/preload, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/cmd, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/examples, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/bench, desc: "imports point down the layers"}
        layer-gpu:
          list-mode: lax
          files: ["${base-path}/gpu/**", "!$test"]
          deny:
            - {pkg: github.com/skein-hpc/skein/phase, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/halo, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/tree, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/mesh, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/vecop, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/skeintest, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/preload, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/cmd, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/examples, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/bench, desc: "imports point down the layers"}
        layer-patterns:
          list-mode: lax
          files: ["${base-path}/{phase,halo,tree,mesh,internal/pattern,vecop,skeintest,rankdebug}/**", "!$test"]
          deny:
            - {pkg: github.com/skein-hpc/skein/preload, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/cmd, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/examples, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/bench, desc: "imports point down the layers"}
        layer-preload:
          list-mode: lax
          files: ["${base-path}/preload/**", "!$test"]
          deny:
            - {pkg: github.com/skein-hpc/skein/cmd, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/examples, desc: "imports point down the layers"}
            - {pkg: github.com/skein-hpc/skein/bench, desc: "imports point down the layers"}
