package drivertest

import (
	"slices"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/wire"
)

// sleepers prints the argument of each sleep that is running in the working folder, which tells a
// sandbox's from the machine's where a driver doesn't isolate.
const sleepers = `for p in /proc/[0-9]*; do [ $p/cwd -ef . ] && tr '\0' ' ' <$p/cmdline; echo; done 2>/dev/null | sed -n 's/^sleep \([0-9]*\) $/\1/p' | sort`

// tmp is an instance's own folder for scratch files, as a word of a script.
const tmp = `"${TMPDIR:-/tmp}"`

func runsACommandAsTheUser(t tester, d driver.Driver) {
	b := start(t, d, driver.Spec{})
	b.expect(`echo x >f; echo y >~/g; [ -O f ] && [ -O ~/g ]`, "")
	if d.Capabilities().Shield.OK {
		b.expect(`id -u; pwd; echo $HOME; stat -c %u f ~/g`, "1000\n/workspace\n"+api.HomeDir+"\n1000\n1000")
	}
	for cwd, want := range map[string]string{api.WorkspaceDir: "x\n", api.HomeDir: "y\n"} {
		if j := b.begin(wire.Spec{Script: "cat [fg]", Cwd: cwd}).wait(); j.output != want {
			t.Fatalf("a command in %s gave %q, want %q", cwd, j.output, want)
		}
	}
	b.expect(`echo out >/dev/stdout`, "out")
	if j := b.sh("exit 7"); j.exit.Code != 7 || j.exit.Cause != "" {
		t.Fatalf("exit 7 gave %+v", *j.exit)
	}
}

func fileCallsHaveTheUsersRights(t tester, d driver.Driver) {
	b := start(t, d, driver.Spec{})
	s, err := b.link.Open(t.Context(), wire.OpWrite, wire.Write{Path: api.WorkspaceDir + "/new/f", Size: wire.UnknownSize})
	must(t, err)
	defer s.Close()
	must(t, s.Recv(&wire.None{}))
	must(t, s.SendBody(strings.NewReader("text")))
	must(t, s.Recv(&wire.Written{}))
	b.expect(`[ -O new ] && [ -O new/f ] && [ -G new/f ] && cat new/f && ln -s new/f link`, "text")
	must(t, b.link.Call(t.Context(), wire.OpRead, wire.Read{Path: "link"}, &wire.Reading{}))
	if d.Capabilities().Shield.OK {
		b.expect(`chmod 0 new/f`, "")
		if err := b.link.Call(t.Context(), wire.OpRead, wire.Read{Path: "link"}, &wire.Reading{}); api.CodeOf(err) != api.CodeForbidden {
			t.Errorf("reading a file that the user may not gave %v", err)
		}
	}
}

func aTerminalsProcessCanBeListedAndStopped(t tester, d driver.Driver) {
	b := start(t, d, driver.Spec{})
	j := b.begin(wire.Spec{Script: `[ -t 0 ] && echo up && exec sleep 300`, Terminal: &api.TerminalSize{Rows: 24, Cols: 80}}).until("up")
	var list api.Processes
	must(t, b.link.Call(t.Context(), wire.OpProcesses, wire.None{}, &list))
	if len(list.Items) != 1 || list.Items[0].CommandID != j.id {
		t.Fatalf("the processes are %+v", list.Items)
	}
	must(t, b.link.Call(t.Context(), wire.OpStopProcess, list.Items[0].PID, nil))
	if j.wait(); j.exit.Code != 143 {
		t.Errorf("the stopped process gave %+v", *j.exit)
	}
}

func onlyTheVolumeSurvivesAnInstance(t tester, d driver.Driver) {
	first := start(t, d, driver.Spec{})
	first.expect(`echo a >f; echo b >~/f; echo c >`+tmp+`/f; sleep 300 >/dev/null &`, "")
	must(t, d.Destroy(t.Context(), first.spec.Instance))

	second := start(t, d, driver.Spec{Sandbox: first.spec.Sandbox})
	second.expect(`cat f ~/f; ls -A `+tmp+`; `+sleepers, "a\nb")
}

