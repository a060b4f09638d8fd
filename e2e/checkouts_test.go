package e2e

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

var _ = addAccess(map[string]accessRow{
	"listCheckouts":  {refuses: forUsers},
	"removeCheckout": {refuses: forOwners},
	"saveSandbox":    {refuses: forOwners},
	"discardUnsaved": {refuses: forOwners},
}, func(_ *server, ids map[string]string) { ids["{checkout}"] = "none" })

// inApp begins a script that works in a sandbox's checkout of app.
const inApp = "set -e; cd repos/app; "

// newAppServer starts a server that has the repository app, whose branch main has the file a.
func newAppServer(t *testing.T, settings string) (*server, *gitHost) {
	t.Parallel()
	host := newGitHost(t)
	host.create("app", map[string]string{"a": "1\n", ".gitignore": "build/\n"})
	s := newServer(t, options{settings: settings + "\n" + host.settings()})
	s.register(host, "app")
	return s, host
}

func withApp() api.SandboxSettings {
	return api.SandboxSettings{Repos: []api.SandboxRepo{{Name: "app"}}}
}

func (s *server) checkoutIn(sandbox string) api.Checkout {
	s.t.Helper()
	found := value(client.Collect(s.Checkouts(s.t.Context(), client.CheckoutFilter{Sandbox: sandbox})))(s.t)
	if len(found) != 1 {
		s.t.Fatalf("the sandbox has the checkouts %+v, want one", found)
	}
	return found[0]
}

func TestASandboxStartsWithAFreshCheckoutOnItsOwnBranch(t *testing.T) {
	s, host := newAppServer(t, "")
	ada, settings := s.member("Ada $(Lovelace)"), withApp()
	latest := host.commit("app", "main", map[string]string{"a": "2\n"})
	settings.Scope.Kind, settings.Network.Default = api.ScopePersonal, "deny"
	sb := value(ada.Create(t.Context(), settings))(t)
	branch := "sandlot/" + sb.ID
	if r := sb.Repos[0]; r.Path != "/workspace/repos/app" || r.Branch != branch || ada.create(settings) != sb.ID {
		t.Fatalf("its repos are %+v, or its scope made another", sb.Repos)
	}
	ada.expect(sb.ID, inApp+"git branch --show-current; git rev-parse HEAD; git status --porcelain", branch+"\n"+latest)
	ada.expect(sb.ID, inApp+"git commit -q --allow-empty -m hers", "")
	s.expect(sb.ID, inApp+"git commit -q --allow-empty -m his; git push -q", "")
	if got := host.git("app", "log", "-2", "--format=%an", branch); got != "admin\nAda $(Lovelace)" {
		t.Errorf("upstream has commits by %q", got)
	}
	if text := value(ada.Instructions(t.Context(), sb.ID))(t).Markdown; !strings.Contains(text, branch) {
		t.Errorf("the instructions don't name the branch:\n%s", text)
	}

	for body, cause := range map[string]string{
		`[{"name":"app"},{"name":"app"}]`:                                                     "listed twice",
		`[{"name":"app","ref":"--upload-pack=x"}]`:                                            "repos[0].ref",
		`[{"name":"app","branch":"two words"}]`:                                               "repos[0].branch",
		`[{"name":"app"}],"mounts":[{"path":"/workspace","host_path":"` + t.TempDir() + `"}]`: "would cover",
	} {
		expectProblem(t, s.request("POST", "/v1/sandboxes", `{"repos":`+body+`}`), api.CodeInvalid, cause)
	}
	expectProblem(t, s.request("POST", "/v1/sandboxes", `{"repos":[{"name":"nope"}]}`), api.CodeNotFound, "nope")
	expectProblem(t, ada.request("POST", "/v1/sandboxes", `{"repos":[{"name":"app","branch":"`+branch+`"}]}`), api.CodeConflict, branch)
	failed := post[api.Sandbox](s, "/v1/sandboxes", object{"repos": []object{{"name": "app", "ref": "nowhere"}}}, http.StatusCreated)
	if failed.State != api.StateFailed || failed.Unsaved || !strings.Contains(failed.Reason, "nowhere") {
		t.Errorf("with an unknown ref it is %+v", failed)
	}
	if others := get[api.Page[api.Checkout]](ada, "/v1/checkouts?sandbox="+failed.ID); len(others.Items) != 0 {
		t.Errorf("a member sees somebody else's checkouts: %+v", others)
	}
}

