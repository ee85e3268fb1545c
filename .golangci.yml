version: "2"

run:
  timeout: 10m
  build-tags: [full]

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
          files: ["**/internal/{vector,types,memory,scratch,opstats,config,fault,lazy}/**", "!$test"]
          deny: &upward
            - pkg: github.com/spillway-db/spillway
              desc: imports point down the layers
          allow:
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/lazy
            - github.com/spillway-db/spillway/stats
        compute:
          list-mode: lax
          files: ["**/internal/{expr,function,aggregate,scanfilter,rows,runs,spool}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/lazy
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
        data:
          list-mode: lax
          files: ["**/internal/{tablestats,topology,consuming,catalog,keyindex,timeline,upsert,segment,format,blob}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/lazy
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/keyindex
            - github.com/spillway-db/spillway/internal/timeline
            - github.com/spillway-db/spillway/internal/upsert
            - github.com/spillway-db/spillway/internal/consuming
            - github.com/spillway-db/spillway/internal/topology
            - github.com/spillway-db/spillway/internal/tablestats
        planning:
          list-mode: lax
          files: ["**/internal/{plan,bind,optimize,sql}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/lazy
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/keyindex
            - github.com/spillway-db/spillway/internal/timeline
            - github.com/spillway-db/spillway/internal/upsert
            - github.com/spillway-db/spillway/internal/consuming
            - github.com/spillway-db/spillway/internal/topology
            - github.com/spillway-db/spillway/internal/tablestats
            - github.com/spillway-db/spillway/internal/plan
            - github.com/spillway-db/spillway/internal/bind
            - github.com/spillway-db/spillway/internal/optimize
            - github.com/spillway-db/spillway/internal/sql$
        execution:
          list-mode: lax
          files: ["**/internal/{exec,physical}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/lazy
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/keyindex
            - github.com/spillway-db/spillway/internal/timeline
            - github.com/spillway-db/spillway/internal/upsert
            - github.com/spillway-db/spillway/internal/consuming
            - github.com/spillway-db/spillway/internal/topology
            - github.com/spillway-db/spillway/internal/tablestats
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
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/lazy
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/keyindex
            - github.com/spillway-db/spillway/internal/timeline
            - github.com/spillway-db/spillway/internal/upsert
            - github.com/spillway-db/spillway/internal/consuming
            - github.com/spillway-db/spillway/internal/topology
            - github.com/spillway-db/spillway/internal/tablestats
            - github.com/spillway-db/spillway/internal/plan
            - github.com/spillway-db/spillway/internal/bind
            - github.com/spillway-db/spillway/internal/optimize
            - github.com/spillway-db/spillway/internal/sql$
            - github.com/spillway-db/spillway/internal/exec
            - github.com/spillway-db/spillway/internal/physical
            - github.com/spillway-db/spillway/internal/session
            - github.com/spillway-db/spillway/internal/auth
            - github.com/spillway-db/spillway/internal/result
            - github.com/spillway-db/spillway/internal/rpc
        roles:
          list-mode: lax
          files: ["**/internal/{broker,server,controller,stream}/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/lazy
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/keyindex
            - github.com/spillway-db/spillway/internal/timeline
            - github.com/spillway-db/spillway/internal/upsert
            - github.com/spillway-db/spillway/internal/consuming
            - github.com/spillway-db/spillway/internal/topology
            - github.com/spillway-db/spillway/internal/tablestats
            - github.com/spillway-db/spillway/internal/plan
            - github.com/spillway-db/spillway/internal/bind
            - github.com/spillway-db/spillway/internal/optimize
            - github.com/spillway-db/spillway/internal/sql$
            - github.com/spillway-db/spillway/internal/exec
            - github.com/spillway-db/spillway/internal/physical
            - github.com/spillway-db/spillway/internal/session
            - github.com/spillway-db/spillway/internal/auth
            - github.com/spillway-db/spillway/internal/result
            - github.com/spillway-db/spillway/internal/rpc
            - github.com/spillway-db/spillway/internal/broker
            - github.com/spillway-db/spillway/internal/server
            - github.com/spillway-db/spillway/internal/controller
            - github.com/spillway-db/spillway/internal/stream
        front-ends:
          list-mode: lax
          files: ["**/internal/frontend/**", "!$test"]
          deny: *upward
          allow:
            - github.com/spillway-db/spillway/internal/vector
            - github.com/spillway-db/spillway/internal/types
            - github.com/spillway-db/spillway/internal/memory
            - github.com/spillway-db/spillway/internal/scratch
            - github.com/spillway-db/spillway/internal/opstats
            - github.com/spillway-db/spillway/internal/config
            - github.com/spillway-db/spillway/internal/fault
            - github.com/spillway-db/spillway/internal/lazy
            - github.com/spillway-db/spillway/stats
            - github.com/spillway-db/spillway/internal/expr
            - github.com/spillway-db/spillway/internal/function
            - github.com/spillway-db/spillway/internal/aggregate
            - github.com/spillway-db/spillway/internal/scanfilter
            - github.com/spillway-db/spillway/internal/rows
            - github.com/spillway-db/spillway/internal/runs
            - github.com/spillway-db/spillway/internal/spool
            - github.com/spillway-db/spillway/internal/catalog
            - github.com/spillway-db/spillway/internal/segment
            - github.com/spillway-db/spillway/internal/format
            - github.com/spillway-db/spillway/internal/blob
            - github.com/spillway-db/spillway/internal/keyindex
            - github.com/spillway-db/spillway/internal/timeline
            - github.com/spillway-db/spillway/internal/upsert
            - github.com/spillway-db/spillway/internal/consuming
            - github.com/spillway-db/spillway/internal/topology
            - github.com/spillway-db/spillway/internal/tablestats
            - github.com/spillway-db/spillway/internal/plan
            - github.com/spillway-db/spillway/internal/bind
            - github.com/spillway-db/spillway/internal/optimize
            - github.com/spillway-db/spillway/internal/sql$
            - github.com/spillway-db/spillway/internal/exec
            - github.com/spillway-db/spillway/internal/physical
            - github.com/spillway-db/spillway/internal/session
            - github.com/spillway-db/spillway/internal/auth
            - github.com/spillway-db/spillway/internal/result
            - github.com/spillway-db/spillway/internal/rpc
            - github.com/spillway-db/spillway/internal/broker
            - github.com/spillway-db/spillway/internal/server
            - github.com/spillway-db/spillway/internal/controller
            - github.com/spillway-db/spillway/internal/stream
            - github.com/spillway-db/spillway/internal/frontend
        # Within a layer, a package imports only those to its right in that table.
        console:
          files: ["**/internal/frontend/console/**", "!$test"]
          deny: [&shell {pkg: github.com/spillway-db/spillway/internal/frontend/shell}]
        controllerapi:
          files: ["**/internal/frontend/controllerapi/**", "!$test"]
          deny: [*shell, &console {pkg: github.com/spillway-db/spillway/internal/frontend/console}]
        httpapi:
          files: ["**/internal/frontend/httpapi/**", "!$test"]
          deny: [*shell, *console, &controllerapi {pkg: github.com/spillway-db/spillway/internal/frontend/controllerapi}]
        monitor:
          files: ["**/internal/frontend/monitor/**", "!$test"]
          deny: [*shell, *console, *controllerapi, &httpapi {pkg: github.com/spillway-db/spillway/internal/frontend/httpapi}]
        pgwire:
          files: ["**/internal/frontend/pgwire/**", "!$test"]
          deny: [*shell, *console, *controllerapi, *httpapi, &monitor {pkg: github.com/spillway-db/spillway/internal/frontend/monitor}]
        flightsql:
          files: ["**/internal/frontend/flightsql/**", "!$test"]
          deny: [*shell, *console, *controllerapi, *httpapi, *monitor, &pgwire {pkg: github.com/spillway-db/spillway/internal/frontend/pgwire}]
        remote:
          files: ["**/internal/frontend/remote/**", "!$test"]
          deny: [*shell, *console, *controllerapi, *httpapi, *monitor, *pgwire, &flightsql {pkg: github.com/spillway-db/spillway/internal/frontend/flightsql}]
        listen:
          files: ["**/internal/frontend/listen/**", "!$test"]
          deny: [*shell, *console, *controllerapi, *httpapi, *monitor, *pgwire, *flightsql, &remote {pkg: github.com/spillway-db/spillway/internal/frontend/remote}]
        broker:
          files: ["**/internal/broker/**", "!$test"]
          deny: [&server {pkg: github.com/spillway-db/spillway/internal/server}, &controller {pkg: github.com/spillway-db/spillway/internal/controller}]
        server:
          files: ["**/internal/server/**", "!$test"]
          deny: [&broker {pkg: github.com/spillway-db/spillway/internal/broker}, *controller]
        controller:
          files: ["**/internal/controller/**", "!$test"]
          deny: [*broker, *server]
        session:
          files: ["**/internal/session/**", "!$test"]
          deny: [&result {pkg: github.com/spillway-db/spillway/internal/result}]
        auth:
          files: ["**/internal/auth/**", "!$test"]
          deny: [*result, &session {pkg: github.com/spillway-db/spillway/internal/session}]
        exec:
          files: ["**/internal/exec/**", "!$test"]
          deny: [&physical {pkg: github.com/spillway-db/spillway/internal/physical}]
        bind:
          files: ["**/internal/bind/**", "!$test"]
          deny: [&optimize {pkg: github.com/spillway-db/spillway/internal/optimize}]
        plan:
          files: ["**/internal/plan/**", "!$test"]
          deny: [*optimize, &bind {pkg: github.com/spillway-db/spillway/internal/bind}]
        sql:
          files: ["**/internal/sql/**", "!$test"]
          deny: [*optimize, *bind, &plan {pkg: github.com/spillway-db/spillway/internal/plan}]
        segment:
          files: ["**/internal/segment/**", "!$test"]
          deny: [&catalog {pkg: github.com/spillway-db/spillway/internal/catalog}]
        format:
          files: ["**/internal/format/**", "!$test"]
          deny: [*catalog, &segment {pkg: github.com/spillway-db/spillway/internal/segment}]
        blob:
          files: ["**/internal/blob/**", "!$test"]
          deny: [*catalog, *segment, &format {pkg: github.com/spillway-db/spillway/internal/format}]
        expr:
          files: ["**/internal/expr/**", "!$test"]
          deny: [&scanfilter {pkg: github.com/spillway-db/spillway/internal/scanfilter}]
        aggregate:
          files: ["**/internal/aggregate/**", "!$test"]
          deny: [*scanfilter, &expr {pkg: github.com/spillway-db/spillway/internal/expr}]
        function:
          files: ["**/internal/function/**", "!$test"]
          deny: [*scanfilter, *expr, &aggregate {pkg: github.com/spillway-db/spillway/internal/aggregate$}]
        spool:
          files: ["**/internal/spool/**", "!$test"]
          deny: [*scanfilter, *expr, *aggregate, &function {pkg: github.com/spillway-db/spillway/internal/function}]
        runs:
          files: ["**/internal/runs/**", "!$test"]
          deny: [*scanfilter, *expr, *aggregate, *function, &spool {pkg: github.com/spillway-db/spillway/internal/spool}]
        rows:
          files: ["**/internal/rows/**", "!$test"]
          deny: [*scanfilter, *expr, *aggregate, *function, *spool, &runs {pkg: github.com/spillway-db/spillway/internal/runs}]
        vector:
          files: ["**/internal/vector/**", "!$test"]
          deny: [&config {pkg: github.com/spillway-db/spillway/internal/config}]
        memory:
          files: ["**/internal/memory/**", "!$test"]
          deny: [*config, &vector {pkg: github.com/spillway-db/spillway/internal/vector}]
        scratch:
          files: ["**/internal/scratch/**", "!$test"]
          deny: [*config, *vector, &memory {pkg: github.com/spillway-db/spillway/internal/memory}]
        opstats:
          files: ["**/internal/opstats/**", "!$test"]
          deny: [*config, *vector, *memory, &scratch {pkg: github.com/spillway-db/spillway/internal/scratch}]
        types:
          files: ["**/internal/types/**", "!$test"]
          deny: [*config, *vector, *memory, *scratch, &opstats {pkg: github.com/spillway-db/spillway/internal/opstats}]
        fault:
          files: ["**/internal/fault/**", "!$test"]
          deny: [*config, *vector, *memory, *scratch, *opstats, &types {pkg: github.com/spillway-db/spillway/internal/types}]
        lazy:
          files: ["**/internal/lazy/**", "!$test"]
          deny: *upward
        unplaced:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!$test"
            - "!**/internal/{vector,types,memory,scratch,opstats,config,fault,lazy}/**"
            - "!**/internal/{expr,function,aggregate,scanfilter,rows,runs,spool}/**"
            - "!**/internal/{tablestats,topology,consuming,catalog,keyindex,timeline,upsert,segment,format,blob}/**"
            - "!**/internal/{plan,bind,optimize,sql}/**"
            - "!**/internal/{exec,physical}/**"
            - "!**/internal/{rpc,session,auth,result}/**"
            - "!**/internal/{broker,server,controller,stream}/**"
            - "!**/internal/{engine,frontend,sqltest}/**"
          deny:
            - pkg: github.com/spillway-db/spillway
              desc: give this package a layer in .golangci.yml
