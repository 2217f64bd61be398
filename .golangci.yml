version: "2"
run:
  build-tags:
    - older
    - replicas
linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      # Imports point downward, in the order of docs/internals.md. Each rule keeps one package from those below it.
      rules:
        run:
          files: ["**/internal/{commit,stage,rewrite,guard,materialize,cursor,migrate,journal,mode,condition,lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/run}]
        commit:
          files: ["**/internal/{stage,rewrite,guard,materialize,cursor,migrate,journal,mode,condition,lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/commit}]
        stage:
          files: ["**/internal/{rewrite,guard,materialize,cursor,migrate,journal,mode,condition,lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/stage}]
        rewrite:
          files: ["**/internal/{guard,materialize,cursor,migrate,journal,mode,condition,lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/rewrite}]
        guard:
          files: ["**/internal/{materialize,cursor,migrate,journal,mode,condition,lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/guard}]
        materialize:
          files: ["**/internal/{cursor,migrate,journal,mode,condition,lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/materialize}]
        cursor:
          files: ["**/internal/{migrate,journal,mode,condition,lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/cursor}]
        migrate:
          files: ["**/internal/{journal,mode,condition,lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/migrate}]
        journal:
          files: ["**/internal/{mode,condition,lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/journal}]
        mode:
          files: ["**/internal/{condition,lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/mode}]
        condition:
          files: ["**/internal/{lease,insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/condition}]
        lease:
          files: ["**/internal/{insert,schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/lease}]
        insert:
          files: ["**/internal/{schema,validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/insert}]
        schema:
          files: ["**/internal/{validate,dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/schema}]
        validate:
          files: ["**/internal/{dedup,topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/validate}]
        dedup:
          files: ["**/internal/{topology,catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/dedup}]
        topology:
          files: ["**/internal/{catalog,history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/topology}]
        catalog:
          files: ["**/internal/{history,transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/catalog}]
        history:
          files: ["**/internal/{transport,poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/history}]
        transport:
          files: ["**/internal/{poll,report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/transport}]
        poll:
          files: ["**/internal/{report,convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/poll}]
        report:
          files: ["**/internal/{convert,codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/report}]
        convert:
          files: ["**/internal/{codec,ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/convert}]
        codec:
          files: ["**/internal/{ddl,sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/codec}]
        ddl:
          files: ["**/internal/{sqlcast,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/ddl}]
        sqlcast:
          files: ["**/internal/{chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/sqlcast}]
        chtype:
          files: ["**/internal/sqltext/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/chtype}]
        pure:
          files: ["**/internal/{mode,condition,schema,validate,report,sqlcast,convert,codec,ddl,chtype,sqltext}/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/internal/transport}, {pkg: github.com/chsink/chsink/internal/catalog}, {pkg: github.com/chsink/chsink/internal/topology}]
        records:
          files: ["**/*.go", "!**/records/**", "!**/examples/**", "!**/internal/testing/**", "!$test"]
          deny: [{pkg: github.com/chsink/chsink/records}]
        public:
          files: ["**/internal/*/*.go", "!$test"]
          deny: [{pkg: github.com/chsink/chsink$}, {pkg: github.com/chsink/chsink/chtest}, {pkg: github.com/chsink/chsink/internal/testing}]
    staticcheck:
      dot-import-whitelist:
        - github.com/chsink/chsink/internal/testing/e2e
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
