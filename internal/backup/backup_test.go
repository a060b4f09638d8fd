package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/sandlot/sandlot/internal/store"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

var must = testenv.Must

func value[T any](v T, err error) func(testing.TB) T { return testenv.Value(v, err) }

// samples are a value of each kind. A row made of one sample meets every foreign key.
var samples = []map[store.Kind]any{
	{store.String: "<é\"\\\n\t😀>", store.Int64: int64(math.MaxInt32), store.Bool: true, store.Bytes: []byte{0, 255, '\n'}},
	{store.String: "007", store.Int64: int64(-1), store.Bool: false, store.Bytes: []byte{}},
}

func sampleRows(t store.Table) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		for _, sample := range samples {
			var row []any
			for _, c := range t.Columns {
				row = append(row, sample[c.Kind])
			}
			if !yield(row, nil) || t.Name == "installation" {
				return
			}
		}
	}
}

func describe(t *testing.T, rows iter.Seq2[[]any, error]) (lines []string) {
	for row, err := range rows {
		must(t, err)
		lines = append(lines, fmt.Sprintf("%#v", row))
	}
	return slices.Sorted(slices.Values(lines))
}

func TestEveryTableSurvivesATripThroughBothDatabasesAndAFile(t *testing.T) {
	ctx, version, id := t.Context(), store.SchemaVersion(), samples[0][store.String].(string)
	first, url, last := filepath.Join(t.TempDir(), "first"), storetest.PostgresURL(t), filepath.Join(t.TempDir(), "last")
	finish := func(l *store.Loader, open func() (*store.DB, error)) *store.Moment {
		must(t, l.Commit(ctx, id))
		l.Close()
		db := value(open())(t)
		moment := value(db.Moment(ctx))(t)
		t.Cleanup(func() { moment.Close(); db.Close() })
		return moment
	}

	loader := value(store.LoadSQLite(ctx, first, version))(t)
	for _, table := range loader.Tables {
		value(loader.Load(ctx, table, sampleRows(table)))(t)
	}
	moment := finish(loader, func() (*store.DB, error) { return store.OpenSQLite(ctx, first) })

	abandoned := value(store.LoadPostgres(ctx, url, version))(t)
	value(CopyRecords(ctx, moment, abandoned))(t)
	abandoned.Close()
	loader = value(store.LoadPostgres(ctx, url, version))(t)
	value(CopyRecords(ctx, moment, loader))(t)
	moment = finish(loader, func() (*store.DB, error) { return store.OpenPostgres(ctx, url) })

	loader = value(store.LoadSQLite(ctx, last, version))(t)
	for _, table := range loader.Tables {
		var file bytes.Buffer
		value(writeRows(&file, table, moment.Rows(ctx, table)))(t)
		value(loader.Load(ctx, table, readRows(&file, table)))(t)
	}
	moment = finish(loader, func() (*store.DB, error) { return store.OpenSQLite(ctx, last) })
	for _, table := range loader.Tables {
		if got, want := describe(t, moment.Rows(ctx, table)), describe(t, sampleRows(table)); !slices.Equal(got, want) {
			t.Errorf("%s has\n%v, want\n%v", table.Name, got, want)
		}
	}

	_, sqliteErr := store.LoadSQLite(ctx, last, version)
	_, postgresErr := store.LoadPostgres(ctx, url, version)
	if !errors.Is(sqliteErr, store.ErrOccupied) || !errors.Is(postgresErr, store.ErrOccupied) {
		t.Errorf("loading again gave %v and %v", sqliteErr, postgresErr)
	}
}

func TestRecordsOfAnEarlierSchemaAreMigrated(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "db")
	loader := value(store.LoadSQLite(ctx, path, 1))(t)
	defer loader.Close()
	for _, table := range loader.Tables {
		value(loader.Load(ctx, table, sampleRows(table)))(t)
	}
	must(t, loader.Commit(ctx, "id"))
	db := value(store.OpenSQLite(ctx, path))(t)
	defer db.Close()
	moment := value(db.Moment(ctx))(t)
	defer moment.Close()
	if got := describe(t, moment.Rows(ctx, store.Table{Name: "sandboxes", Columns: []store.Column{{Name: "seed"}}})); len(got) != len(samples) {
		t.Errorf("a later column has %v", got)
	}
}

func archiveOf(t *testing.T, m Manifest, blobs ...[]byte) []byte {
	var file bytes.Buffer
	w := newWriter(&file, time.Now())
	must(t, w.addJSON(entryManifest, m))
	for i, content := range blobs {
		must(t, w.add(fmt.Sprint(entryBlob, i), func(w io.Writer) error { _, err := w.Write(content); return err }))
	}
	must(t, errors.Join(w.addJSON(entrySummary, Summary{Blobs: int64(len(blobs))}), w.close()))
	return file.Bytes()
}

func TestEntriesOfAnySizeComeBack(t *testing.T) {
	blobs := [][]byte{nil, make([]byte, pieceSize), bytes.Repeat([]byte("abc"), pieceSize/3+1), []byte("last")}
	a := value(Open(bytes.NewReader(archiveOf(t, Manifest{Format: format, Schema: 1}, blobs...))))(t)
	var got [][]byte
	value(a.each(func(string, string) error {
		content, err := io.ReadAll(a.r)
		got = append(got, content)
		return err
	}))(t)
	if !slices.EqualFunc(got, blobs, bytes.Equal) {
		t.Errorf("%d entries came back, not as they went in", len(got))
	}
}

func TestNoDamageGoesUnnoticed(t *testing.T) {
	content := make([]byte, 200<<10) // several of zstd's blocks, which it can't compress
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	whole := archiveOf(t, Manifest{Format: format, Schema: 1}, content)
	value(Verify(bytes.NewReader(whole)))(t)
	plain := value(zstd.DecodeTo(nil, whole))(t)
	for back := 1; back < len(whole)-20; back += 1 + back/4 {
		flipped := slices.Clone(whole)
		flipped[len(whole)-back] ^= 0x10
		for kind, file := range map[string][]byte{"a cut": whole[:len(whole)-back], "a flipped bit": flipped} {
			if same, err := zstd.DecodeTo(nil, file); err == nil && bytes.Equal(same, plain) {
				continue // zstd has bits to spare
			}
			if _, err := Verify(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), "damaged") {
				t.Errorf("%s %d bytes from the end gave %v", kind, back, err)
			}
		}
	}
}

func TestWhatThisVersionCannotRestoreIsRefusedByName(t *testing.T) {
	for _, c := range []struct {
		file  []byte
		cause string
	}{
		{nil, "isn't a Sandlot backup"},
		{[]byte("SQLite format 3\x00"), "isn't a Sandlot backup"},
		{archiveOf(t, Manifest{Format: format + 1, Schema: 1, Sandlot: "v9"}), "a later Sandlot, v9"},
		{archiveOf(t, Manifest{Format: format, Schema: store.SchemaVersion() + 1, Sandlot: "v9"}), "a later Sandlot, v9"},
	} {
		if _, err := Open(bytes.NewReader(c.file)); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %q", err, c.cause)
		}
	}
}