func TestACheckoutHasItsSubmodulesAndLargeFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("git-lfs is slow to start")
	}
	requireLFS(t)
	s, host := newAppServer(t, "")
	lib := host.create("lib", map[string]string{"l": "library"})
	host.commit("app", "main", map[string]string{
		".gitmodules": "[submodule \"lib\"]\npath = third party/lib\nurl = ../lib.git\n", "third party/lib": "submodule " + lib,
		".gitattributes": "*.bin filter=lfs -text\n", "old.bin": host.large("large"),
	})
	settings := withApp()
	settings.Lifecycle.Ephemeral = true
	sb := s.create(settings)
	s.expect(sb, inApp+`cat old.bin third*/lib/l; git status --porcelain; printf larger >new.bin; echo mine >"third party/lib/l"`, "largelibrary")
	s.act(sb, "stop", api.StateOff)
	if got := host.git("app", "show", "sandlot/"+sb+":new.bin"); !strings.Contains(got, "oid sha256:") {
		t.Errorf("upstream has %q, want a pointer", got)
	}
	s.expect(sb, inApp+`cat new.bin; git fetch -q origin 'refs/sandlot/saved/*:refs/saved/*'; git show "$(git for-each-ref --format='%(refname)' refs/saved):l"`, "largermine")
}

func TestAnImageWithoutGitIsAClearError(t *testing.T) {
	needs(t, canTakeImages)
	if testing.Short() {
		t.Skip("it loads an image")
	}
	s, _ := newAppServer(t, "")
	s.load(noteImage(t, "no git here"), "plain")
	settings := withApp()
	settings.Image = "plain"
	if sb, _ := s.Create(t.Context(), settings); sb == nil || sb.State != api.StateFailed || sb.Unsaved || !strings.Contains(sb.Reason, "image has no git") {
		t.Errorf("the sandbox is %+v", sb)
	}
	if value(s.Preflight(t.Context(), settings))(t).OK {
		t.Error("preflight passed")
	}
}

func TestAConversationFindsItsOwnCheckoutOnEachTurn(t *testing.T) {
	s, host := newAppServer(t, "")
	sb := s.create(withApp())
	const where = "echo $PWD $(git branch --show-current)"
	places := map[string]string{}
	for _, name := range []string{"one", "two"} {
		s.put("/v1/conversations/"+name, object{"repo": "app"})
		c := s.in(name, "echo "+name+" >a; git commit -qam "+name+"; "+where)
		places[name] = c.Stdout
		d := get[api.Page[api.Decision]](s, "/v1/decisions?conversation="+name).Items[0]
		if c.SandboxID != sb || d.Rule != api.RuleRepository || d.Path+" "+d.Branch+"\n" != c.Stdout {
			t.Fatalf("it ran as %+v, by the decision %+v", c, d)
		}
	}
	s.act(sb, "stop", api.StateOff)
	host.token.Store(new("changed")) // a start that clones nothing needs no upstream
	if again := s.withToken(api.TokenRequest{Subagent: true}).in("one", where+"; cat a").Stdout; again != places["one"]+"one\n" || places["one"] == places["two"] {
		t.Fatalf("a subagent is at %q, and the conversations were at %q", again, places)
	}
	host.token.Store(new(gitToken))
	hers := get[api.Page[api.Checkout]](s, "/v1/checkouts?conversation=one").Items[0]
	expectProblem(t, s.member("bob").request("DELETE", "/v1/sandboxes/"+sb+"/checkouts/"+hers.ID, ""), api.CodeNotFound, "no sandbox")
	must(t, s.RemoveCheckout(t.Context(), sb, hers.ID))
	s.expect(sb, inApp+"cat a; test ! -e "+hers.Path, "1")
	if back := s.in("one", "git branch --show-current; cat a").Stdout; back != hers.Branch+"\none\n" {
		t.Errorf("after the removal of its checkout it has %q", back)
	}

	must(t, s.Delete(t.Context(), sb))
	if moved := s.in("two", "git branch --show-current; cat a").Stdout; moved != strings.Fields(places["two"])[1]+"\ntwo\n" {
		t.Errorf("in a new sandbox it has %q, after %q", moved, places["two"])
	}
	s.put("/v1/conversations/label", object{"repo": "unregistered"})
	if got := s.in("label", "pwd").Stdout; got != "/workspace\n" {
		t.Errorf("with a mere label it works in %q", got)
	}
}

