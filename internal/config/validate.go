package config

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/policy"
	"github.com/sandlot/sandlot/internal/variable"
)

const (
	maxRunning = 1_000_000
	maxLogMB   = 1 << 20
)

// Validate reports every setting that is out of bounds, by its key.
func (c Config) Validate() error {
	return errors.Join(
		address("listen", c.Listen),
		require(c.Driver != "", "driver: must not be empty"),
		// The URL may hold a password, so it isn't quoted.
		require(c.Database == "" || strings.HasPrefix(c.Database, "postgres://") || strings.HasPrefix(c.Database, "postgresql://"),
			"database: must be a postgres:// URL, or empty for SQLite"),
		require((c.TLS.CertFile == "") == (c.TLS.KeyFile == ""), "tls.cert_file and tls.key_file: set both or neither"),
		noNUL("data", c.Data),
		noNUL("tls.cert_file", c.TLS.CertFile),
		noNUL("tls.key_file", c.TLS.KeyFile),
		oneOf("log.level", c.Log.Level, "debug", "info", "warn", "error"),
		oneOf("log.format", c.Log.Format, "text", "json"),
		between("limits.max_running", c.Limits.MaxRunning, 1, maxRunning),
		between("limits.log_mb", c.Limits.LogMB, 1, maxLogMB),
		between("limits.min_free_mb", c.Limits.MinFreeMB, 0, api.MaxDiskMB),
		limit("sandbox.cpus", c.Sandbox.CPUs, api.MinCPUs, api.MaxCPUs),
		limit("sandbox.memory_mb", c.Sandbox.MemoryMB, api.MinMemoryMB, api.MaxMemoryMB),
		limit("sandbox.pids", c.Sandbox.PIDs, api.MinPIDs, api.MaxPIDs),
		limit("sandbox.idle_pause_ms", c.Sandbox.IdlePauseMS, api.MinIntervalMS, api.MaxDurationMS),
		limit("sandbox.idle_stop_ms", c.Sandbox.IdleStopMS, api.MinIntervalMS, api.MaxDurationMS),
		between("limits.max_lifetime_ms", c.Limits.MaxLifetimeMS, api.MinIntervalMS, api.MaxDurationMS),
		folders("host_image.folders", c.HostImage.Folders),
		folders("host_image.path", c.HostImage.Path),
		require(!strings.Contains(strings.Join(c.HostImage.Path, ""), ":"), "host_image.path: give one folder in each entry, with no colon"),
		between("retention.audit_ms", c.Retention.AuditMS, 1, 10*api.MaxDurationMS),
		variable.Validate("env", c.Env),
		policy.Validate("command_policy.", c.CommandPolicy),
		between("retention.events_ms", c.Retention.EventsMS, 1, api.MaxDurationMS),
		between("retention.logs_ms", c.Retention.LogsMS, 1, api.MaxDurationMS),
		between("retention.trash_ms", c.Retention.TrashMS, 0, api.MaxDurationMS),
		c.Cluster.validate(),
		c.Console.validate(),
		c.OIDC.validate(),
		c.Egress.validate(),
		c.Secrets.validate(),
		c.Pool.validate(),
		c.Previews.validate(),
		c.Browser.validate(),
		c.Images.validate(),
		c.Checkpoints.validate(),
		c.Mounts.validate(),
		c.Blobs.validate(),
		c.Volumes.validate(),
		c.Repos.validate(),
		c.Checkouts.validate(),
		c.Worktrees.validate(),
		c.Knowledge.validate(),
		c.Artifacts.validate(),
		c.Docker.validate(),
		c.Kubernetes.validate(),
		c.Modules.validate(),
	)
}

func require(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func address(key, v string) error {
	_, port, err := net.SplitHostPort(v)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return require(err == nil, "%s: must be HOST:PORT, such as %s, not %q", key, Default().Listen, v)
}

func noNUL(key, v string) error {
	return require(!strings.ContainsRune(v, 0), "%s: must not hold a NUL", key)
}

func oneOf(key, v string, allowed ...string) error {
	return require(slices.Contains(allowed, v), "%s: must be one of %s, not %q", key, strings.Join(allowed, ", "), v)
}

func between[T int | int64](key string, v, lo, hi T) error {
	return require(lo <= v && v <= hi, "%s: must be from %v to %v, not %v", key, lo, hi, v)
}

func limit[T int64 | float64](key string, v, lo, hi T) error {
	return require(v == 0 || lo <= v && v <= hi, "%s: must be from %v to %v, or 0 for no limit, not %v", key, lo, hi, v)
}

func folders(key string, paths []string) error {
	for _, p := range paths {
		if !filepath.IsAbs(p) || filepath.Clean(p) == "/" || strings.ContainsRune(p, 0) {
			return fmt.Errorf("%s: %q must be the path of a folder other than /", key, p)
		}
	}
	return nil
}
