package blob_test

import (
	"bytes"
	"crypto/x509"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/blob/s3"
	"github.com/sandlot/sandlot/internal/blob/s3/s3test"
	"github.com/sandlot/sandlot/internal/testenv"
)

// suite is what every store must do.
var suite = map[string]func(*testing.T, blob.Store){
	"objects come back as they went in":              roundTrips,
	"a write appears whole or not at all":            writesAreAtomic,
	"a prefix is whole parts of a path":              prefixesAreFolders,
	"files go in and out":                            filesRoundTrip,
	"a hold sees what is deleted during a visit":     holdsSpare,
	"a hold that was never released is tidied later": holdsExpire,
}

func TestFolder(t *testing.T) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, blob.Folder(filepath.Join(t.TempDir(), "blobs"))) })
	}
}

func TestS3(t *testing.T) {
	server := s3test.Start(t)
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, value(s3.New(options(server, "é + "+name)))(t)) })
	}
}

func options(server *s3test.Server, prefix string) s3.Options {
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return s3.Options{Endpoint: server.URL, Region: "us-east-1", Bucket: s3test.Bucket, Prefix: prefix, Roots: roots,
		AccessKeyID: s3test.AccessKeyID, SecretAccessKey: s3test.SecretAccessKey, Patience: time.Minute}
}

var must = testenv.Must

func value[T any](v T, err error) func(testing.TB) T { return testenv.Value(v, err) }

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

// put stores objects whose content is their key.
func put(t *testing.T, s blob.Store, keys ...string) {
	for _, key := range keys {
		must(t, s.Put(t.Context(), key, []byte(key)))
	}
}

func expectKeys(t *testing.T, s blob.Store, prefix string, keys ...string) {
	t.Helper()
	got, want := map[string]int64{}, map[string]int64{}
	for o, err := range s.List(t.Context(), prefix) {
		must(t, err)
		got[o.Key] = o.Size
	}
	for _, key := range keys {
		want[key] = int64(len(key))
	}
	if !maps.Equal(got, want) {
		t.Errorf("beneath %q are %v, want %v", prefix, got, want)
	}
}

const overOnePart = 16<<20 + 1

func roundTrips(t *testing.T, s blob.Store) {
	ctx := t.Context()
	_, getErr := s.Get(ctx, "a/b", nil)
	_, openErr := s.Open(ctx, "a/b")
	_, sizeErr := s.Size(ctx, "a/b")
	for _, err := range []error{getErr, openErr, sizeErr} {
		if !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a missing object gave %v", err)
		}
	}
	put(t, s, "a/b")
	must(t, s.Put(ctx, "a/b", []byte("1"), nil, []byte("2")))
	must(t, s.Sync(ctx, "a"))
	if got := value(s.Get(ctx, "a/b", make([]byte, 100)))(t); string(got) != "12" {
		t.Errorf("got %q", got)
	}
	for _, size := range []int{0, 1, overOnePart - 1, overOnePart} {
		want := noise(size)
		must(t, s.Write(ctx, "a/b", iotest.DataErrReader(bytes.NewReader(want))))
		content := value(s.Open(ctx, "a/b"))(t)
		if got := value(io.ReadAll(content))(t); !bytes.Equal(got, want) || value(s.Size(ctx, "a/b"))(t) != int64(size) {
			t.Errorf("%d bytes came back as %d others", size, len(got))
		}
		from := value(content.Seek(-int64(min(size, 10)), io.SeekEnd))(t)
		if got := value(io.ReadAll(content))(t); !bytes.Equal(got, want[from:]) {
			t.Errorf("the end of %d bytes is %q", size, got)
		}
		must(t, content.Close())
	}
}

// hook is a reader that calls a function and has no content.
type hook func() error

func (h hook) Read([]byte) (int, error) { return 0, h() }