func TestAForkGetsANewBranchAndARestoreLosesNoCommit(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes three sandboxes with checkouts")
	}
	s, host := newAppServer(t, "")
	sb := s.create(withApp())
	s.expect(sb, inApp+"echo 2 >a; git commit -qam second; echo 3 >a; touch .git/index.lock", "")
	early := s.checkpoint(sb, "early")
	fork := s.fork(sb, api.ForkRequest{Checkpoint: early.ID})
	s.expect(fork.ID, inApp+"git branch --format='%(refname:short)'; git commit -qam third; git push -q", "sandlot/"+fork.ID)
	if got := host.git("app", "log", "--format=%s", fork.Repos[0].Branch); got != "third\nsecond\nchange" || host.tip("app", "sandlot/"+sb) != "" {
		t.Errorf("the fork pushed %q, or its parent's branch", got)
	}
	fresh := s.fork(sb, api.ForkRequest{AtStep: new(int64)})
	s.expect(fresh.ID, inApp+"git branch --show-current; cat a", "sandlot/"+fresh.ID+"\n1")

	later := strings.TrimSpace(s.sh(sb, inApp+"rm .git/index.lock; git commit -qam later; echo loose >b; git rev-parse HEAD").Stdout)
	value(s.Restore(t.Context(), sb, early.ID))(t)
	before := s.checkoutIn(sb)
	s.expect(sb, inApp+"git log -1 --format=%s", "second")
	value(s.Save(t.Context(), sb))(t)
	s.expect(sb, inApp+"git fetch -q origin "+before.Uncommitted+"; git show FETCH_HEAD:b; git rev-parse FETCH_HEAD^", "loose\n"+later)
}

func TestRunLeavesItsChangesOnABranchOfALocalRepository(t *testing.T) {
	d := newDesk(t)
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git isn't installed")
	}
	git := func(args ...string) string { return hostGit(t, d.work, "", args...) }
	git("init", "-q", "--initial-branch=main")
	d.write("a", "committed\n")
	git("add", "a")
	git("commit", "-qm", "first")
	d.write("a", "the user's own\n")
	index := d.read(filepath.Join(".git", "index"))

	run := d.command("run", "--repo", ".", "--", "sh", "-c", "cat a; echo new >b; exit 3").start().exits(3)
	branch := git("for-each-ref", "--format=%(refname:short)", "refs/heads/sandlot")
	if run.complains(branch); run.stdout.String() != "committed\n" || git("show", branch+":b") != "new" {
		t.Errorf("it printed %q, and left the branch %q", run.stdout.String(), branch)
	}
	if d.read("a") != "the user's own\n" || d.read(filepath.Join(".git", "index")) != index || git("status", "--porcelain", "-b") != "## main\n M a" {
		t.Error("the working tree, the index or HEAD has changed")
	}
	d.command("run", "--repo", ".", "true").start().exits(0).complains("nothing changed")
	if got := git("for-each-ref", "--format=%(refname:short)", "refs/heads"); got != "main\n"+branch {
		t.Errorf("the branches are %q", got)
	}

	// The repository is now shallow, and the command moves its checkout and leaves work on another branch.
	git("commit", "-qam", "second")
	git("branch", "-qD", branch)
	d.write(filepath.Join(".git", "shallow"), git("rev-parse", "HEAD")+"\n")
	d.command("run", "--repo", ".", "--", "sh", "-ec", `test -f .git/shallow
		git checkout -qb side; git commit -qm side --allow-empty; git checkout -q -
		echo moved >c; mv "$PWD" ../elsewhere`).start().exits(0).complains("other work in side")
	if got := git("show", git("for-each-ref", "--format=%(refname)", "refs/heads/sandlot")+":c"); got != "moved" {
		t.Errorf("the branch has %q", got)
	}
	d.refuses("sandlot checkout save", "run", "--repo", ".", "rm", ".git/HEAD")
	d.refuses("nope", "create", "--repo", "nope")
}
