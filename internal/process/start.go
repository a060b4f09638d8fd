package process

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/guest/proc"
	"github.com/sandlot/sandlot/internal/places"
	"github.com/sandlot/sandlot/internal/process/resident"
	"github.com/sandlot/sandlot/internal/volume"
	"github.com/sandlot/sandlot/internal/wire"
)

var usualPath = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/local/go/bin"}

func (o Options) path() []string { return slices.Concat(o.Path, usualPath) }

// Start implements driver.Driver.
func (d *Driver) Start(ctx context.Context, spec driver.Spec) error {
	if err := d.Check(spec); err != nil {
		return err
	}
	in, folder := d.instance(spec.Instance), d.folder(spec.Sandbox)
	if _, err := os.Lstat(in.dir); err == nil {
		if err := d.Destroy(ctx, spec.Instance); err != nil {
			return err
		}
	}
	at := places.Places{Workspace: filepath.Join(folder, volume.Workspace), Home: filepath.Join(folder, volume.Home), Run: in.path(runDir)}
	for _, dir := range []string{at.Workspace, at.Home, at.Run, in.path(tempDir)} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return explain("making the sandbox's folders", err)
		}
	}
	env := map[string]string{
		"PATH": at.Resolve(wire.BinDir) + ":" + strings.Join(d.opts.path(), ":"), "LANG": "C.UTF-8", "TMPDIR": in.path(tempDir),
		"SANDLOT_WORKSPACE_DIR":   at.Workspace,
		"GIT_CEILING_DIRECTORIES": folder, // the root may lie in somebody's repository
	}
	if account, err := user.Current(); err == nil {
		env["USER"], env["LOGNAME"] = account.Username, account.Username
	}
	return in.launch(ctx, resident.Orders{Host: proc.Host{Family: in.family, Places: at}, Env: env})
}

// launch starts the guest in a session of its own, with nothing of the server's environment.
func (in instance) launch(ctx context.Context, orders resident.Orders) error {
	encoded, err := json.Marshal(orders)
	if err != nil {
		return err
	}
	lock, err := in.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	listener, err := in.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	log, err := os.Create(in.path(logFile))
	if err != nil {
		return err
	}
	defer log.Close()
	answer, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer answer.Close()

	guest := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{resident.Program, resident.Arg, filepath.Base(in.dir)},
		Env: []string{"GOMAXPROCS=2"}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		Stdin: bytes.NewReader(encoded), Stdout: theirs, Stderr: log, ExtraFiles: []*os.File{listener, lock},
	}
	err = guest.Start()
	theirs.Close()
	if err != nil {
		return fmt.Errorf("starting the guest: %w", err)
	}
	go guest.Wait() //nolint:errcheck // only reaps it
	defer context.AfterFunc(ctx, func() { _ = guest.Process.Kill() })()
	if _, err := io.ReadFull(answer, make([]byte, len(resident.Ready))); err != nil {
		words, _ := os.ReadFile(log.Name())
		return fmt.Errorf("the guest didn't come up (%w): %.500s", err, bytes.TrimSpace(words))
	}
	return nil
}
