package e2e

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestCLIRunIsTransparentAndLeavesNothing(t *testing.T) {
	d := newDesk(t)
	input := make([]byte, 8<<20)
	_, _ = rand.Read(input)
	run := d.command("run", "--", "sh", "-c", `cat; printf '\377\000' >&2; exit 7`).from(bytes.NewReader(input)).start().exits(7)
	if got := run.stdout.String(); got != string(input) {
		t.Errorf("stdout has %d bytes that aren't the input's %d", len(got), len(input))
	}
	if got := run.stderr.String(); got != "\xff\x00" {
		t.Errorf("stderr = %q", got)
	}
	d.prints("", "run", "cat")
	d.prints("-e --help", "run", "printf", "%s %s", "-e", "--help")
	d.command("run", "no-such-program").start().exits(127)
	d.prints("[]\n", "ls", "--json")
}

func TestCLIDoesNotWaitForInputThatTheCommandLeft(t *testing.T) {
	d := newDesk(t)
	silent, _ := openPipe(t)
	d.command("run", "true").from(silent).start().exits(0)
	if got := d.command("run", "head", "-c", "3").from(rand.Reader).start().exits(0).stdout.String(); len(got) != 3 {
		t.Errorf("got %q, want three bytes", got)
	}
}

func TestCLIPassesSettingsOn(t *testing.T) {
	d := newDesk(t).with("MINE=mine")
	d.write(".env", "\ufeff# settings\r\nexport A='one two'\r\nB=file\r\n")
	d.prints("one two,flag,mine,/tmp\n",
		"run", "--env-file", ".env", "-e", "B=flag", "-e", "MINE", "-w", "/tmp", "sh", "-c", "echo $A,$B,$MINE,$PWD")
	d.ok("create", "--name", "box", "-e", "A=sandbox", "-e", "B=sandbox")
	d.prints("sandbox,exec,/tmp\n", "exec", "-e", "B=exec", "box", "-w", "/tmp", "--", "sh", "-c", "echo $A,$B,$PWD")
}

func TestCLISaysWhyACommandWasEnded(t *testing.T) {
	newDesk(t).command("run", "--timeout", "100ms", "sleep", "300").start().exits(128 + int(syscall.SIGTERM)).complains("time")
}

func TestCLIStopsTheCommandWhenInterrupted(t *testing.T) {
	d := newDesk(t)
	const script = `trap 'echo last words; exit' TERM; echo ready; sleep 300 & wait`
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		d.command("run", "sh", "-c", script).start().shows("ready").signal(sig).exits(128 + int(sig)).shows("last words")
		d.prints("", "ls", "-q")
	}
	d.ok("create", "--name", "box")
	d.command("exec", "box", "sh", "-c", script).start().shows("ready").signal(syscall.SIGINT).exits(130)
	d.command("exec", "box", "sh", "-c", "grep -qx sleep /proc/[0-9]*/comm").start().exits(1)
}

func TestCLICleansUpWhenItsOutputIsClosed(t *testing.T) {
	d := newDesk(t)
	r, w := openPipe(t)
	run := d.command("run", "yes")
	run.Stdout = w
	run.start()
	value(io.CopyN(io.Discard, r, 1))(t)
	r.Close()
	if got := run.exits(141).stderr.String(); got != "" {
		t.Errorf("stderr = %q", got)
	}
	d.prints("", "ls", "-q")
}

func TestCLIThatIsKilledLeaksNothing(t *testing.T) {
	d := newDesk(t)
	d.command("run", "sh", "-c", "echo ready; sleep 300").start().shows("ready").signal(os.Kill).exits(-1)
	d.awaitNoServer() // which it doesn't while an instance remains
	d.prints("", "ls", "-q")
}

func TestCLIFailsWhenTheLogDroppedOutput(t *testing.T) {
	d := newDesk(t)
	d.configure("[limits]\nlog_mb = 1")
	d.ok("create", "--name", "box")
	flood := d.command("exec", "box", "head", "-c", "64M", "/dev/zero")
	flood.Stdout = io.Discard
	_ = flood.start().Wait() // it may or may not keep up
	d.refuses("dropped", "logs", "box")
}

func TestCLIFollowsALog(t *testing.T) {
	d := newDesk(t)
	d.ok("create", "--name", "box")
	d.refuses("no command yet", "logs", "box")
	stdin, keyboard := openPipe(t)
	d.command("exec", "box", "sh", "-c", "echo out; read line; echo $line >&2").from(stdin).start().shows("out")
	logs := d.command("logs", "-f", "box").start().shows("out")
	_, _ = io.WriteString(keyboard, "err\n")
	logs.exits(0).shows("out\nerr\n")
	d.prints("err\n", "logs", "--stream", "stderr", "box")
}

func TestCLIExits125ForItsOwnFailures(t *testing.T) {
	d := newDesk(t)
	d.write("bad.env", "A=1\nB='open")
	for command, cause := range map[string]string{
		"frobnicate":                   "unknown command",
		"user frobnicate":              "unexpected argument",
		"completion csh":               "unexpected argument",
		"run":                          "missing",
		"run --frob true":              "--frob",
		"run --memory lots true":       "--memory",
		"run --cpus -1 true":           "cpus",
		"run --timeout -5s true":       "--timeout",
		"run --env-file bad.env true":  "bad.env: line 2",
		"run -e UNSET_HERE true":       "UNSET_HERE",
		"run --copy absent true":       "absent",
		"run --dir absent true":        "absent",
		"run --copy . --dir . true":    "choose one",
		"run echo \xff":                "UTF-8",
		"create --image No-Such-Image": "No-Such-Image",
		"exec box":                     "command is missing",
		"exec nobody true":             "nobody",
		"logs nobody":                  "nobody",
		"cp a b":                       "SANDBOX:PATH",
		"serve --listen 7263":          "listen",
		"serve --config absent.toml":   "absent.toml",
	} {
		if command == "run --dir absent true" && !declares(t, canMountHost) {
			cause = "mounts"
		}
		d.refuses(cause, strings.Split(command, " ")...)
	}
	d.prints("", "ls", "-q")
}
