package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

func (s *server) checkpoint(sandbox, name string) *api.Checkpoint {
	s.t.Helper()
	return value(s.CreateCheckpoint(s.t.Context(), sandbox, api.CheckpointRequest{Name: name}))(s.t)
}

func (s *server) checkpointsOf(sandbox string) []api.Checkpoint {
	s.t.Helper()
	return value(client.Collect(s.Checkpoints(s.t.Context(), client.CheckpointFilter{Sandbox: sandbox})))(s.t)
}

func (s *server) fork(sandbox string, req api.ForkRequest) api.Sandbox {
	s.t.Helper()
	return value(s.Fork(s.t.Context(), sandbox, req))(s.t)[0]
}

// garbage returns the ids of what gc takes, sorted.
func (s *server) garbage(dryRun bool) (ids []string) {
	s.t.Helper()
	for _, item := range value(s.GC(s.t.Context(), api.GCRequest{DryRun: dryRun}))(s.t).Items {
		if item.Error != "" {
			s.t.Errorf("gc failed: %+v", item)
		}
		ids = append(ids, item.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

// newFolderServer starts a server whose volumes are folders, and who is bound by files' modes.
func newFolderServer(t *testing.T, settings string) *server {
	t.Parallel()
	return newServer(t, options{identity: identity{ordinary: os.Geteuid() == 0 && onNative()}, settings: settings})
}

func forEachVolumeKind(t *testing.T, settings string, test func(*testing.T, *server)) {
	t.Parallel()
	if !onNative() {
		test(t, newServer(t, options{settings: settings}))
		return
	}
	t.Run("folders", func(t *testing.T) { test(t, newFolderServer(t, settings)) })
	t.Run("btrfs", func(t *testing.T) {
		t.Parallel()
		requireBtrfs(t)
		test(t, newServer(t, options{settings: settings + "\n" + onBtrfs}))
	})
}

// oddities makes what a careless copy would lose, and describeOddities shows it.
const (
	oddities = `mkdir -p d locked && echo x >d/x && ln d/x hard && ln -s /nowhere soft && mkfifo fifo && truncate -s 1G sparse &&
		echo odd >"$(printf -- '-a b\n\377')" && echo home >~/note && chmod 4751 d/x && echo in >locked/f && chmod 0 locked &&
		touch -d '2001-02-03 04:05:06' d/x`
	describeOddities = `stat -c '%N %a %u %h %s %Y' d/x hard soft fifo sparse ./-a*; stat -c %a locked; [ d/x -ef hard ] && [ $(stat -c %b sparse) = 0 ] && cat ./-a* ~/note && ls -A`
)

func TestForksAndImportsHaveTheCheckpointsFilesAndDependOnNothing(t *testing.T) {
	forEachVolumeKind(t, "", func(t *testing.T, s *server) {
		ctx := t.Context()
		parent := s.create(api.SandboxSettings{Name: "parent", Scope: api.Scope{Kind: api.ScopePersonal}, Env: map[string]string{"A": "1"}})
		s.expect(parent, "rm -r ./* && "+oddities, "")
		want := strings.TrimSpace(s.sh(parent, describeOddities).Stdout)
		task := s.background(parent, api.CommandRequest{Command: "echo up; " + gate("go") + "; echo done"}, "up")
		c := s.checkpoint(parent, "prepared")
		s.expect(parent, "echo later >d/x; rm soft; touch new /tmp/go", "")
		if done := s.wait(task.ID); exitCode(done) != 0 || c.Step != task.Step {
			t.Errorf("the checkpoint is of step %d, and the task that ran through it is %+v", c.Step, done)
		}

		changes := value(client.Collect(s.Changes(ctx, c.ID, s.checkpoint(parent, "").ID)))(t)
		if got := fmt.Sprint(changes); got != "[{/workspace/d/x modified} {/workspace/hard modified} {/workspace/new added} {/workspace/soft deleted}]" {
			t.Errorf("the changes are %s", got)
		}
		first := get[api.Page[api.Change]](s, "/v1/checkpoints/"+c.ID+"/changes?limit=3")
		next := get[api.Page[api.Change]](s, "/v1/checkpoints/"+c.ID+"/changes?limit=2&cursor="+first.NextCursor)
		if all := value(client.Collect(s.Changes(ctx, "", c.ID)))(t); !slices.Equal(append(first.Items, next.Items...), all[:5]) {
			t.Errorf("the pages %v and %v aren't the start of %v", first, next, all)
		}

		archive := value(s.ExportCheckpoint(ctx, c.ID))(t)
		defer archive.Close()
		tar := value(io.ReadAll(archive))(t)
		imported := value(s.ImportCheckpoint(ctx, bytes.NewReader(tar), api.CheckpointRequest{Name: "copy"}))(t)
		for _, broken := range []string{"not a tar file", string(tar[:700])} {
			expectProblem(t, s.request("POST", "/v1/checkpoints/import", broken), api.CodeInvalid, "")
		}

		forks := value(s.Fork(ctx, "parent", api.ForkRequest{Checkpoint: "prepared", Count: 2, Name: "try"}))(t)
		origin := api.ForkOrigin{Sandbox: parent, Checkpoint: c.ID, Step: c.Step}
		if f := forks[1]; *f.ForkedFrom != origin || f.Name != "try-2" || f.Scope.Kind != "" || f.Env["A"] != "1" || f.State != api.StateRunning {
			t.Errorf("the second fork is %+v", f)
		}
		created := s.create(api.SandboxSettings{FromCheckpoint: imported.ID})
		must(t, s.Purge(ctx, parent))
		must(t, s.DeleteCheckpoint(ctx, imported.ID))
		expectProblem(t, s.request("POST", "/v1/sandboxes", `{"from_checkpoint":"`+c.ID+`"}`), api.CodeCheckpointUnavailable, "purged")

		for _, id := range []string{forks[0].ID, forks[1].ID, created} {
			s.act(id, "stop", api.StateOff)
			s.expect(id, describeOddities, want)
			value(s.Move(ctx, id, api.MoveRequest{From: "d", To: "e"}))(t) // which is rename(2)
			s.expect(id, "echo mine >>e/x; cat hard", "x\nmine")
		}
		if left := s.garbage(true); len(left) != 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

func TestACheckpointIsOfOneMomentAndLeavesTheStateAlone(t *testing.T) {
	forEachVolumeKind(t, "", func(t *testing.T, s *server) {
		id := s.create()
		// a is never behind z nor more than one ahead, and a copy has many files to get through between them.
		s.background(id, api.CommandRequest{Command: "mkdir m; touch m/{1..200}; echo >>a; echo >>z; echo up; while echo >>a; echo >>z; do sleep .001; done"}, "up")
		body, slowly := io.Pipe()
		uploaded := make(chan error)
		go func() {
			_, err := s.Upload(t.Context(), id, "slow", body, client.WriteOptions{})
			uploaded <- err
		}()
		testenv.Eventually(t, "the upload has begun", func() bool { _, _ = slowly.Write([]byte("x")); return s.show(id).Step == 2 })
		s.expect(s.fork(id, api.ForkRequest{}).ID, `[ $(($(wc -l <a) - $(wc -l <z))) -le 1 ] && [ $(wc -l <a) -ge $(wc -l <z) ] && [ ! -e slow ]`, "")
		must(t, slowly.Close())
		must(t, <-uploaded)

		s.act(id, "pause", api.StatePaused)
		before, after := s.checkpoint(id, ""), s.checkpoint(id, "")
		if changes := value(client.Collect(s.Changes(t.Context(), before.ID, after.ID)))(t); len(changes) != 0 || s.show(id).State != api.StatePaused {
			t.Errorf("a paused sandbox changed %v, and is %s", changes, s.show(id).State)
		}
		s.expect(id, `n=$(wc -l <z); until [ $(wc -l <z) != $n ]; do sleep .01; done`, "")
		s.act(id, "stop", api.StateOff)
		if s.expect(s.fork(id, api.ForkRequest{}).ID, "ls slow", "slow"); s.show(id).State != api.StateOff {
			t.Error("a fork woke its parent")
		}
	})
}

func TestARestoreEndsTheInstanceAndStepsGoOn(t *testing.T) {
	forEachVolumeKind(t, "", func(t *testing.T, s *server) {
		id := s.create()
		s.expect(id, "echo good >f", "")
		c := s.checkpoint(id, "good")
		task := s.background(id, api.CommandRequest{Command: "echo bad >f; touch g; echo up; sleep 1000"}, "up")
		if sb := value(s.Restore(t.Context(), id, "good"))(t); sb.State != api.StateOff || sb.Step != 3 || !s.wait(task.ID).Killed {
			t.Errorf("after the restore the sandbox is %+v", sb)
		}
		s.expect(id, "cat f; [ ! -e g ] && echo worse >f", "good")
		s.act(id, "stop", api.StateOff)
		value(s.Restore(t.Context(), id, c.ID))(t)
		if after := s.sh(id, "cat f"); after.Stdout != "good\n" || after.Step != 6 {
			t.Errorf("step %d found %q", after.Step, after.Stdout)
		}
		if events := s.eventsOf(id, api.EventSandboxRestored); len(events) != 2 || events[0].CheckpointID != c.ID {
			t.Errorf("the events are %+v", events)
		}

		must(t, s.DeleteCheckpoint(t.Context(), c.ID))
		for _, verb := range []string{"restore", "fork"} {
			route := "/v1/sandboxes/" + id + "/" + verb
			expectProblem(t, s.request("POST", route, `{"checkpoint":"`+c.ID+`"}`), api.CodeCheckpointUnavailable, "deleted")
			expectProblem(t, s.request("POST", route, `{"checkpoint":"good"}`), api.CodeCheckpointUnavailable, "deleted")
			expectProblem(t, s.request("POST", route, `{"checkpoint":"never"}`), api.CodeNotFound, "never")
		}
		if sb := s.show(id); sb.State != api.StateRunning || sb.Step != 6 {
			t.Errorf("the refusals left %+v", sb)
		}
	})
}

func stepsOf(checkpoints []api.Checkpoint) string {
	var steps []int64
	for _, c := range slices.Backward(checkpoints) {
		steps = append(steps, c.Step)
	}
	return fmt.Sprint(steps)
}

func TestAutomaticCheckpointsFollowSteps(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t, options{settings: "[checkpoints]\nkeep_automatic = 2"}), t.Context()
	id := s.create(api.SandboxSettings{CheckpointEvery: 2, Bare: true})
	at := func(step, from int64, files string) {
		t.Helper()
		f := s.fork(id, api.ForkRequest{AtStep: &step})
		if origin := f.ForkedFrom; origin.Step != from || origin.Sandbox != id || (origin.Checkpoint == "") != (from == 0) {
			t.Errorf("at step %d, it forked from %+v", step, origin)
		}
		s.expect(f.ID, "ls | xargs", files)
	}
	s.expect(id, "touch 1", "")
	s.run(id, api.CommandRequest{Command: "true", ReadOnly: true})
	value(s.Stat(ctx, id, "1"))(t)
	s.sh(id, "touch 2; false")
	s.expect(id, "touch 3", "")
	value(s.Upload(ctx, id, "4", strings.NewReader(""), client.WriteOptions{}))(t)
	at(1, 0, "")
	at(3, 2, "1 2")
	at(4, 4, "1 2 3 4")

	// Step 6 outlasts step 7, so its checkpoint isn't one from before that.
	value(s.Update(ctx, id, api.SandboxPatch{CheckpointEvery: new(3)}))(t)
	s.expect(id, "rm *", "")
	task := s.background(id, api.CommandRequest{Command: "echo up; " + gate("go") + "; touch 6"}, "up")
	s.expect(id, "touch 7 /tmp/go", "")
	s.wait(task.ID)
	if c := s.checkpointsOf(id)[0]; c.Step != 6 || c.LastStep != 7 || c.Kind != api.CheckpointAutomatic {
		t.Errorf("the newest checkpoint is %+v", c)
	}
	at(6, 6, "6 7")

	value(s.Update(ctx, id, api.SandboxPatch{CheckpointEvery: new(1)}))(t)
	for range 5 {
		must(t, s.Remove(ctx, id, value(s.Mkdir(ctx, id, "d"))(t).Path))
	}
	value(s.Update(ctx, id, api.SandboxPatch{CheckpointEvery: new(0)}))(t)
	s.expect(id, "true", "")
	if got := stepsOf(s.checkpointsOf(id)); got != "[2 10 14 15 16 17]" {
		t.Errorf("thinning left the steps %s", got)
	}
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+id+"/fork", `{"at_step":4}`), api.CodeCheckpointUnavailable, "thinned; the nearest before it")

	post[api.Sandbox](s, "/v1/sandboxes/"+id+"/stop", api.StopRequest{DiscardCheckpoints: true}, http.StatusOK)
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+id+"/fork", `{"at_step":99}`), api.CodeCheckpointUnavailable, "discarded")
	if made, gone := s.eventsOf(id, api.EventCheckpointCreated), s.eventsOf(id, api.EventCheckpointDeleted); len(made) != 13 || len(gone) != 13 {
		t.Errorf("%d were made and %d deleted", len(made), len(gone))
	}

	hooked := s.create(api.SandboxSettings{CheckpointEvery: 1, Hooks: api.Hooks{Start: "echo $SANDLOT_OUTCOME >>starts", Stop: "true"}})
	s.act(hooked, "stop", api.StateOff)
	s.expect(s.fork(hooked, api.ForkRequest{AtStep: new(int64(1))}).ID, "xargs <starts", "created connected")
}

func TestForksAreAllOrNoneAndBadRequestsAreRefused(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: "[limits]\nmax_running = 4\n[checkpoints]\nmax_per_user = 2"})
	id, other := s.create(), s.create(api.SandboxSettings{Name: "taken"})
	route, foreign := "/v1/sandboxes/"+id, s.checkpoint(other, "")
	s.checkpoint(id, "a")
	for _, c := range []struct {
		path, body string
		code       api.Code
		cause      string
	}{
		{"/fork", `{"count":3}`, api.CodeExhausted, "only 2 of the 3"},
		{"/fork", `{"count":0}`, api.CodeInvalid, "count"},
		{"/fork", `{"count":101}`, api.CodeInvalid, "count"},
		{"/fork", `{"at_step":-1}`, api.CodeInvalid, "at_step"},
		{"/fork", `{"at_step":0,"checkpoint":"a"}`, api.CodeInvalid, "not both"},
		{"/fork", `{"name":"taken"}`, api.CodeExists, "taken"},
		{"/fork", `{"name":"a/b"}`, api.CodeInvalid, "name"},
		{"/fork", `{"checkpoint":"` + foreign.ID + `"}`, api.CodeInvalid, "from_checkpoint"},
		{"/restore", `{"checkpoint":""}`, api.CodeInvalid, "checkpoint"},
		{"/checkpoints", `{"name":"a"}`, api.CodeExists, `"a"`},
		{"/checkpoints", `{"name":"a\nb"}`, api.CodeInvalid, "name"},
		{"/checkpoints", `{}`, api.CodeExhausted, "max_per_user"},
	} {
		expectProblem(t, s.request("POST", route+c.path, c.body), c.code, c.cause)
	}
	expectProblem(t, s.request("PATCH", route, `{"checkpoint_every":-1}`), api.CodeInvalid, "checkpoint_every")
	if all, kept := s.list(""), s.checkpointsOf(id); len(all) != 2 || len(kept) != 1 {
		t.Errorf("the refusals left %d sandboxes and %d checkpoints", len(all), len(kept))
	}

	member := s.member("member")
	theirs := member.create()
	expectProblem(t, member.request("POST", "/v1/sandboxes", `{"from_checkpoint":"`+foreign.ID+`"}`), api.CodeNotFound, foreign.ID)
	expectProblem(t, member.request("POST", "/v1/sandboxes/"+theirs+"/restore", `{"checkpoint":"`+foreign.ID+`"}`), api.CodeNotFound, foreign.ID)
	expectProblem(t, member.request("GET", "/v1/checkpoints/"+member.checkpoint(theirs, "").ID+"/changes?from="+foreign.ID, ""), api.CodeNotFound, foreign.ID)
}

