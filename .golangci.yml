version: "2"

run:
  timeout: 10m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - nilnesserr
    - nolintlint
    - rowserrcheck
  exclusions:
    presets:
      - std-error-handling
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks: [all, -QF*, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022]
    # One rule for each layer of docs/architecture.md, from the ground up. A layer
    # imports itself and those below. Tests and the entry points import anything.
    depguard:
      rules:
        ground:
          list-mode: lax
          files: ["**/internal/{vector,types,memory,scratch,opstats,config,fault}/**", "${base-path}/stats/**", "!$test"]
          deny: &upward
            - pkg: github.com/spillway-db/spillway
              desc: imports point down the layers
          allow:
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
        compute:
          list-mode: lax
          files: ["**/internal/{expr,function,aggregate,scanfilter,rows,runs,spool}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
        data:
          list-mode: lax
          files: ["**/internal/{catalog,segment,tablestats,format,blob}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/tablestats
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
        planning:
          list-mode: lax
          files: ["**/internal/{plan,bind,optimize,sql}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/tablestats
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/plan
            - github.com/spillway-db/spillway/internal/bind
            - github.com/spillway-db/spillway/internal/optimize
            - github.com/spillway-db/spillway/internal/sql$
        execution:
          list-mode: lax
          files: ["**/internal/{exec,physical}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/tablestats
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/plan
            - github.com/spillway-db/spillway/internal/bind
            - github.com/spillway-db/spillway/internal/optimize
            - github.com/spillway-db/spillway/internal/sql$
            - github.com/spillway-db/spillway/internal/exec
            - github.com/spillway-db/spillway/internal/physical
        services:
          list-mode: lax
          files: ["**/internal/{rpc,session,auth,result}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/tablestats
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/plan
            - github.com/spillway-db/spillway/internal/bind
            - github.com/spillway-db/spillway/internal/optimize
            - github.com/spillway-db/spillway/internal/sql$
            - github.com/spillway-db/spillway/internal/exec
            - github.com/spillway-db/spillway/internal/physical
            - github.com/spillway-db/spillway/internal/rpc
            - github.com/spillway-db/spillway/internal/session
            - github.com/spillway-db/spillway/internal/auth
            - github.com/spillway-db/spillway/internal/result
        roles:
          list-mode: lax
          files: ["**/internal/{broker,server,controller,stream}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/tablestats
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/plan
            - github.com/spillway-db/spillway/internal/bind
            - github.com/spillway-db/spillway/internal/optimize
            - github.com/spillway-db/spillway/internal/sql$
            - github.com/spillway-db/spillway/internal/exec
            - github.com/spillway-db/spillway/internal/physical
            - github.com/spillway-db/spillway/internal/rpc
            - github.com/spillway-db/spillway/internal/session
            - github.com/spillway-db/spillway/internal/auth
            - github.com/spillway-db/spillway/internal/result
            - github.com/spillway-db/spillway/internal/broker
            - github.com/spillway-db/spillway/internal/server
            - github.com/spillway-db/spillway/internal/controller
            - github.com/spillway-db/spillway/internal/stream
        front-ends:
          list-mode: lax
          files: ["**/internal/frontend/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/tablestats
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/plan
            - github.com/spillway-db/spillway/internal/bind
            - github.com/spillway-db/spillway/internal/optimize
            - github.com/spillway-db/spillway/internal/sql$
            - github.com/spillway-db/spillway/internal/exec
            - github.com/spillway-db/spillway/internal/physical
            - github.com/spillway-db/spillway/internal/rpc
            - github.com/spillway-db/spillway/internal/session
            - github.com/spillway-db/spillway/internal/auth
            - github.com/spillway-db/spillway/internal/result
            - github.com/spillway-db/spillway/internal/broker
            - github.com/spillway-db/spillway/internal/server
            - github.com/spillway-db/spillway/internal/controller
            - github.com/spillway-db/spillway/internal/stream
            - github.com/spillway-db/spillway/internal/frontend
        unplaced:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!$test"
            - "!**/internal/{vector,types,memory,scratch,opstats,config,fault}/**"
            - "!**/internal/{expr,function,aggregate,scanfilter,rows,runs,spool}/**"
            - "!**/internal/{catalog,segment,tablestats,format,blob}/**"
            - "!**/internal/{plan,bind,optimize,sql}/**"
            - "!**/internal/{exec,physical}/**"
            - "!**/internal/{rpc,session,auth,result}/**"
            - "!**/internal/{broker,server,controller,stream}/**"
            - "!**/internal/{engine,frontend,sqltest}/**"
          deny:
            - pkg: github.com/spillway-db/spillway
              desc: give this package a layer in .golangci.yml