func writesAreAtomic(t *testing.T, s blob.Store) {
	put(t, s, "a/old")
	broken := errors.New("the source broke")
	for key, size := range map[string]int{"a/old": overOnePart, "a/new": 10} {
		err := s.Write(t.Context(), key, io.MultiReader(bytes.NewReader(noise(size)), hook(func() error {
			expectKeys(t, s, "", "a/old")
			return broken
		})))
		if !errors.Is(err, broken) {
			t.Errorf("the write gave %v", err)
		}
	}
	expectKeys(t, s, "", "a/old")

	// Tidy takes a write that began before its time for one that was cut off.
	for age, survives := range map[time.Duration]bool{time.Hour: true, -time.Hour: false} {
		err := s.Write(t.Context(), "a/new", io.MultiReader(bytes.NewReader(noise(overOnePart)), hook(func() error {
			must(t, s.Tidy(t.Context(), time.Now().Add(-age)))
			return io.EOF
		})))
		if (err == nil) != survives {
			t.Errorf("after tidying what is %v old, the write gave %v", age, err)
		}
	}
}

func prefixesAreFolders(t *testing.T, s blob.Store) {
	expectKeys(t, s, "")
	put(t, s, "a/1", "a/12", "a/b/2", "ab/3", "c")
	expectKeys(t, s, "a", "a/1", "a/12", "a/b/2")
	expectKeys(t, s, "a/1")
	must(t, errors.Join(s.Delete(t.Context(), "a/1"), s.Delete(t.Context(), "missing")))
	expectKeys(t, s, "a", "a/12", "a/b/2")
	must(t, s.Delete(t.Context(), "a"))
	expectKeys(t, s, "", "ab/3", "c")
}

func filesRoundTrip(t *testing.T, s blob.Store) {
	in, out := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(in, []byte("content"), 0o600))
	put(t, s, "a/file")
	for _, key := range []string{"a/file", "b/file"} {
		must(t, blob.WriteFile(t.Context(), s, key, in))
		must(t, blob.ReadFile(t.Context(), s, key, out))
		if got := value(os.ReadFile(out))(t); string(got) != "content" {
			t.Errorf("got %q", got)
		}
		must(t, os.Remove(out))
	}
	if err := blob.ReadFile(t.Context(), s, "a/missing", out); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing object gave %v", err)
	}
}

func holdsSpare(t *testing.T, s blob.Store) {
	ctx, server := t.Context(), blob.Guarded{Store: s}
	keys := []string{"a/1", "a/2", "b/1", "b/2", "c/1"}
	put(t, s, keys...)
	hold := value(blob.NewHold(ctx, s))(t)
	must(t, server.Delete(ctx, "a/1"))
	must(t, hold.Mark(ctx))
	must(t, errors.Join(server.Delete(ctx, "b"), server.Tidy(ctx, time.Now())))
	var visited []string
	must(t, hold.Visit(ctx, func(key string, content io.Reader) error {
		if got := value(io.ReadAll(content))(t); string(got) != key {
			t.Errorf("%s holds %q", key, got)
		}
		visited = append(visited, key)
		return errors.Join(server.Delete(ctx, "a"), server.Delete(ctx, "c/1"))
	}))
	if slices.Sort(visited); !slices.Equal(visited, keys) {
		t.Errorf("the visit saw %v", visited)
	}
	hold.Release(ctx)
	expectKeys(t, s, "")
}

func holdsExpire(t *testing.T, s blob.Store) {
	ctx, server := t.Context(), blob.Guarded{Store: s}
	must(t, s.Write(ctx, ".holds/OLD", strings.NewReader(`{"expires":"2020-01-01T00:00:00Z"}`)))
	put(t, s, ".spared/OLD/a/1", "a/2")
	must(t, server.Delete(ctx, "a/2"))
	expectKeys(t, s, ".spared", ".spared/OLD/a/1")
	must(t, server.Tidy(ctx, time.Now()))
	expectKeys(t, s, "")
}
