package e2e

import (
	"context"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

// successor starts a sandbox on a deleted one's branch, with the hidden refs under refs/saved.
func (s *server) successor(deleted string) string {
	s.t.Helper()
	sb := s.create(api.SandboxSettings{Repos: []api.SandboxRepo{{Name: "app", Branch: "sandlot/" + deleted}}})
	s.expect(sb, inApp+"git fetch -q origin 'refs/sandlot/saved/*:refs/saved/*'", "")
	return sb
}

func ephemeralApp() api.SandboxSettings {
	settings := withApp()
	settings.Lifecycle.Ephemeral = true
	return settings
}

func TestAStopSavesACheckoutInAnyStateAndChangesNothingInIt(t *testing.T) {
	s, host := newAppServer(t, "")
	sb := s.create(withApp())
	s.expect(sb, inApp+`
		git checkout -qb side; echo side >a; git commit -qam side; git checkout -q -
		echo mine >a; git commit -qam mine
		echo stashed >a; git stash -q
		git rebase side >/dev/null 2>&1 && exit 1
		mkdir build; touch build/out; echo new >'-a "new" file'; rm .gitignore; echo build/ >.git/info/exclude
		git init -q 'inner é'; echo inner >'inner é/i'

		printf '#!/bin/sh\nsleep 600\n' >~/hang; chmod +x ~/hang
		for hook in pre-push pre-commit reference-transaction post-index-change; do cp ~/hang .git/hooks/$hook; done
		mkdir -p ~/.local/bin; cp ~/hang ~/.local/bin/git
		echo '* filter=slow' >.gitattributes
		mkfifo ~/fifo
		printf '[core]\nfsmonitor = ~/hang\n[filter "slow"]\nclean = ~/hang\n[include]\npath = ~/fifo\n' | tee -a .git/config >~/.gitconfig
		touch .git/index.lock .git/HEAD.lock`, "")
	const state = inApp + "find . -path ./.git/objects -prune -o -path '*/.git/objects' -prune -o -type f -exec cksum {} + | sort"
	before := strings.TrimSpace(s.sh(sb, state).Stdout)
	s.act(sb, "pause", api.StatePaused)
	if off := s.act(sb, "stop", api.StateOff); off.Unsaved || len(s.eventsOf(sb, api.EventCheckoutSaved)) != 1 {
		t.Fatalf("it stopped as %+v", off)
	}
	s.expect(sb, state, before)
	must(t, s.Purge(t.Context(), sb))
	if s.hasVolume(sb) || host.tip("app", "sandlot/"+sb) != "" {
		t.Error("its volume is still there, or its branch was published")
	}

	if nested := s.checkoutIn(sb).Nested; !slices.Equal(nested, []string{"inner é"}) {
		t.Errorf("it reports work in %q", nested)
	}
	work, next := s.checkoutIn(sb).Uncommitted, s.successor(sb)
	s.expect(next, inApp+"git log -1 --format=%s; git ls-tree -rz --name-only "+work+" | xargs -0 -n1 printf '%s\n'; git show "+work+":a | grep -c '^<<<<'",
		"mine\n-a \"new\" file\n.gitattributes\na\n1")
	s.expect(next, inApp+`saved() { git for-each-ref --format='%(refname)' refs/saved | grep "$1"; }
		git show "$(saved /heads/side):a" "$(saved /stash/):a" "$(saved inner):i"`, "side\nstashed\ninner")
}

func TestACrashedSandboxIsSavedFromAFreshInstance(t *testing.T) {
	s, host := newAppServer(t, "")
	settings := ephemeralApp()
	settings.Hooks.Start = "test ! -e repos/app/b"
	sb := s.create(settings)
	s.expect(sb, inApp+"git checkout -q --detach; echo 2 >a; git commit -qam detached; echo new >b; mkdir build; touch build/out; chmod -R a-w .git", "")
	must(t, syscall.Kill(s.guestPID(sb), syscall.SIGKILL))
	s.awaitState(sb, api.StateOff, "ended unexpectedly")
	branch := "sandlot/" + sb
	if got := host.git("app", "ls-tree", "-r", "--name-only", branch); got != ".gitignore\na\nb" || host.git("app", "log", "-1", "--format=%s", branch+"^") != "detached" {
		t.Errorf("upstream has the files %q, or lacks the commit", got)
	}
	if off := s.show(sb); off.Unsaved || off.Repos[0].PushState != api.PushDone || s.hasVolume(sb) || len(s.eventsOf(sb, api.EventHookFailed)) > 0 {
		t.Errorf("it is %+v, or it still has its volume, or its hook ran", off)
	}
}

func TestAVolumeThatCannotBeSavedIsKeptUntilItIs(t *testing.T) {
	s, host := newAppServer(t, "[retention]\ntrash_ms = 1")
	sb := s.create(ephemeralApp())
	s.expect(sb, inApp+"echo 2 >a; git commit -qam precious", "")
	early := s.checkpoint(sb, "")
	s.expect(sb, inApp+"mv .git/HEAD .git/HEAD.away", "")
	if off := s.act(sb, "stop", api.StateOff); !off.Unsaved || !strings.Contains(off.SaveError, "no longer a git repository") || !s.hasVolume(sb) {
		t.Fatalf("it stopped as %+v", off)
	}
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/restore", `{"checkpoint":"`+early.ID+`"}`), api.CodeConflict, "couldn't be saved")
	must(t, s.Purge(t.Context(), sb))
	s.kill()
	s.start()
	testenv.Eventually(t, "the new server has tried", func() bool { return len(s.eventsOf(sb, api.EventCheckoutSaveFailed)) == 4 })
	trash := value(client.Collect(s.Trash(t.Context())))(t)
	if slices.Contains(s.garbage(false), sb) || len(trash) != 1 || !trash[0].Unsaved || !s.hasVolume(sb) {
		t.Fatalf("gc or time took the volume; the trash has %+v", trash)
	}
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/save", ""), api.CodeUnavailable, "still unsaved")
	expectProblem(t, s.request("POST", "/v1/sandboxes", `{"repos":[{"name":"app","branch":"sandlot/`+sb+`"}]}`), api.CodeConflict, "unsaved work")

	head := s.inWorkspace(sb, "repos/app/.git/HEAD")
	must(t, os.Rename(head+".away", head))
	value(s.Save(t.Context(), sb))(t)
	if host.git("app", "log", "-1", "--format=%s", "sandlot/"+sb) != "precious" || s.hasVolume(sb) || len(s.eventsOf(sb, "sandbox.off")) != 2 {
		t.Error("the commit wasn't pushed, the purge wasn't finished, or a deleted sandbox was reported as stopped")
	}
}

func TestASaveThatHangsEndsAtItsDeadlineAndCanBeGivenUp(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for deadlines")
	}
	s, _ := newAppServer(t, "[checkouts]\nsave_timeout_ms = 300")
	sb := s.create(withApp())
	s.expect(sb, inApp+"mkdir d; touch d/f; mkfifo d/.gitignore", "")
	must(t, s.Delete(t.Context(), sb))
	if got := s.checkoutIn(sb).SaveError; !strings.Contains(got, "save_timeout_ms") {
		t.Fatalf("its save ended with %q", got)
	}
	must(t, s.DiscardUnsaved(t.Context(), sb))
	if !slices.Contains(s.garbage(false), sb) {
		t.Error("gc still skips it")
	}
}

