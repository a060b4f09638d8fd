package commands

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guest/accounts"
	"github.com/sandlot/sandlot/internal/guest/proc"
	"github.com/sandlot/sandlot/internal/guest/resolve"
	"github.com/sandlot/sandlot/internal/wire"
)

var errNotFound = errors.New("command not found")

// check reports what would keep spec from starting and is the caller's fault.
func (t *Table) check(spec wire.Spec) error {
	if spec.Root && !t.workload.AllowsRoot() {
		return api.Errorf(api.CodeForbidden, "user: this instance was started without root allowed")
	}
	return asCaller(spec, func() error {
		dir, err := t.openCwd(spec.Cwd)
		if err != nil {
			return err
		}
		return dir.Close()
	})
}

func (t *Table) launch(id string, spec wire.Spec) (*proc.Process, *stdio, error) {
	if spec.Root && !t.workload.AllowsRoot() {
		return nil, nil, t.check(spec)
	}
	home := api.RootHomeDir
	if spec.User != "" {
		login, err := accounts.Find(spec.User)
		if err != nil {
			return nil, nil, err
		}
		spec.As, home = &login.Account, login.Home
	}
	argv := spec.Argv
	if len(argv) == 0 {
		argv = []string{shell(), "-c", "--", spec.Script}
	}
	start := proc.Spec{Command: id, Argv: argv, Root: spec.Root, Terminal: spec.Terminal != nil}
	var streams *stdio
	err := asCaller(spec, func() (err error) {
		if start.Dir, err = t.openCwd(spec.Cwd); err != nil {
			return err
		}
		env := t.environment(spec, home, start.Dir.Name())
		for name, value := range env {
			start.Env = append(start.Env, name+"="+value)
		}
		if start.Path, err = lookPath(argv[0], env["PATH"], start.Dir); err != nil {
			return fmt.Errorf("%s: %w", argv[0], err)
		}
		streams, err = newStdio(spec)
		return err
	})
	defer start.Dir.Close()
	if err != nil {
		return nil, nil, err
	}

	start.Stdio = streams.child
	if as := spec.As; as != nil && spec.Root {
		start.As = &syscall.Credential{Uid: as.UID, Gid: as.GID, Groups: as.Groups}
		for _, fd := range streams.child[1:] {
			_ = unix.Fchown(fd, int(as.UID), int(as.GID)) // only opening /dev/stdout depends on it
		}
	}
	process, err := t.workload.Start(start)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #! line, which execvp gives to sh
		start.Path, start.Argv = "/bin/sh", append([]string{"sh", start.Path}, argv[1:]...)
		process, err = t.workload.Start(start)
	}
	streams.closeChild()
	if err != nil {
		streams.close()
		return nil, nil, fmt.Errorf("%s: %w", argv[0], err)
	}
	return process, streams, nil
}

func asCaller(spec wire.Spec, fn func() error) error {
	if spec.Root {
		return fn()
	}
	return proc.AsUser(fn)
}

// environment takes the home folder of a spec with Root.
func (t *Table) environment(spec wire.Spec, home, cwd string) map[string]string {
	at := t.workload.Places()
	env := map[string]string{"HOME": at.Home, "USER": api.UserName, "SHELL": shell(), "PWD": cwd}
	if spec.Root {
		env["HOME"], env["USER"] = home, cmp.Or(spec.User, api.RootName)
	}
	env["LOGNAME"] = env["USER"]
	if spec.Terminal != nil {
		env["TERM"] = "xterm-256color"
	}
	maps.Copy(env, t.env)
	if !spec.Root {
		keepPackages(env, at.Home)
	}
	for name, value := range spec.Env {
		if strings.HasPrefix(value, wire.RunDir+"/") { // one of the guest's own files, as the server knows it
			value = at.Resolve(value)
		}
		env[name] = value
	}
	if bin := at.Resolve(wire.BinDir); onPath(t.env["PATH"], bin) && !onPath(env["PATH"], bin) { // a PATH of the command's own
		env["PATH"] = strings.TrimPrefix(env["PATH"]+":"+bin, ":")
	}
	return env
}

func onPath(path, folder string) bool { return strings.Contains(":"+path+":", ":"+folder+":") }

func shell() string {
	for _, path := range []string{"/bin/bash", "/usr/bin/bash"} {
		if unix.Access(path, unix.F_OK) == nil {
			return path
		}
	}
	return "/bin/sh"
}

func (t *Table) openCwd(cwd string) (*os.File, error) {
	cwd = t.workload.Places().Resolve(cwd)
	// The last dot needs the right to enter the folder, which O_PATH alone doesn't.
	fd, err := resolve.Open(unix.AT_FDCWD, cwd+"/.", unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY})
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "cwd: %s: %v", filepath.Clean(cwd), err)
	}
	return os.NewFile(uintptr(fd), filepath.Clean(cwd)), nil
}

// lookPath finds a program as a shell in the folder cwd would.
func lookPath(name, path string, cwd *os.File) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	err := errNotFound
	for dir := range strings.SplitSeq(path, ":") {
		candidate := filepath.Join(dir, name)
		var stat unix.Stat_t
		if unix.Fstatat(int(cwd.Fd()), candidate, &stat, 0) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		if stat.Mode&0o111 != 0 {
			return candidate, nil
		}
		err = syscall.EACCES
	}
	return "", err
}
