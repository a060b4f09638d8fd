package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/native/boot"
	"github.com/sandlot/sandlot/internal/native/cgroup"
)

// The guest gets no cgroup namespace: it would hide the workload's cgroup, which the guest must
// start commands in. Each command gets its own.
const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS

// Start implements driver.Driver.
func (d *Driver) Start(ctx context.Context, spec driver.Spec) error {
	if err := d.Check(spec); err != nil {
		return err
	}
	if spec.Root == nil && !isHostImage(spec.Image) {
		return api.Errorf(api.CodeNotFound, "image: the layers of %q weren't given", spec.Image)
	}
	in, group := d.instance(spec.Instance), d.group(spec.Instance)
	err := in.create(group.Dirs())
	if errors.Is(err, fs.ErrExist) {
		if err = d.Destroy(ctx, spec.Instance); err == nil {
			err = in.create(group.Dirs())
		}
	}
	if err != nil {
		return err
	}

	// A guest gives up when its channel closes, so a crash from here on leaves none running.
	channel, err := d.launch(in, group, spec)
	if err != nil {
		return diagnose(err)
	}
	defer channel.Close()
	defer context.AfterFunc(ctx, func() { _ = channel.SetDeadline(time.Now()) })()

	var root root
	defer root.trees.Close()
	if err := d.prepareRoot(spec, &root); err != nil {
		return err
	}
	// The guest builds its root while the assignment is prepared. If it fails and leaves, a send
	// fails too, but its own account is the better one.
	root.layout.AsRoot = d.ids.privileged
	sendErr := boot.Send(channel, root.layout, root.trees)
	var files boot.Files
	defer files.Close()
	assignment, err := d.assign(spec, group, &files)
	if err != nil {
		return err
	}
	if assignment.Seed = root.seeding != ""; sendErr == nil {
		sendErr = boot.Send(channel, assignment, files)
	}
	if sendErr != nil && !errors.Is(sendErr, unix.EPIPE) && !errors.Is(sendErr, unix.ECONNRESET) {
		return sendErr
	}
	var ready boot.Ready
	if _, err := boot.Receive(channel, &ready); err != nil {
		return diagnose(fmt.Errorf("the guest didn't come up (%w): %s", err, in.lastWords()))
	}
	if ready.Error != "" {
		return diagnose(errors.New(ready.Error))
	}
	if err := root.started(); err != nil || !overlaid(spec) {
		return err
	}
	return d.limit(spec)
}

func (d *Driver) group(instance string) cgroup.Group {
	return d.cgroups.Group("sandlot-" + d.opts.Installation + "-" + instance)
}

// launch starts the guest, and returns the channel on which it awaits its orders.
func (d *Driver) launch(in instance, group cgroup.Group, spec driver.Spec) (*os.File, error) {
	var opened boot.Files
	defer opened.Close()
	var errs []error
	keep := func(f *os.File, err error) *os.File {
		opened.Add(f)
		errs = append(errs, err)
		return f
	}
	null := keep(os.Open(os.DevNull))
	log := keep(os.OpenFile(in.path(logFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	listener := keep(in.listen())

	// Given the maps of ids, Go would copy the server's memory, to have the child wait for them. That
	// takes milliseconds, and more as the server grows. So the guest gets them after its exec.
	sys := &syscall.SysProcAttr{Cloneflags: namespaces | unix.CLONE_VFORK | unix.CLONE_VM, Setsid: true, AmbientCaps: d.ids.capabilities(spec)}
	if d.cgroups.HasLeaves() {
		errs = append(errs, group.MakeV2(d.ids.guestOwner()))
		sys.UseCgroupFD, sys.CgroupFD = true, int(keep(os.Open(group.GuestDir())).Fd())
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}

	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	err = unix.SetNonblock(pair[0], true)
	ours, theirs := os.NewFile(uintptr(pair[0]), "boot"), keep(os.NewFile(uintptr(pair[1]), "boot"), nil)
	var pid int
	if err == nil {
		pid, err = execProgram(boot.BootArg, sys, null, log, log, theirs, listener, d.program)
	}
	if err != nil {
		ours.Close()
		return nil, fmt.Errorf("making the namespaces: %w", err)
	}
	if err := cmp.Or(d.ids.mapIDs(pid, spec), in.recordGuest(pid)); err != nil {
		ours.Close()
		_, _ = unix.Wait4(pid, nil, 0, nil)
		return nil, err
	}
	return ours, nil
}

func (d *Driver) assign(spec driver.Spec, group cgroup.Group, files *boot.Files) (boot.Assignment, error) {
	a := boot.Assignment{Hostname: spec.Sandbox, MemoryMB: spec.Resources.MemoryMB, AllowRoot: spec.AllowRoot || spec.RootOnly}
	tasks, err := group.MakeV1()
	if err != nil {
		return a, err
	}
	if a.Bin, err = d.assignBin(spec, files); err != nil {
		return a, err
	}
	errs := []error{group.Limit(spec.Resources), d.assignMounts(spec, &a, files)}
	open := func(path string, flags int) boot.FD {
		if path == "" {
			return 0
		}
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0)
		if err != nil {
			errs = append(errs, &fs.PathError{Op: "open", Path: path, Err: err})
			return 0
		}
		return files.Add(os.NewFile(uintptr(fd), path))
	}
	for _, path := range tasks {
		a.Tasks = append(a.Tasks, open(path, unix.O_WRONLY))
	}
	a.MemoryEvents = open(group.Events(cgroup.Memory), unix.O_RDONLY)
	a.MemoryStat = open(group.MemoryStat(), unix.O_RDONLY)
	a.PIDEvents = open(group.Events(cgroup.PIDs), unix.O_RDONLY)
	if d.cgroups.HasLeaves() {
		a.Cgroup, err = d.ids.source(group.WorkDir(), nil, files)
	}
	return a, errors.Join(append(errs, err)...)
}
