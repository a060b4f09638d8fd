package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// floor is the least that a row's work can cost on this machine: no server, no API, no record.
type floor struct {
	name   string
	needs  string // a program, or nothing
	sample sampler
}

func (f *floor) check() (err error) {
	if f.needs != "" {
		_, err = exec.LookPath(f.needs)
	}
	return err
}

var forkExec = &floor{name: "fork and exec", sample: echoes(1)}

// bubblewrap runs n commands at once, each in new namespaces with the host's programs.
func bubblewrap(n int) *floor {
	return &floor{name: "bubblewrap", needs: "bwrap", sample: echoes(n, strings.Fields(`bwrap --unshare-all --die-with-parent
		--ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64
		--proc /proc --dev /dev --tmpfs /tmp`)...)}
}

// echoes times n commands at once on the host, each run through the prefix.
func echoes(n int, prefix ...string) sampler {
	run := func(ctx context.Context, argv ...string) (string, error) {
		return output(ctx, slices.Concat(prefix, argv)...)
	}
	return func(ctx context.Context) (float64, error) {
		return timed(ctx, func(ctx context.Context) error {
			return atOnce(ctx, n, func(ctx context.Context) error { return echo(ctx, run) })
		})
	}
}

// writeAndSync is the rate at which the disk takes n bytes for good, as it must a task's log.
func writeAndSync(n size) *floor {
	return &floor{name: "write and sync", sample: func(ctx context.Context) (float64, error) {
		file, err := os.CreateTemp("", "sandlot-bench-")
		if err != nil {
			return 0, err
		}
		ms, err := timed(ctx, func(context.Context) error {
			_, err := io.CopyBuffer(struct{ io.Writer }{file}, newPayload(n), make([]byte, mib))
			return errors.Join(err, file.Sync())
		})
		return n.mebibytes() / (ms / 1000), errors.Join(err, file.Close(), os.Remove(file.Name()))
	}}
}

// output runs a program on the host and returns its stdout.
func output(ctx context.Context, argv ...string) (string, error) {
	stdout, err := exec.CommandContext(ctx, argv[0], argv[1:]...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", argv[0], err, exit.Stderr)
	}
	return string(stdout), err
}
