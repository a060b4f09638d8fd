package drivertest

import (
	"context"
	"strings"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/wire"
)

// box is a started instance, with a link to its guest.
type box struct {
	t      tester
	driver driver.Driver
	spec   driver.Spec
	link   *link.Link
}

// start fills in the ids that spec lacks, and removes the instance and its volume after the test.
func start(t tester, d driver.Driver, spec driver.Spec) *box {
	t.Helper()
	if spec.Sandbox == "" {
		spec.Sandbox = ident.New()
		t.Cleanup(func() { must(t, d.RemoveVolume(context.Background(), spec.Sandbox)) })
	}
	if spec.Instance == "" {
		spec.Instance = ident.New()
	}
	t.Cleanup(func() { must(t, d.Destroy(context.Background(), spec.Instance)) })
	must(t, d.Start(t.Context(), spec))
	b := &box{t: t, driver: d, spec: spec}
	must(t, b.connect(1))
	return b
}

func (b *box) connect(epoch int64) error {
	conn, err := b.driver.Connect(b.t.Context(), b.spec.Instance)
	if err != nil {
		return err
	}
	l, err := link.New(b.t.Context(), conn, epoch)
	if err == nil {
		b.link = l
		b.t.Cleanup(func() { l.Close() })
	}
	return err
}

func (b *box) call(op wire.Op) {
	b.t.Helper()
	must(b.t, b.link.Call(b.t.Context(), op, wire.None{}, nil))
}

// sh runs a script to its end.
func (b *box) sh(script string) *job {
	b.t.Helper()
	return b.begin(wire.Spec{Script: script}).wait()
}

// expect runs a script that must succeed with the given output, white space around it aside.
func (b *box) expect(script, want string) {
	b.t.Helper()
	if j := b.sh(script); j.exit.Code != 0 || strings.TrimSpace(j.output) != want {
		b.t.Fatalf("%s\ngave %+v and %q, want %q", script, *j.exit, j.output, want)
	}
}

// job is a command that is being collected.
type job struct {
	box    *box
	id     string
	stream *wire.Stream
	output string // both streams
	exit   *wire.Exit
}

func (b *box) begin(spec wire.Spec) *job {
	b.t.Helper()
	j := &job{box: b, id: ident.New()}
	j.attach(&spec)
	return j
}

func (j *job) attach(spec *wire.Spec) {
	t := j.box.t
	t.Helper()
	var err error
	j.stream, err = j.box.link.Open(t.Context(), wire.OpRun, wire.Run{ID: j.id, Offset: int64(len(j.output)), Spec: spec})
	must(t, err)
	must(t, j.stream.Recv(&wire.Started{}))
}

// next collects one batch.
func (j *job) next() {
	t := j.box.t
	t.Helper()
	var batch wire.Batch
	must(t, j.stream.Recv(&batch))
	if !batch.Empty {
		records, err := j.stream.RecvBytes(nil)
		must(t, err)
		var text strings.Builder
		for _, data := range record.All(records) {
			text.Write(data)
		}
		j.output += text.String()
	}
	must(t, j.stream.Send(wire.Control{Stored: int64(len(j.output)), Release: batch.Last}))
	if batch.Last {
		j.exit = batch.Exit
		j.stream.Close()
	}
}

// until collects until the output holds text.
func (j *job) until(text string) *job {
	j.box.t.Helper()
	for !strings.Contains(j.output, text) {
		if j.exit != nil {
			j.box.t.Fatalf("the command ended with %+v and %q, without printing %q", *j.exit, j.output, text)
		}
		j.next()
	}
	return j
}

func (j *job) wait() *job {
	j.box.t.Helper()
	for j.exit == nil {
		j.next()
	}
	return j
}

func (j *job) stop() *job {
	j.box.t.Helper()
	must(j.box.t, j.stream.Send(wire.Control{Stop: true}))
	return j.wait()
}

func awaitClosed(t tester, l *link.Link) {
	t.Helper()
	select {
	case <-l.Closed():
	case <-t.Context().Done():
		t.Fatal("the connection to the guest stayed open")
	}
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