func TestDeleteKeepsNamedCheckpointsAndTheVolumeUntilGC(t *testing.T) {
	forEachVolumeKind(t, "", func(t *testing.T, s *server) {
		ctx, id := t.Context(), s.create()
		s.expect(id, "echo early >f", "")
		named, unnamed := s.checkpoint(id, "named"), s.checkpoint(id, "")
		s.expect(id, "echo last >f", "")
		must(t, s.Delete(ctx, id))
		expectProblem(t, s.request("GET", "/v1/checkpoints/"+unnamed.ID, ""), api.CodeCheckpointUnavailable, "no name")
		if trash := value(client.Collect(s.Trash(ctx)))(t); len(trash) != 1 || trash[0].SandboxID != id {
			t.Errorf("the trash holds %+v", trash)
		}
		recovered := s.create(api.SandboxSettings{FromCheckpoint: value(s.Recover(ctx, id, api.CheckpointRequest{}))(t).ID})
		fork := s.fork(recovered, api.ForkRequest{})

		want := slices.Sorted(slices.Values([]string{id, fork.ForkedFrom.Checkpoint}))
		testenv.Eventually(t, "the trash and the fork's checkpoint are all the garbage", func() bool { return slices.Equal(s.garbage(true), want) })
		if erased, left := s.garbage(false), s.garbage(true); !slices.Equal(erased, want) || len(left) != 0 {
			t.Errorf("gc erased %v and left %v", erased, left)
		}
		expectProblem(t, s.request("POST", "/v1/trash/"+id+"/recover", ""), api.CodeNotFound, id)
		s.expect(fork.ID, "cat f", "last")
		value(s.Restore(ctx, fork.ID, named.ID))(t)
		s.expect(fork.ID, "cat f", "early")
	})
}