func TestAFailedWriteBackStaysInTheMirrorAndCanBeRetried(t *testing.T) {
	if testing.Short() {
		t.Skip("the test of a crash writes back too")
	}
	s, host := newAppServer(t, "")
	sb := s.create(ephemeralApp())
	s.act(sb, "stop", api.StateOff)
	latest := host.commit("app", "main", map[string]string{"a": "2\n"})
	s.expect(sb, inApp+"git rev-parse HEAD; echo new >b", latest)
	host.refusePushes.Store(true)
	off, branch := s.act(sb, "stop", api.StateOff), "sandlot/"+sb
	if r := off.Repos[0]; off.Unsaved || r.PushState != api.PushFailed || r.PushError == "" || s.hasVolume(sb) || len(s.eventsOf(sb, api.EventBranchPushFailed)) != 1 {
		t.Fatalf("it stopped as %+v, or without an event", off)
	}
	host.refusePushes.Store(false)
	s.expect(sb, inApp+"cat b; git status --porcelain", "new")
	if off = s.act(sb, "stop", api.StateOff); off.Repos[0].PushError != "" || host.git("app", "show", branch+":b") != "new" {
		t.Errorf("after another stop it has %+v", off.Repos)
	}
}

// killAt has the server killed as it makes a request of the host during a call, and starts another.
func (s *server) killAt(host *gitHost, request string, call func(context.Context)) {
	arrived, killed := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	host.before.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.String(), request) {
			arrive()
			<-killed
		}
		return false
	}))
	ctx, cancel := context.WithCancel(s.t.Context())
	var calling sync.WaitGroup
	calling.Go(func() { call(ctx) })
	<-arrived
	s.kill()
	cancel()
	calling.Wait()
	close(killed)
	s.start()
}

func TestKillingTheServerDuringCreateOrWriteBackLosesNoCommit(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts three servers")
	}
	s, host := newAppServer(t, "")
	host.commit("app", "main", map[string]string{"a": "2\n"})
	s.killAt(host, "git-upload-pack", func(ctx context.Context) { _, _ = s.Create(ctx, ephemeralApp()) })
	sb := s.list("")[0].ID
	s.expect(sb, inApp+"cat a; ls -A ..; git commit -q --allow-empty -m made; echo new >b", "2\napp")
	s.killAt(host, "git-receive-pack", func(ctx context.Context) { _ = s.Delete(ctx, sb) })
	testenv.Eventually(t, "it is deleted", func() bool { return len(s.list("")) == 0 })
	if got := host.git("app", "log", "--format=%s", "main..sandlot/"+sb); got != "Keep the changes made in sandbox "+sb+"\nmade" || s.hasVolume(sb) {
		t.Errorf("upstream has %q, or the volume is still there", got)
	}
}
