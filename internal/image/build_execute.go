package image

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/link"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/wire"
)

// lastWordsSize is how much of a failed command's output its error quotes.
const lastWordsSize = 1000

// execute runs a command to its end, and passes its output on. It returns nil if that succeeds.
func (b *build) execute(ctx context.Context, l *link.Link, spec wire.Spec, watch Watcher) error {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(spec.TimeoutMS)*time.Millisecond+stepPatience)
	defer cancel()
	out := transcript{watch: watch}
	run := wire.Run{ID: ident.New(), Spec: &spec}
	exit, err := collect(ctx, l, run, out.write)
	switch {
	case err != nil:
		abandon(ctx, l, run.ID)
		return link.Explain(ctx, err)
	case exit.Cause == wire.CauseTimeout:
		err = fmt.Errorf("it took longer than %v, the build's timeout", time.Duration(spec.TimeoutMS)*time.Millisecond)
	case exit.Cause == wire.CauseMemory || exit.Cause == wire.CausePIDs:
		err = fmt.Errorf("it reached the limit on %s; give the build more", exit.Cause)
	case exit.Cause != "":
		err = errors.New("its sandbox was stopped")
	case exit.Code != 0:
		err = fmt.Errorf("it exited with status %d", exit.Code)
	default:
		return nil
	}
	words := strings.TrimSpace(strings.ToValidUTF8(string(out.tail), ""))
	if !b.caps.Root.OK && (strings.Contains(words, "Invalid argument") || strings.Contains(words, "not permitted")) {
		err = fmt.Errorf("%w, perhaps because it needs other ids than root's (%s)", err, b.caps.Root.Why)
	}
	return api.Errorf(api.CodeInvalid, "%s", strings.TrimSuffix(err.Error()+": "+words, ": "))
}

// abandon has a guest forget a command, so that the stop doesn't wait for its output to be collected.
func abandon(ctx context.Context, l *link.Link, command string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = l.Call(ctx, wire.OpForget, []string{command}, nil) // or else the stop only takes longer
}

// collect runs a command in a guest. Its output isn't stored, so nothing could resume it.
func collect(ctx context.Context, l *link.Link, run wire.Run, output func([]byte)) (*wire.Exit, error) {
	stream, err := l.Open(ctx, wire.OpRun, run)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if err := stream.Recv(&wire.Started{}); err != nil {
		return nil, err
	}
	var records []byte
	for offset := int64(0); ; {
		var batch wire.Batch
		if err := stream.Recv(&batch); err != nil {
			return nil, err
		}
		if records = records[:0]; !batch.Empty {
			if records, err = stream.RecvBytes(records); err != nil {
				return nil, err
			}
		}
		for _, data := range record.All(records) {
			offset += int64(len(data))
			output(data)
		}
		if batch.Last && batch.Exit == nil {
			return nil, wire.ErrProtocol
		}
		if err := stream.Send(wire.Control{Stored: offset, Release: batch.Last}); err != nil || batch.Last {
			return batch.Exit, err
		}
	}
}

// transcript passes output on in whole characters, and keeps its end.
type transcript struct {
	watch         Watcher
	partial, tail []byte
}

func (t *transcript) write(data []byte) {
	t.tail = append(t.tail, data...)
	t.tail = t.tail[max(0, len(t.tail)-lastWordsSize):]

	text := slices.Concat(t.partial, data)
	whole := len(text)
	for i := max(0, len(text)-utf8.UTFMax+1); i < whole; i++ {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			whole = i
		}
	}
	if t.partial = text[whole:]; whole > 0 {
		t.watch(api.ImageUpdate{Output: string(text[:whole])})
	}
}