func TestACheckpointKeepsItsImageFromGC(t *testing.T) {
	needs(t, canTakeImages, canPersist)
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	note := func(sandbox string) string { return string(value(s.ReadFile(ctx, sandbox, "/note"))(t)) }
	collect := func() int { return len(value(s.GC(ctx, api.GCRequest{All: true}))(t).Items) }
	s.load(noteImage(t, "old"), "notes")
	parent := s.create(api.SandboxSettings{Image: "notes", Persist: api.PersistEverything})
	c := s.checkpoint(parent, "kept")
	s.load(noteImage(t, "new"), "notes")
	fork := s.fork(parent, api.ForkRequest{Checkpoint: c.ID}).ID
	forked := note(fork)
	must(t, s.Purge(ctx, fork))
	must(t, s.Delete(ctx, parent))
	if collect() == 0 || len(s.imageNames(false)) != 0 {
		t.Errorf("gc left the images %v", s.imageNames(false))
	}

	expectProblem(t, s.request("POST", "/v1/sandboxes", `{"image":"`+tested.image+`","from_checkpoint":"`+c.ID+`"}`), api.CodeConflict, "notes")
	created := s.create(api.SandboxSettings{FromCheckpoint: c.ID})
	if forked != "old" || note(created) != "old" {
		t.Errorf("the fork had the image %q, and the new sandbox has %q", forked, note(created))
	}
	must(t, s.Purge(ctx, created))

	// Nor does a tar file forget whose root it has changed.
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	exported := value(s.ExportCheckpoint(ctx, c.ID))(t)
	defer exported.Close()
	value(io.Copy(zipped, exported))(t)
	must(t, zipped.Close())
	imported := value(s.ImportCheckpoint(ctx, &file, api.CheckpointRequest{}))(t)
	expectProblem(t, s.request("POST", "/v1/sandboxes", `{"image":"`+tested.image+`","from_checkpoint":"`+imported.ID+`"}`), api.CodeConflict, "notes")
	must(t, s.DeleteCheckpoint(ctx, c.ID))
	if collect(); s.layersOnDisk() != 0 {
		t.Errorf("%d layers are left", s.layersOnDisk())
	}
}

