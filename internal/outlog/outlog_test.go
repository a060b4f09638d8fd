package outlog

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/record"
	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

func newLog(t *testing.T, limit int64) Log {
	db := storetest.SQLite(t)
	c := storetest.AddCommand(t, db, storetest.AddSandbox(t, db, storetest.AddUser(t, db), api.SandboxSettings{}))
	return New(db, blob.Folder(t.TempDir()), limit).Of(c)
}

var must = testenv.Must

// fill writes random batches, failing some and changing writers as a crash would, and returns each stream.
func fill(t *testing.T, l Log, seed uint64) (streams [2][]byte) {
	random := rand.New(rand.NewPCG(seed, 0))
	w := l.NewWriter()
	for range 120 {
		var records []byte
		for range 1 + random.IntN(3) {
			stream, data := record.Stream(random.IntN(2)), make([]byte, 1+random.IntN(1<<random.IntN(18)))
			for i := range data {
				data[i] = byte(random.Uint32())
			}
			records, streams[stream] = record.Append(records, stream, data), append(streams[stream], data...)
		}
		if random.IntN(4) == 0 {
			fault := errors.New("fault")
			if err := w.Append(t.Context(), records, false, func(*store.Tx) error { return fault }); !errors.Is(err, fault) {
				t.Fatal(err)
			}
			var err error
			w, err = l.ResumeWriter(t.Context())
			must(t, err)
		}
		must(t, w.Append(t.Context(), records, random.IntN(30) == 0, nil))
	}
	return streams
}

// readBack checks every piece beyond from against what was written, and returns how much was dropped.
func readBack(t *testing.T, l Log, from record.Position, streams [2][]byte) (dropped int64) {
	t.Helper()
	at := from
	must(t, l.NewReader(from).Read(t.Context(), func(p Piece) error {
		if p.Offset != at[p.Stream] || !bytes.HasPrefix(streams[p.Stream][p.Offset:], p.Data) {
			t.Fatalf("at %v came a wrong piece of stream %d, for offset %d", at, p.Stream, p.Offset)
		}
		at[p.Stream] += int64(len(p.Data)) + p.Dropped
		dropped += p.Dropped
		return nil
	}))
	for i, stream := range streams {
		if from[i] != Skip && at[i] != int64(len(stream)) {
			t.Fatalf("stream %d ended at %d of %d", i, at[i], len(stream))
		}
	}
	return dropped
}

func TestEveryByteComesBackOnceFromAnyPosition(t *testing.T) {
	for seed := range uint64(5) {
		l := newLog(t, 1<<30)
		streams := fill(t, l, seed)
		offset := int64(len(streams[0])+len(streams[1])) * int64(seed) / 4
		middle, err := l.Locate(t.Context(), offset)
		must(t, err)
		if middle.Total() != offset {
			t.Errorf("offset %d was located at %v", offset, middle)
		}
		for _, from := range []record.Position{{}, middle, {middle[0], Skip}, {Skip, 7}} {
			if dropped := readBack(t, l, from, streams); dropped != 0 {
				t.Errorf("seed %d: %d bytes were dropped", seed, dropped)
			}
		}
	}
}

func TestALogOverItsLimitKeepsBothEndsAndAccountsForTheRest(t *testing.T) {
	const limit = 512 << 10
	for seed := range uint64(5) {
		l := newLog(t, limit)
		streams := fill(t, l, seed)
		dropped := readBack(t, l, record.Position{}, streams)
		summary, err := l.Summarise(t.Context(), 1000)
		must(t, err)
		from, to, err := l.Gap(t.Context())
		must(t, err)
		if dropped == 0 || summary.Dropped != dropped || to.Total()-from.Total() != dropped || from.Total() < limit/2 {
			t.Errorf("seed %d: read %d as dropped; the summary says %d, the gap is %v to %v", seed, dropped, summary.Dropped, from, to)
		}
		chunks, err := l.db.Chunks(t.Context(), l.command)
		must(t, err)
		files, err := os.ReadDir(string(l.blobs.(blob.Folder)) + "/" + l.prefix())
		must(t, err)
		if kept := summary.Size.Total() - dropped; kept > 2*limit || len(files) > len(chunks) {
			t.Errorf("seed %d: %d bytes are kept, in %d files for %d chunks", seed, kept, len(files), len(chunks))
		}
	}
}

func TestALostSegmentIsReportedAsDropped(t *testing.T) {
	l := newLog(t, 1<<30)
	streams := fill(t, l, 1)
	chunks, err := l.db.Chunks(t.Context(), l.command)
	must(t, err)
	must(t, l.blobs.Put(t.Context(), l.key(chunks[0]), []byte("cut short")))
	if readBack(t, l, record.Position{}, streams) == 0 {
		t.Error("nothing was reported")
	}
}

type undeletable struct{ blob.Store }

func (undeletable) Delete(context.Context, string) error { return errors.New("fault") }

func TestFailingToRemoveADroppedSegmentHarmsNothing(t *testing.T) {
	l := newLog(t, 512<<10)
	l.blobs = undeletable{l.blobs}
	if streams := fill(t, l, 2); readBack(t, l, record.Position{}, streams) == 0 {
		t.Error("nothing was dropped")
	}
}

func TestASummaryIsBoundedTextWithBothEnds(t *testing.T) {
	const limit = 200
	for _, c := range []struct {
		output, head, tail string
		truncated          bool
	}{
		{"short", "short", "short", false},
		{strings.Repeat("x", limit), "x", "x", false},
		{"a" + strings.Repeat("x", limit) + "z", "ax", "xz", true},
		{strings.Repeat("€", 1000), "€", "€", true},
		{"a" + strings.Repeat("\xffx", 90) + "z", "a\uFFFDx", "\uFFFDxz", true},
	} {
		l := newLog(t, 1<<30)
		must(t, l.NewWriter().Append(t.Context(), record.Append(nil, record.Stderr, []byte(c.output)), false, nil))
		summary, err := l.Summarise(t.Context(), limit)
		must(t, err)
		text := summary.Text[record.Stderr]
		if len(text) > limit || !utf8.ValidString(text) || !strings.HasPrefix(text, c.head) || !strings.HasSuffix(text, c.tail) ||
			summary.Truncated != c.truncated || utf8.ValidString(c.output) && strings.Contains(text, "\uFFFD") {
			t.Errorf("%.20q gave %q, truncated %v", c.output, text, summary.Truncated)
		}
	}
}
