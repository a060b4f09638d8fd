package repo_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/blob"
)

func (w *world) blobKeys() (keys []string) {
	for o, err := range w.blobs.List(w.t.Context(), "") {
		must(w.t, err)
		keys = append(keys, o.Key)
	}
	return keys
}

// intercepted is a blob store that isn't a folder to its user, and calls a function before each write.
type intercepted struct {
	blob.Store
	before func() error
}

func (s intercepted) Write(ctx context.Context, key string, r io.Reader) error {
	if err := s.before(); err != nil {
		return err
	}
	return s.Store.Write(ctx, key, r)
}

func remote(s blob.Store) blob.Store { return intercepted{s, func() error { return nil }} }

func TestAnAcknowledgedPushSurvivesItsServerAndUpstream(t *testing.T) {
	w := newWorld(t, oneCommit)
	first := w.replica(remote(w.blobs))
	b := first.checkOut("work")
	const content = "a large file"
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	large := func(b *box, method, body string) string {
		url := fmt.Sprintf("%s/info/lfs/objects/%s/%d", b.url, oid, len(content))
		reply, err := http.DefaultClient.Do(value(http.NewRequest(method, url, strings.NewReader(body)))(t))
		must(t, err)
		defer reply.Body.Close()
		return string(value(io.ReadAll(reply.Body))(t))
	}
	large(b, http.MethodPut, content)
	b.sh("save committed; git push -q origin HEAD:refs/sandlot/heads/work")
	// The sandbox moves to another server between an upload and the push that names it.
	b.sh(fmt.Sprintf(`printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n' >large; save draft
		git push -q %s HEAD:refs/sandlot/saved/work/draft`, oid, len(content), w.boxFor(b.record).url))
	for _, gone := range []string{w.dir, first.dir, w.upstream.path} {
		must(t, os.RemoveAll(gone))
	}

	last := w.replica(remote(w.blobs))
	must(t, last.Sweep(t.Context(), time.Now().Add(72*time.Hour))) // which ends uploads, and blobs with no record
	b = last.boxFor(b.record)
	b.prints("draft\ncommitted\nfirst", "git clone -q --mirror "+b.url+" .; git fsck --no-dangling 2>/dev/null; git log --format=%s refs/sandlot/saved/work/draft")
	if got := large(b, http.MethodGet, ""); got != content {
		t.Errorf("the LFS object is %q", got)
	}
}

func TestAPushThatCannotBeStoredIsRefused(t *testing.T) {
	w := newWorld(t, oneCommit)
	outage := api.Errorf(api.CodeUnavailable, "the blob store is down")
	b := w.replica(intercepted{w.blobs, func() error { return outage }}).checkOut("work")
	b.fails("the blob store is down", "save one; git push origin work")
	if head := w.branch("work").Head; head != "" {
		t.Errorf("the record names %s", head)
	}
	w.upstream.prints("main", "git for-each-ref --format='%(refname:short)'")
}

func TestServersThatRaceLoseNothing(t *testing.T) {
	w := newWorld(t, oneCommit)
	var overtake func()
	slow := w.replica(intercepted{w.blobs, func() error { overtake(); return nil }})
	mine := slow.checkOut("work")
	twin := w.boxFor(mine.record)
	twin.sh("git clone -q " + twin.url + " .")

	overtake = sync.OnceFunc(func() { twin.sh("save b; git push -q origin HEAD:refs/sandlot/saved/work/b") })
	mine.sh("save a; git push -q origin HEAD:refs/sandlot/saved/work/a")
	for _, b := range []*box{mine, twin} {
		b.prints("a\nb", "git clone -q --mirror "+b.url+" copy; git -C copy show refs/sandlot/saved/work/a:a refs/sandlot/saved/work/b:b")
	}

	w.upstream.sh("save older")
	overtake = sync.OnceFunc(func() {
		w.upstream.sh("save newer")
		must(t, w.Fetch(t.Context(), w.repo))
	})
	must(t, slow.Fetch(t.Context(), w.repo))
	for _, server := range []*world{w, slow} {
		w.upstream.prints(value(server.Resolve(t.Context(), w.repo, "main"))(t), "git rev-parse main")
	}
	if stored, named := w.blobKeys(), value(w.db.MirrorBlobs(t.Context(), w.repo.ID))(t); len(stored) != len(named) {
		t.Errorf("the blobs are %v, and the records name %v", stored, named)
	}
}

func TestASweepRemovesWhatNoRecordNames(t *testing.T) {
	w := newWorld(t, oneCommit)
	other, before := w.replica(w.blobs), len(w.blobKeys())
	b := other.checkOut("work")
	b.sh("save one; git push -q origin HEAD:refs/sandlot/heads/work")
	w.release(b, "work")
	must(t, w.Discard(w.asOperator(), "app", "work"))
	must(t, w.blobs.Put(t.Context(), fmt.Sprintf("repos/%s/%d-stray", w.repo.ID, time.Now().Unix())))

	for i, later := range []time.Duration{0, 72 * time.Hour} { // at first it may be on its way to a record
		must(t, other.Sweep(t.Context(), time.Now().Add(later)))
		if keys, cached := w.blobKeys(), other.glob("*", "branches", "*"); len(keys) != before+1-i || len(cached) > 0 {
			t.Errorf("after %v there are the blobs %v and the folders %v", later, keys, cached)
		}
	}
}
