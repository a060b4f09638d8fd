package blob_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob/s3"
	"github.com/sandlot/sandlot/internal/blob/s3/s3test"
)

// cutting breaks a reply off after some bytes.
type cutting struct {
	http.ResponseWriter
	left int
}

func (c *cutting) Write(p []byte) (int, error) {
	if c.left -= len(p); c.left < 0 {
		panic(http.ErrAbortHandler)
	}
	return c.ResponseWriter.Write(p)
}

func TestS3RidesOutPassingFaults(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	s, want := value(s3.New(options(server, "")))(t), noise(overOnePart)
	var requests, completions atomic.Int64
	server.Fault.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		switch n := requests.Add(1); {
		case r.Method == http.MethodPost && r.URL.Query().Has("uploadId") && completions.Add(1) == 1:
			fmt.Fprint(w, "\n\n<Error><Code>InternalError</Code></Error>") // with 200
		case n%3 == 0:
			http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
		case n%3 == 1:
			panic(http.ErrAbortHandler)
		default:
			server.Real.ServeHTTP(&cutting{w, 3 << 20}, r)
		}
		return true
	}))
	must(t, s.Write(t.Context(), "large", bytes.NewReader(want)))
	if got := value(s.Get(t.Context(), "large", nil))(t); !bytes.Equal(got, want) {
		t.Error("the object came back changed")
	}

	server.Fault.Store(nil)
	content := value(s.Open(t.Context(), "large"))(t)
	defer content.Close()
	put(t, s, "large")
	value(content.Seek(2, io.SeekStart))(t)
	if _, err := io.ReadAll(content); api.CodeOf(err) != api.CodeUnavailable {
		t.Errorf("reading on in an object that was replaced gave %v", err)
	}
}

func TestAFailureOfS3IsNeverTakenForAMissingObject(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	for cause, spoil := range map[string]func(*s3.Options){
		"make the bucket": func(o *s3.Options) { o.Bucket = "other" },
		"check the keys":  func(o *s3.Options) { o.SecretAccessKey = "wrong" },
		"certificate":     func(o *s3.Options) { o.Roots = nil },
	} {
		o := options(server, "")
		o.Patience = time.Nanosecond
		spoil(&o)
		s := value(s3.New(o))(t)
		_, getErr := s.Get(t.Context(), "a", nil)
		_, sizeErr := s.Size(t.Context(), "a")
		for _, err := range []error{getErr, sizeErr, s.Delete(t.Context(), "a")} {
			if api.CodeOf(err) != api.CodeUnavailable || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), o.AccessKeyID) {
				t.Errorf("got %v, want a failure about %q", err, cause)
			}
		}
	}
}

func TestS3ListsMoreThanAPage(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	must(t, os.Mkdir(filepath.Join(server.Dir, "many"), 0o755))
	var keys []string
	for i := range 1001 {
		keys = append(keys, fmt.Sprint("many/", i))
		must(t, os.WriteFile(filepath.Join(server.Dir, keys[i]), []byte(keys[i]), 0o644))
	}
	expectKeys(t, value(s3.New(options(server, "")))(t), "many", keys...)
}
