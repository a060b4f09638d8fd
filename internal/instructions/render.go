package instructions

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
)

// rules is the same for every sandbox. It ends within the list on packages.
//
//go:embed rules.md
var rules string

// layout is for a workspace that is the sandbox's own.
//
//go:embed layout.md
var layout string

// facts is what is particular to one sandbox.
type facts struct {
	sandbox   api.Sandbox
	root      bool // a command may ask to be root
	policies  api.CommandPolicies
	network   api.SandboxNetwork
	variables []string // names

	hasCheckouts    bool
	machinesAccount bool // commands have whatever rights that has
}

func (f facts) render() string {
	var d document
	account := "`user` (uid 1000)"
	if f.machinesAccount {
		account = "its usual account"
	}
	d.WriteString("# Your sandbox\n\nYou have a Linux computer of your own. Commands run as " + account + " and start in `/workspace`.\n")
	f.workspace(&d)
	d.WriteString("\n" + rules)
	for _, write := range []func(*document){f.systemPackages, f.limits, f.lifecycle, f.checkouts, f.policy, f.networkPolicy, f.variableNames, f.secrets} {
		write(&d)
	}
	return d.String()
}

func (f facts) workspace(d *document) {
	if !slices.ContainsFunc(f.sandbox.Mounts, api.Mount.IsProject) {
		d.WriteString("\n" + layout)
		return
	}
	d.heading("The user's project")
	d.item("`/workspace` is the user's own folder. They and their editor see each change at once, and you see theirs.")
	d.item("Keep to its layout, and put scratch files in `/tmp`.")
	d.item("Never overwrite, reorganise or delete existing files unless you are asked to.")
}

func (f facts) systemPackages(d *document) {
	switch {
	case f.machinesAccount:
		d.item("Whether `sudo` works depends on the machine. Prefer to install what you need in your home folder.")
	case !f.root || f.sandbox.Hardened:
		d.item("You can't become root, so `sudo` and `apt-get install` fail. Install what you need in your home folder.")
	case f.sandbox.Image == "host":
		d.item("A command may ask to run as root, but the system's folders are read-only even then, so `apt-get install` fails.")
	case f.sandbox.Sudo:
		d.item("`sudo` needs no password, if the image has it: `sudo apt-get install` adds system packages.")
	default:
		d.item("`apt-get install` needs a command that asks to run as root.")
	}
}

func (f facts) limits(d *document) {
	r := f.sandbox.Resources
	d.heading("Limits")
	d.itemIf(r.CPUs != 0, "Processor cores: %v.", r.CPUs)
	d.itemIf(r.MemoryMB != 0, "Memory: %d MiB, files in `/tmp` included. Beyond that, a process is killed.", r.MemoryMB)
	d.itemIf(r.DiskMB != 0, "Disk: %d MiB.", r.DiskMB)
	d.itemIf(r.PIDs != 0, "Processes and threads: %d.", r.PIDs)
	d.item("An ordinary command is stopped after an hour, unless it has a timeout of its own.")
	for _, m := range f.sandbox.Mounts {
		d.itemIf(m.ReadOnly, "%s is read-only.", literal(m.Path))
		d.itemIf(!m.ReadOnly && m.Bucket == nil, "%s is a shared folder: what you change there, you change outside the sandbox.", literal(m.Path))
		d.itemIf(!m.ReadOnly && m.Bucket != nil, "%s is a bucket: a file is uploaded once it is closed. It keeps no links, modes or empty folders.", literal(m.Path))
	}
}

func (f facts) lifecycle(d *document) {
	life := f.sandbox.Lifecycle
	idlePause, idleStop := *cmp.Or(life.IdlePauseMS, new(int64)), *cmp.Or(life.IdleStopMS, new(int64))
	d.heading("Lifecycle")
	d.itemIf(life.Ephemeral, "This sandbox is ephemeral: when it ends, all its files are erased, packages included. Hand over your results before then.")
	d.itemIf(!life.Ephemeral, "`/workspace` and `/home/user` are kept when the sandbox stops. Processes and `/tmp` are not.")
	d.itemIf(idlePause > 0, "It pauses after %s without use, and resumes at the next.", span(idlePause))
	d.itemIf(idleStop > 0, "It stops after %s without use.", span(idleStop))
	d.itemIf(life.OnRunEnd == api.RunEndPause, "It pauses when your run ends or waits for a confirmation, unless a task is running.")
	d.itemIf(life.OnRunEnd == api.RunEndStop, "It stops when your run ends or waits for a confirmation, unless a task is running.")
	d.itemIf(life.HeartbeatIntervalMS > 0, "It needs a heartbeat every %s, and ends after three are missed.", span(life.HeartbeatIntervalMS))
	d.itemIf(life.MaxLifetimeMS > 0, "It ends %s after its start, whatever it is doing.", span(life.MaxLifetimeMS))
	d.itemIf(life.LeaseMS > 0, "It is deleted, with its files, once the program that made it has been gone for %s.", span(life.LeaseMS))
}

var verdicts = map[api.PolicyAction]string{
	api.PolicyAllow:   "allowed",
	api.PolicyConfirm: "held until a person confirms it",
	api.PolicyDeny:    "refused",
}

func (f facts) policy(d *document) {
	d.heading("Command policy")
	if allowsAll(f.policies.Organisation) && allowsAll(f.policies.Workspace) {
		d.item("No command is refused or held.")
		return
	}
	d.item("In each list the first pattern that matches decides, and the stricter list wins. Don't work around a refusal: say what you need.")
	listRules(d, "organisation", f.policies.Organisation)
	listRules(d, "workspace", f.policies.Workspace)
}

func allowsAll(p api.CommandPolicy) bool {
	return len(p.Rules) == 0 && cmp.Or(p.Default, api.PolicyAllow) == api.PolicyAllow
}

func listRules(d *document, owner string, p api.CommandPolicy) {
	if allowsAll(p) {
		return
	}
	d.WriteString("\nThe " + owner + "'s list:\n\n")
	for _, rule := range p.Rules {
		d.itemIf(rule.Reason == "", "%s is %s.", literal(rule.Pattern), verdicts[rule.Action])
		d.itemIf(rule.Reason != "", "%s is %s. The reason given: %s", literal(rule.Pattern), verdicts[rule.Action], literal(rule.Reason))
	}
	d.item("Anything else is %s.", verdicts[cmp.Or(p.Default, api.PolicyAllow)])
}

func (f facts) variableNames(d *document) {
	d.heading("Variables")
	if len(f.variables) == 0 {
		d.item("None is set for you.")
		return
	}
	d.WriteString("Every command has these. Use them by name, and don't print their values.\n\n")
	for _, name := range f.variables {
		d.item("%s", literal(name))
	}
}

func (f facts) secrets(d *document) {
	if len(f.sandbox.Secrets) == 0 {
		return
	}
	d.heading("Secrets")
	d.WriteString("Each of these variables holds a placeholder, which becomes the real credential in the headers of HTTPS requests to its hosts, " +
		"Basic authentication included. It changes when the sandbox stops, so name the variable and don't save its value.\n\n")
	for _, name := range f.sandbox.Secrets {
		d.item("%s", literal(name))
	}
}

// span is a duration without its zero minutes and seconds: 2h, 1h30m, 45s.
func span(ms int64) string {
	text := (time.Duration(ms) * time.Millisecond).String()
	return strings.Replace(strings.Replace(text, "m0s", "m", 1), "h0m", "h", 1)
}
