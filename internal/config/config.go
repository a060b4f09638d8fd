// Package config holds the server's settings and reads them from TOML.
package config

import (
	"runtime"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/netclass"
)

// FileName is the settings file that is looked for in the data folder.
const FileName = "sandlot.toml"

// Config is every setting of a server. Start from Default or Load.
type Config struct {
	File     string `toml:"-"` // the file that was loaded, if any
	Listen   string `toml:"listen"`
	Data     string `toml:"data"` // the data folder; the command line fills it in when it is empty
	Driver   string `toml:"driver"`
	Database string `toml:"database"` // a postgres:// URL, or empty for SQLite in the data folder

	Cluster   Cluster   `toml:"cluster"`
	TLS       TLS       `toml:"tls"`
	Log       Log       `toml:"log"`
	Limits    Limits    `toml:"limits"`
	Sandbox   Sandbox   `toml:"sandbox"`
	Pool      Pool      `toml:"pool"`
	HostImage HostImage `toml:"host_image"`
	Retention Retention `toml:"retention"`
	Webhooks  Webhooks  `toml:"webhooks"`
	Metrics   Metrics   `toml:"metrics"`
	Console   Console   `toml:"console"`
	OIDC      OIDC      `toml:"oidc"`

	Egress      Egress      `toml:"egress"`
	Secrets     Secrets     `toml:"secrets"`
	Previews    Previews    `toml:"previews"`
	Browser     Browser     `toml:"browser"`
	Images      Images      `toml:"images"`
	Checkpoints Checkpoints `toml:"checkpoints"`
	Mounts      Mounts      `toml:"mounts"`
	Blobs       Blobs       `toml:"blobs"`
	Volumes     Volumes     `toml:"volumes"`
	Repos       Repos       `toml:"repos"`
	Checkouts   Checkouts   `toml:"checkouts"`
	Worktrees   Worktrees   `toml:"worktrees"`
	Knowledge   Knowledge   `toml:"knowledge"`
	Artifacts   Artifacts   `toml:"artifacts"`
	Docker      Docker      `toml:"docker"`
	Kubernetes  Kubernetes  `toml:"kubernetes"`
	Modules     Modules     `toml:"modules"`

	Env           map[string]string `toml:"env"`            // variables for every command, beneath all others
	CommandPolicy api.CommandPolicy `toml:"command_policy"` // the organisation's
}

// TLS makes Listen serve HTTPS. Both files are PEM, and both or neither are set.
type TLS struct {
	CertFile string `toml:"cert_file"`
	KeyFile  string `toml:"key_file"`
}

// Log shapes the server's own log.
type Log struct {
	Level  string `toml:"level"`  // debug, info, warn or error
	Format string `toml:"format"` // text or json
}

// Limits bounds what the server takes on.
type Limits struct {
	MaxRunning    int   `toml:"max_running"`     // instances at once
	LogMB         int64 `toml:"log_mb"`          // output kept for each command
	MinFreeMB     int64 `toml:"min_free_mb"`     // the disk space that preflight asks for
	MaxLifetimeMS int64 `toml:"max_lifetime_ms"` // caps lifecycle.max_lifetime_ms, and is an ephemeral sandbox's by default
}

// Sandbox holds what applies to every sandbox. Its limits are defaults, and zero means none.
type Sandbox struct {
	AllowRoot bool    `toml:"allow_root"`
	CPUs      float64 `toml:"cpus"`
	MemoryMB  int64   `toml:"memory_mb"`
	PIDs      int64   `toml:"pids"`

	IdlePauseMS int64 `toml:"idle_pause_ms"`
	IdleStopMS  int64 `toml:"idle_stop_ms"`
}

// HostImage adds toolchains to the image that is made of the machine's own programs.
type HostImage struct {
	Folders []string `toml:"folders"` // shown read-only, at the same path
	Path    []string `toml:"path"`    // added to PATH
}

// Retention says how long things are kept.
type Retention struct {
	TrashMS  int64 `toml:"trash_ms"`  // the volume of a deleted sandbox
	LogsMS   int64 `toml:"logs_ms"`   // a command's output, once it has ended and any result is delivered
	EventsMS int64 `toml:"events_ms"` // an event, with its webhook deliveries
	AuditMS  int64 `toml:"audit_ms"`  // an entry of the audit trail
}

// Webhooks says where webhooks may reach, beyond public addresses.
type Webhooks struct {
	AllowPrivate []netclass.Range `toml:"allow_private"`
}

// Metrics says who may read /metrics.
type Metrics struct {
	Open bool `toml:"open"` // anybody, and not only operators
}

func defaultDriver() string {
	if runtime.GOOS == "linux" {
		return "native"
	}
	return "docker"
}

// Default returns the settings of a server that was given none.
func Default() Config {
	return Config{
		Listen:    "127.0.0.1:7263",
		Driver:    defaultDriver(),
		Log:       Log{Level: "info", Format: "text"},
		Limits:    Limits{MaxRunning: 1000, LogMB: 256, MinFreeMB: 256, MaxLifetimeMS: 24 * 60 * 60 * 1000},
		Sandbox:   Sandbox{CPUs: 2, MemoryMB: 2048, PIDs: 1024, IdlePauseMS: 15 * 60 * 1000, IdleStopMS: 4 * 60 * 60 * 1000},
		Retention: Retention{TrashMS: 7 * 24 * 60 * 60 * 1000, LogsMS: 30 * 24 * 60 * 60 * 1000, EventsMS: 30 * 24 * 60 * 60 * 1000, AuditMS: 90 * 24 * 60 * 60 * 1000},

		Cluster:     defaultCluster(),
		Console:     defaultConsole(),
		OIDC:        defaultOIDC(),
		Egress:      defaultEgress(),
		Secrets:     defaultSecrets(),
		Previews:    defaultPreviews(),
		Browser:     defaultBrowser(),
		Images:      defaultImages(),
		Checkpoints: defaultCheckpoints(),
		Mounts:      defaultMounts(),
		Blobs:       defaultBlobs(),
		Volumes:     defaultVolumes(),
		Repos:       defaultRepos(),
		Checkouts:   defaultCheckouts(),
		Worktrees:   defaultWorktrees(),
		Knowledge:   defaultKnowledge(),
		Artifacts:   defaultArtifacts(),
		Docker:      defaultDocker(),
		Kubernetes:  defaultKubernetes(),
	}
}
