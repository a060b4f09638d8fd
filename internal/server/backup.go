package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/backup"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/datadir"
)

// A backup holds every workspace's files, and perhaps the key. So it is no part of the API: only
// the data folder's socket serves it, whose owner could read all that anyway.
const (
	backupPath    = "/backup"
	backupFailure = "Sandlot-Failure" // a trailer
)

// BackupOptions says what a backup leaves out.
type BackupOptions struct{ NoVolumes, NoKey bool }

func (s *services) addBackup() error {
	s.doors = append(s.doors, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, onSocket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr); !onSocket || r.URL.Path != backupPath || r.Method != http.MethodPost {
				next.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Trailer", backupFailure)
			if err := s.serveBackup(w, r); err != nil {
				w.Header().Set(backupFailure, strings.ReplaceAll(fmt.Sprintf("%.1000s", err), "\n", "; "))
			}
		})
	})
	return nil
}

func (s *services) serveBackup(w io.Writer, r *http.Request) (err error) {
	ctx, call, err := s.Auth.Admit(r.Context(), auth.Credentials{Secret: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}, auth.Operation{Action: "createBackup"})
	if err != nil {
		return err
	}
	defer call.End()
	defer func() { call.Record(err) }()
	const what = "take a backup"
	if actor, err := auth.Principal(ctx, what); err != nil || !actor.Operator {
		return cmp.Or(err, actor.RequireOperator(what))
	}
	key, err := sealingKey(s.config, s.dir)
	o := backup.Options{Checkpoints: hasOwnStorage(s.config)}
	o.Volumes = o.Checkpoints && r.FormValue("no_volumes") != "true"
	if err == nil && r.FormValue("no_key") != "true" && s.config.Secrets.KeyFile == "" {
		o.KeyFile, err = os.ReadFile(s.dir.Path(keyFile))
	}
	if err != nil {
		return err
	}
	return backup.Create(ctx, w, backup.Source{DB: s.db, Blobs: s.blobs, Layers: s.layers, Checkpoints: s.Checkpoints, Driver: s.config.Driver, Key: key}, o)
}

// hasOwnStorage reports whether the driver's volumes and checkpoints are ours, and not a provider's.
func hasOwnStorage(c config.Config) bool {
	_, builtIn := driverKinds()[c.Driver]
	return builtIn
}

// Backup writes a backup of the installation in a data folder, and checks it on the way. If no
// server is running there, it runs one meanwhile.
func Backup(ctx context.Context, o Options, what BackupOptions, out io.Writer) (report backup.Report, _ error) {
	dir, err := openInstalled(o.Config)
	if err != nil {
		return report, err
	}
	stop, err := ensureServer(ctx, o, dir)
	if err != nil {
		return report, err
	}
	defer stop()
	token, err := readLine(dir.TokenFile())
	if err != nil {
		return report, err
	}
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://localhost%s?no_volumes=%t&no_key=%t", backupPath, what.NoVolumes, what.NoKey), nil)
	req.Header.Set("Authorization", "Bearer "+cmp.Or(strings.TrimSpace(os.Getenv("SANDLOT_TOKEN")), token))
	socket := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dir.Dial(ctx) }}
	reply, err := socket.RoundTrip(req)
	if err != nil {
		return report, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return report, fmt.Errorf("the server answered %s; if it is an earlier Sandlot than this one, restart it", reply.Status)
	}
	report, err = backup.Verify(io.TeeReader(reply.Body, out))
	if failure := cmp.Or(reply.Trailer.Get(backupFailure), reply.Header.Get(backupFailure)); failure != "" {
		err = errors.New(failure)
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the server ended before the backup did")
	}
	return report, err
}

// openInstalled returns a data folder that a server has used with these settings.
func openInstalled(c config.Config) (datadir.Dir, error) {
	if _, err := os.Stat(filepath.Join(c.Data, installationFile)); err != nil {
		return datadir.Dir{}, fmt.Errorf("there is no installation in %s; name its data folder with --data (%w)", c.Data, errors.Unwrap(err))
	}
	return datadir.Open(c.Data)
}

// requireDatabase refuses settings with which a new SQLite database would be made.
func requireDatabase(c config.Config, dir datadir.Dir) error {
	if _, err := os.Stat(dir.Path(sqliteFile)); c.Database == "" && err != nil {
		return fmt.Errorf("%s has no %s; name the installation's database with --database or --config", dir.Path(), sqliteFile)
	}
	return nil
}

// ensureServer starts a server in this process, unless one answers on the folder's socket.
func ensureServer(ctx context.Context, o Options, dir datadir.Dir) (stop func(), _ error) {
	if conn, err := dir.Dial(ctx); err == nil {
		return func() { conn.Close() }, nil // until then, a shared server has a client
	}
	if err := requireDatabase(o.Config, dir); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	ready, ended := make(chan struct{}), make(chan error, 1)
	o.Shared, o.Ready = true, func(string, string) { close(ready) }
	go func() { ended <- Run(ctx, o) }()
	select {
	case <-ready:
		return func() {
			cancel()
			<-ended
		}, nil
	case err := <-ended:
		cancel()
		return nil, cmp.Or(err, ctx.Err())
	}
}
