version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - golang.org/x/sys/unix.Close
        - (*database/sql.Tx).Rollback
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point down: front doors, then services, then the store and the drivers, then the guest.
      rules:
        public:
          files: ["**/api/*.go", "**/client/*.go", "**/driver/*.go", "!$test"]
          deny:
            - { pkg: github.com/sandlot/sandlot/internal, desc: public packages stand alone }
        front-doors:
          files: ["**/internal/rest/**", "**/internal/console/**", "**/internal/preview/door/**", "**/internal/mcp/**", "**/internal/e2b/*.go", "**/internal/e2b/builder/**", "**/internal/e2b/control/**", "**/internal/e2b/envd/**", "**/internal/e2b/interpreter/routes.go", "!$test"]
          deny:
            - { pkg: github.com/sandlot/sandlot/internal/store, desc: only services authorise }
            - { pkg: github.com/sandlot/sandlot/internal/link, desc: only services authorise }
            - { pkg: github.com/sandlot/sandlot/driver, desc: only services authorise }
        inside-door: # whose callers come on a link
          files: ["**/internal/inside/*.go", "!$test"]
          deny:
            - { pkg: github.com/sandlot/sandlot/internal/store, desc: only services authorise }
            - { pkg: github.com/sandlot/sandlot/driver, desc: only services authorise }
        below-front-doors:
          files: ["**/internal/**", "!**/internal/{cli,server,rest}/**", "!$test"]
          deny:
            - { pkg: github.com/sandlot/sandlot/internal/rest, desc: imports point down }
            - { pkg: github.com/sandlot/sandlot/internal/server, desc: imports point down }
            - { pkg: github.com/sandlot/sandlot/internal/cli, desc: imports point down }
        services:
          files: ["**/internal/{artifact,audit,auth,browse,checkout,checkpoint,command,conversation,doctor,e2b/rental,e2b/volumes,e2b/template,egress,event,feature,files,idempotency,image,instructions,knowledge,metrics,mount,policy,preview,quota,repo,sandbox,scope,secret,variable,webhook,worktree}/**", "!$test"]
          deny:
            - { pkg: github.com/sandlot/sandlot/internal/native, desc: services know only the driver contract }
            - { pkg: github.com/sandlot/sandlot/internal/guest, desc: services know only the guest protocol }
        below-services:
          files: ["**/internal/{store,blob,outlog,link,native,process,docker,kube,module,tenant,pool,lineage,volume,guest,wire,netrule,relay,handover}/**", "!$test"]
          deny:
            - { pkg: github.com/sandlot/sandlot/internal/auth, desc: imports point down }
            - { pkg: github.com/sandlot/sandlot/internal/sandbox, desc: imports point down }
            - { pkg: github.com/sandlot/sandlot/internal/command, desc: imports point down }
            - { pkg: github.com/sandlot/sandlot/internal/files, desc: imports point down }
        guest:
          files: ["**/internal/{guest,places,wire,lineage,process/resident,cabundle,handover,relay,backoff,cli/common,cli/inner,tenant/serve,tenant/channel,volume,tarball}/**", "**/internal/tenant/*.go", "**/internal/native/boot/**", "**/cmd/sandlot-guest/**", "!$test"]
          deny:
            - { pkg: net/http, desc: every package that the guest links slows each start }
            - { pkg: database/sql, desc: every package that the guest links slows each start }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sandlot/sandlot]