func TestCheckpointsFromTheCommandLine(t *testing.T) {
	d := newBoxDesk(t)
	d.ok("exec", "box", "--", "touch", "one")
	first := d.id("checkpoint", "create", "--name", "first", "box")
	d.ok("exec", "box", "--", "mv", "one", "two")
	second := d.id("checkpoint", "box")
	d.matches("^deleted /workspace/one\nadded /workspace/two\n$", "checkpoint", "diff", first, second)
	d.matches(first+" first \\w+ 1 manual", "checkpoint", "ls", "box")
	if said := d.command("fork", "--at-step", "1", "--name", "early", "box").start().exits(0).stderr.String(); !strings.Contains(said, first) {
		t.Errorf("the fork said %q", said)
	}
	d.prints("one\n", "exec", "early", "--", "ls", "one")

	d.ok("checkpoint", "export", "-o", "first.tar", first)
	d.matches("box is restored", "checkpoint", "restore", "box", d.id("checkpoint", "import", "first.tar"))
	d.prints("one\n", "exec", "box", "--", "ls", "one")
	d.ok("stop", "--discard-checkpoints", "box")
	d.refuses("discarded", "checkpoint", "export", "-o", "first.tar", first)

	d.ok("rm", "early")
	d.matches("early", "trash", "ls")
	d.matches("(?s)volume .*Would erase", "gc", "--dry-run")
	d.matches("(?s)volume .*Erased", "gc")
	d.prints("[]\n", "trash", "ls", "--json")
}