func removingAVolumeErasesIt(t tester, d driver.Driver) {
	first := start(t, d, driver.Spec{})
	first.expect(`mkdir -p locked/in; touch locked/in/f ~/f; chmod 0 locked/in locked; ln -s / root`, "")
	must(t, d.Destroy(t.Context(), first.spec.Instance))
	must(t, d.RemoveVolume(t.Context(), first.spec.Sandbox))
	must(t, d.RemoveVolume(t.Context(), first.spec.Sandbox))

	start(t, d, driver.Spec{Sandbox: first.spec.Sandbox}).expect(`ls -d locked root ~/f 2>/dev/null | wc -l`, "0")
}

func destroyIsConfirmedAndRepeatable(t tester, d driver.Driver) {
	b := start(t, d, driver.Spec{})
	b.begin(wire.Spec{Script: `trap '' TERM; echo up; sleep 300`}).until("up")
	if d.Capabilities().Pause.OK {
		b.call(wire.OpPause)
	}
	expectPresent(t, d, b.spec.Instance, true)

	must(t, d.Destroy(t.Context(), b.spec.Instance))
	expectPresent(t, d, b.spec.Instance, false)
	awaitClosed(t, b.link)
	if b.connect(2) == nil {
		t.Error("connected to a destroyed instance")
	}
	must(t, d.Destroy(t.Context(), b.spec.Instance))
	must(t, d.Destroy(t.Context(), ident.New()))
}

func expectPresent(t tester, d driver.Driver, instance string, want bool) {
	t.Helper()
	alive, err := d.Alive(t.Context(), instance)
	must(t, err)
	all, err := d.Instances(t.Context())
	must(t, err)
	if listed := slices.Contains(all, instance); alive != want || listed != want {
		t.Fatalf("alive is %v and listed is %v, want %v", alive, listed, want)
	}
}

func startReplacesAnInterruptedStart(t tester, d driver.Driver) {
	first := start(t, d, driver.Spec{})
	start(t, d, first.spec).expect("echo again", "again")
	awaitClosed(t, first.link)
}

func anotherDriverAdoptsAnInstance(t tester, d, successor driver.Driver) {
	b := start(t, d, driver.Spec{})
	j := b.begin(wire.Spec{Script: `mkfifo go; echo one; read _ <go; echo two; exit 3`}).until("one\n")
	must(t, b.link.Close())

	b.driver = successor
	expectPresent(t, successor, b.spec.Instance, true)
	must(t, b.connect(2))
	if !slices.Contains(b.link.Held(), j.id) {
		t.Fatalf("the guest holds %v, want %s among them", b.link.Held(), j.id)
	}
	b.expect("echo >go", "")
	j.attach(nil)
	if j.wait(); j.output != "one\ntwo\n" || j.exit.Code != 3 {
		t.Fatalf("after adoption the command gave %+v and %q", *j.exit, j.output)
	}
	must(t, successor.Destroy(t.Context(), b.spec.Instance))
	expectPresent(t, d, b.spec.Instance, false)
}

func aLaterEpochEvictsAnEarlierOne(t tester, d driver.Driver) {
	b := start(t, d, driver.Spec{})
	earlier := b.link
	must(t, b.connect(5))
	awaitClosed(t, earlier)
	if err := b.connect(4); api.CodeOf(err) != api.CodeConflict {
		t.Fatalf("an earlier epoch got %v, want a conflict", err)
	}
	b.expect("echo still", "still")
}

func aRetriedStartRunsOnce(t tester, d driver.Driver) {
	b := start(t, d, driver.Spec{})
	spec := wire.Spec{Script: "echo ran >>log; echo done"}
	j := b.begin(spec)
	j.stream.Close()
	j.attach(&spec)
	if j.wait(); j.output != "done\n" {
		t.Fatalf("the output is %q", j.output)
	}
	b.expect("cat log", "ran")
}

