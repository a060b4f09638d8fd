package process

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/process/unisolated"
)

var _ driver.Surveyor = (*Driver)(nil)

// HasProgram implements driver.Surveyor.
func (d *Driver) HasProgram(_ context.Context, image, program string) (bool, error) {
	if err := d.Check(driver.Spec{Image: image}); err != nil {
		return false, err
	}
	isProgram := func(path string) bool {
		_, err := exec.LookPath(path)
		return err == nil
	}
	if filepath.IsAbs(program) {
		return isProgram(program), nil
	}
	return slices.ContainsFunc(d.opts.path(), func(dir string) bool { return isProgram(filepath.Join(dir, program)) }), nil
}

// FreeSpace implements driver.Surveyor.
func (d *Driver) FreeSpace(context.Context) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(d.root, &stat)
	return int64(stat.Bavail) * stat.Bsize, os.NewSyscallError("statfs", err)
}

// Doctor reports what the driver would do on this machine, by starting a guest in a root of its own.
func Doctor(ctx context.Context, opts Options) []api.Check {
	const cure = "Use the native driver."
	trial := api.Check{Name: "process driver", Required: true, OK: true, Detail: "a guest starts and ends"}
	if err := try(ctx, opts); err != nil {
		trial.OK, trial.Detail, trial.Fix = false, err.Error(), "It needs Linux 5.8 or later, /proc, and a dir under [volumes] that it can write."
	}
	git := api.Check{Name: "checkpoints", OK: true, Detail: "they are commits, made with git"}
	if err := requireGit(); err != nil {
		git.OK, git.Detail, git.Fix = false, err.Error(), "Install git."
	}
	return []api.Check{
		trial,
		{Name: "isolation", Detail: unisolated.Warning, Fix: cure},
		{Name: "enforcement", Detail: "limits, hardened mode, network policies, images, mounts and the browser are refused", Fix: cure},
		git,
	}
}

func try(ctx context.Context, opts Options) (err error) {
	if opts.Dir, err = os.MkdirTemp(opts.Dir, "trial-"); err != nil {
		return err
	}
	opts.Installation = ident.New()
	defer os.RemoveAll(opts.Dir)
	if opts.Root != "" {
		defer os.RemoveAll(filepath.Join(opts.Root, opts.Installation))
	}
	d, err := New(opts)
	if err != nil {
		return err
	}
	id := ident.New()
	return errors.Join(d.Start(ctx, driver.Spec{Sandbox: id, Instance: id}), d.Destroy(context.WithoutCancel(ctx), id))
}
