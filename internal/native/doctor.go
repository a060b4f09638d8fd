package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/guest/confine"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/native/cgroup"
)

const minimumKernel = "5.12"

const delegationCure = "run it as root, in a systemd login session, or in a cgroup delegated to it alone (Delegate=yes)"

// Doctor reports what the driver can enforce here. It starts a real sandbox to find out, in a
// folder of its own beneath opts.Dir.
func Doctor(ctx context.Context, opts Options) []api.Check {
	checks := []api.Check{checkKernel(sysctl("kernel/osrelease"))}
	trial := api.Check{Name: "sandbox", Required: true}
	var egress []api.Check
	d, err := newTrialDriver(opts)
	if d != nil {
		defer os.RemoveAll(d.opts.Dir)
		defer d.Close()
		spec := driver.Spec{Sandbox: ident.New(), Instance: ident.New()}
		if err = d.Start(ctx, spec); err == nil {
			egress = append(egress, d.checkEgress(ctx, spec.Instance))
		}
		err = errors.Join(err, d.Destroy(ctx, spec.Instance), d.RemoveVolume(ctx, spec.Sandbox))
	}
	if err != nil {
		trial.Detail = "a trial sandbox failed: " + err.Error()
		_, trial.Fix = obstacle(sysctl, os.Geteuid(), executable())
	} else {
		trial.OK, trial.Detail = true, "a trial sandbox started, with its own namespaces and a seccomp filter"
	}
	checks = append(append(checks, trial), egress...)
	if d != nil {
		checks = append(checks, d.checks()...)
	}
	return checks
}

func newTrialDriver(opts Options) (d *Driver, err error) {
	if opts.Dir, err = os.MkdirTemp(opts.Dir, "doctor-"); err != nil {
		return nil, err
	}
	opts.Installation = "doctor"
	if d, err = New(opts); err != nil {
		return nil, errors.Join(err, os.RemoveAll(opts.Dir))
	}
	return d, nil
}

func (d *Driver) checks() []api.Check {
	either := func(name string, ok bool, yes, no, fix string) api.Check {
		if ok {
			return api.Check{Name: name, OK: true, Detail: yes}
		}
		return api.Check{Name: name, Detail: no, Fix: fix}
	}
	identity := fmt.Sprintf("sandboxes run as your own id, %d, which they see as %d", os.Geteuid(), api.UserID)
	if d.ids.privileged {
		identity = fmt.Sprintf("sandboxes run as the unprivileged ids from %d", firstHostID)
	}
	checks := []api.Check{{Name: "identity", OK: true, Detail: identity}}
	for _, c := range []cgroup.Controller{cgroup.CPU, cgroup.Memory, cgroup.PIDs} {
		checks = append(checks, either(string(c)+" limit", d.cgroups.Has(c),
			fmt.Sprintf("enforced by cgroup v%d", d.cgroups.Version(c)),
			"not enforced: there is no writable cgroup with this controller", "To enforce it, "+delegationCure+"."))
	}
	return append(append(checks, d.volumes.checks()...),
		either("pause", d.cgroups.HasLeaves(), "by the cgroup v2 freezer",
			"by SIGSTOP, which a shell's job control notices", "For the freezer, "+delegationCure+"."),
		either("guest signals", d.ids.privileged || confine.ScopesSignals(), "commands can't signal the guest",
			"commands can signal the guest, which ignores them", "For a firmer barrier, use Linux 6.12 with Landlock, or run the server as root."),
	)
}

func checkKernel(release string) api.Check {
	version := func(text string) int {
		var major, minor int
		_, _ = fmt.Sscanf(text, "%d.%d", &major, &minor)
		return major*1000 + minor
	}
	check := api.Check{Name: "kernel", Required: true, OK: version(release) >= version(minimumKernel), Detail: "Linux " + release}
	if !check.OK {
		check.Fix = "Upgrade to Linux " + minimumKernel + " or later."
	}
	return check
}

// diagnose adds the likely cause to a refusal by the kernel.
func diagnose(err error) error {
	if cause, _ := obstacle(sysctl, os.Geteuid(), ""); cause != "" {
		return fmt.Errorf("%w; %s, and `sandlot doctor` prints the cure", err, cause)
	}
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("%w; a container's own seccomp filter may forbid namespaces, see `sandlot doctor`", err)
	}
	return err
}

// obstacle looks for a setting that keeps the user from making user namespaces.
func obstacle(sysctl func(string) string, uid int, program string) (cause, cure string) {
	switch {
	case sysctl("user/max_user_namespaces") == "0":
		return "user namespaces are turned off", "Turn them on:\n\n    sudo sysctl -w user.max_user_namespaces=15000"
	case uid == 0:
		return "", ""
	case sysctl("kernel/unprivileged_userns_clone") == "0":
		return "only root may make user namespaces", "Allow them:\n\n    sudo sysctl -w kernel.unprivileged_userns_clone=1"
	case sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor restricts user namespaces", fmt.Sprintf(apparmorCure, program)
	}
	return "", ""
}

const apparmorCure = `AppArmor restricts user namespaces. Keep the program at this path (build it, since
"go run" moves it), save this profile as /etc/apparmor.d/sandlot, and load it with
"sudo apparmor_parser -r /etc/apparmor.d/sandlot":

abi <abi/4.0>,
include <tunables/global>

profile sandlot %q flags=(unconfined) {
  userns,
}`

func executable() string {
	if path, err := os.Executable(); err == nil {
		return path
	}
	return "/usr/local/bin/sandlot"
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}