func stopEndsTheWholeTreeAndNoOther(t tester, d driver.Driver) {
	b := start(t, d, driver.Spec{})
	b.expect(`sleep 300 &`, "")
	j := b.begin(wire.Spec{Script: `sleep 301 & setsid sleep 302 & (setsid sh -c 'trap "" TERM; echo up; exec sleep 303' &); wait`})
	if j.until("up").stop(); j.exit.Code != 143 || j.exit.Cause != wire.CauseStop {
		t.Fatalf("the stopped command gave %+v", *j.exit)
	}
	b.expect(sleepers, "300")
}

func pauseHoldsWorkAndDeadlines(t tester, d driver.Driver) {
	if support := d.Capabilities().Pause; !support.OK {
		t.Skip("the driver can't pause: " + support.Why)
	}
	const deadline = 2 * time.Second
	b := start(t, d, driver.Spec{})
	ticking := b.begin(wire.Spec{Script: `while date +%s && test ! -e done; do sleep .05; done; date +%s`}).until("\n")
	began := time.Now()
	timed := b.begin(wire.Spec{Argv: []string{"sleep", "300"}, TimeoutMS: deadline.Milliseconds()})
	b.call(wire.OpPause)
	paused := time.Now()
	time.Sleep(deadline + time.Second) // what is tested is that this time passes unnoticed
	resumed := time.Now()
	b.call(wire.OpResume)

	// A slow machine only lengthens the time outside the pause, so this bound holds under any load.
	timed.wait()
	if ran := paused.Sub(began) + time.Since(resumed); timed.exit.Cause != wire.CauseTimeout || ran < deadline {
		t.Errorf("a command with a deadline of %v gave %+v after %v outside the pause", deadline, *timed.exit, ran)
	}
	b.expect("touch done", "")
	for _, tick := range numbers(t, ticking.wait().output) {
		if paused.Unix() < tick && tick < resumed.Unix() {
			t.Fatalf("a command ran at %d, while paused", tick)
		}
	}
}

func aSuspendedBoxCarriesOn(t tester, d driver.Driver) {
	if support := d.Capabilities().Suspend; !support.OK {
		t.Skip("the driver suspends no box: " + support.Why)
	}
	suspender, ok := d.(driver.Suspender)
	if !ok {
		t.Fatal("the driver declares Suspend, and is no driver.Suspender")
	}
	b := start(t, d, driver.Spec{})
	j := b.begin(wire.Spec{Script: `mkfifo go; echo one; read _ <go; echo two`}).until("one\n")
	b.call(wire.OpPause)
	must(t, b.link.Close())
	for range 2 {
		must(t, suspender.Suspend(t.Context(), b.spec.Instance))
	}
	expectPresent(t, d, b.spec.Instance, true)
	for range 2 {
		must(t, suspender.Wake(t.Context(), b.spec.Instance))
	}
	must(t, b.connect(1))
	b.call(wire.OpResume)
	b.expect("echo >go", "")
	j.attach(nil)
	if j.wait(); j.output != "one\ntwo\n" {
		t.Fatalf("after waking the command gave %+v and %q", *j.exit, j.output)
	}
}

func drainEndsEverything(t tester, d driver.Driver) {
	b := start(t, d, driver.Spec{})
	b.expect(`mkfifo up; (trap 'echo bye >leftover; exit' TERM; echo >up; sleep 300 & wait) >/dev/null 2>&1 & read _ <up`, "")
	j := b.begin(wire.Spec{Script: `trap 'echo last words; exit 9' TERM; echo up; sleep 300 & wait`}).until("up")

	drained := make(chan error)
	go func() { drained <- b.link.Call(t.Context(), wire.OpDrain, wire.None{}, nil) }()
	if j.wait(); !strings.Contains(j.output, "last words") || j.exit.Code != 9 || j.exit.Cause != wire.CauseDrain {
		t.Errorf("the drained command gave %+v and %q", *j.exit, j.output)
	}
	must(t, <-drained)
	if late := b.sh("touch late"); late.exit.Cause != wire.CauseDrain {
		t.Errorf("a command after the drain gave %+v", *late.exit)
	}
	must(t, d.Destroy(t.Context(), b.spec.Instance))
	start(t, d, driver.Spec{Sandbox: b.spec.Sandbox}).expect("cat leftover; test ! -e late", "bye")
}
