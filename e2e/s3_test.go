package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob/s3/s3test"
	"github.com/sandlot/sandlot/internal/testenv"
)

var s3Keys = api.BucketKeys{AccessKeyID: s3test.AccessKeyID, SecretAccessKey: s3test.SecretAccessKey}

// s3 is a bucket for sandboxes to mount.
type s3 struct {
	*s3test.Server
	t *testing.T
}

func newS3(t *testing.T) *s3 {
	t.Helper()
	if _, err := exec.LookPath("rclone"); err != nil {
		testenv.Missing(t, "rclone on the PATH")
	}
	return &s3{s3test.Start(t), t}
}

// settings let a server mount the bucket.
func (b *s3) settings() string {
	return fmt.Sprintf("[mounts]\nallow_private = [\"127.0.0.1/32\"]\nca_files = [%q]\n", b.CAFile)
}

// at returns a mount of the bucket.
func (b *s3) at(path, prefix string) api.Mount {
	return api.Mount{Path: path, Bucket: &api.Bucket{Name: s3test.Bucket, Prefix: prefix, Endpoint: b.URL, BucketKeys: s3Keys}}
}

// put must come before the bucket is first mounted.
func (b *s3) put(key, content string) {
	must(b.t, os.MkdirAll(filepath.Dir(filepath.Join(b.Dir, key)), 0o755))
	must(b.t, os.WriteFile(filepath.Join(b.Dir, key), []byte(content), 0o644))
}

func (b *s3) get(key string) string {
	content, _ := os.ReadFile(filepath.Join(b.Dir, key))
	return string(content)
}

func (b *s3) expect(key, want string) {
	b.t.Helper()
	if got := b.get(key); got != want {
		b.t.Errorf("the bucket's %s holds %.100q (%d bytes), want %.100q", key, got, len(got), want)
	}
}

func (b *s3) await(key, want string) {
	b.t.Helper()
	testenv.Eventually(b.t, fmt.Sprintf("the bucket's %s holds %q", key, want), func() bool { return b.get(key) == want })
}

// refuseWrites lasts until the function that it returns is called, or the test ends.
func (b *s3) refuseWrites() (mend func()) {
	b.Fault.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, "<Error><Code>AccessDenied</Code><Message>%s</Message></Error>", s3Keys.AccessKeyID)
		}
		return r.Method == http.MethodPut
	}))
	mend = func() { b.Fault.Store(nil) }
	b.t.Cleanup(mend)
	return mend
}
