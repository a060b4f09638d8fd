package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

// onBranch returns a sandbox with a checkout of the repository app, and the start of a script that works there.
func (s *server) onBranch(branch string, settings api.SandboxSettings) (sandbox, cd string) {
	s.t.Helper()
	settings.Repos = []api.SandboxRepo{{Name: "app", Branch: branch}}
	sb := value(s.Create(s.t.Context(), settings))(s.t)
	return sb.ID, "set -e; cd " + sb.Repos[0].Path + "; "
}

func (s *server) keptBranch(name string) api.Branch {
	s.t.Helper()
	for _, b := range value(client.Collect(s.Branches(s.t.Context(), "app")))(s.t) {
		if b.Name == name {
			return b
		}
	}
	return api.Branch{}
}

// expectNowhere searches a server's data folder and log, and the arguments and variables of all that it has started.
func (s *server) expectNowhere(token string) {
	s.t.Helper()
	paths := []string{s.log}
	must(s.t, filepath.WalkDir(s.Data, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil && info.Size() < 16<<20 { // so not a pool's image
				paths = append(paths, path)
			}
		}
		return nil
	}))
	for pids := []string{fmt.Sprint(s.process.Process.Pid)}; len(pids) > 0; pids = pids[1:] {
		paths = append(paths, "/proc/"+pids[0]+"/cmdline", "/proc/"+pids[0]+"/environ")
		for _, list := range value(filepath.Glob("/proc/" + pids[0] + "/task/*/children"))(s.t) {
			children, _ := os.ReadFile(list)
			pids = append(pids, strings.Fields(string(children))...)
		}
	}
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		if bytes.Contains(content, []byte(token)) || bytes.Contains(content, []byte(base64.RawStdEncoding.EncodeToString([]byte("x-access-token:"+token)))) {
			s.t.Errorf("%s has the token", path)
		}
	}
}

func TestAPushNeedsNoTokenOrNetworkInsideAndSurvivesFailures(t *testing.T) {
	t.Parallel()
	host := newGitHost(t)
	host.create("app", map[string]string{"README": "hello"})
	s := newServer(t, options{settings: host.settings()})
	s.register(host, "app")
	sb, cd := s.onBranch("work", api.SandboxSettings{Network: api.Network{Default: api.NetworkDeny}})
	const commit = "git commit -q --allow-empty -m change; "
	s.expect(sb, cd+commit+"git push -q origin work", "")
	s.expect(sb, cd+"git rev-parse HEAD", host.tip("app", "work"))

	// The token expires, and the host's refusal quotes it.
	host.token.Store(new("ghs_the_next_hours"))
	c := s.sh(sb, cd+commit+"git rev-parse HEAD; git push origin work")
	head, kept := strings.TrimSpace(c.Stdout), s.keptBranch("work")
	if exitCode(c) == 0 || !strings.Contains(c.Stderr, "bad credentials: [secret]") || kept.Head != head || kept.PushState != api.PushFailed || !strings.Contains(kept.PushError, "401") {
		t.Fatalf("the push printed %q, and left %+v", c.Stderr, kept)
	}
	s.expect(sb, cd+"git ls-remote origin refs/sandlot/heads/work | cut -f1", head)
	report := value(s.Preflight(t.Context(), api.SandboxSettings{Repos: []api.SandboxRepo{{Name: "app"}}}))(t)
	if report.OK || !strings.Contains(fmt.Sprint(report.Checks), "401") {
		t.Errorf("preflight reports %+v", report)
	}
	value(s.PutSecret(t.Context(), "GIT_TOKEN", api.SecretRequest{Value: *host.token.Load()}))(t)
	if b := value(s.PushBranch(t.Context(), "app", "work"))(t); b.PushState != api.PushDone || host.tip("app", "work") != head {
		t.Fatalf("the retry left %+v", b)
	}

	// The server is killed between accepting a commit and passing it on.
	reached := make(chan struct{})
	host.watch(func(_ http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
			return false
		}
		_, _ = io.Copy(io.Discard, r.Body)
		close(reached)
		<-r.Context().Done()
		return true
	})
	s.background(sb, api.CommandRequest{Command: cd + commit + "echo pushing; git push origin work"}, "pushing")
	<-reached
	s.expectNowhere(gitToken)
	s.expectNowhere(*host.token.Load())
	s.kill()
	host.before.Store(nil)
	s.start()
	testenv.Eventually(t, "the next server finishes the push", func() bool { return s.keptBranch("work").PushState == api.PushDone })
	s.expect(sb, cd+"git rev-parse HEAD; env | grep -c ghs_ || :; grep -rl ghs_ . ~ || :", host.tip("app", "work")+"\n0")
}

func TestOriginIsReachedThroughTheProxyAndWhenHardened(t *testing.T) {
	if testing.Short() {
		t.Skip("it repeats the ground of the others")
	}
	t.Parallel()
	requireSandboxes(t)
	host := newGitHost(t)
	host.create("app", map[string]string{"README": "hello"})
	withoutNetfilter(t)
	s := newServer(t, options{settings: host.settings()})
	s.register(host, "app")
	report := value(s.Preflight(t.Context(), api.SandboxSettings{Hardened: true}))(t) // it needs limits, which not every user can set
	t.Log("hardened:", report.OK)
	sb, cd := s.onBranch("work", api.SandboxSettings{Hardened: report.OK, Network: api.Network{Default: api.NetworkDeny}})
	if onNative() { // whose guests inherit withoutNetfilter
		s.expect(sb, `test -n "$http_proxy"`, "")
	}
	// Git sends a push of this size in chunks, after a probe.
	s.expect(sb, cd+`head -c 1500000 /dev/urandom >large; git add large; git commit -qm large; git push -q origin work`, "")
	s.expect(sb, cd+"git rev-parse HEAD", host.tip("app", "work"))
}

// requireLFS ends a test whose sandboxes wouldn't have git-lfs.
func requireLFS(t *testing.T) {
	t.Helper()
	if !onNative() {
		t.Skip("only the host image has git-lfs")
	}
	if _, err := exec.LookPath("git-lfs"); err != nil {
		testenv.Missing(t, "git-lfs isn't installed")
	}
}

func TestLargeFilesGoUpstreamOnlyWithTheirBranch(t *testing.T) {
	if testing.Short() {
		t.Skip("git-lfs is slow to start")
	}
	t.Parallel()
	requireLFS(t)
	host := newGitHost(t)
	module := func(name, url string) string {
		return fmt.Sprintf("[submodule %q]\npath = %[1]s\nurl = %s\n", name, url)
	}
	inner := host.create("inner", map[string]string{"file": "innermost"})
	lib := host.create("lib", map[string]string{".gitmodules": module("inner", "git@"+gitHostName+":inner.git"), "inner": "submodule " + inner})
	host.create("app", map[string]string{".gitattributes": "*.bin filter=lfs -text\n", "old.bin": host.large("old"),
		".gitmodules": module("lib", host.urlOf("lib")), "lib": "submodule " + lib})
	s := newServer(t, options{settings: host.settings()})
	s.register(host, "app")
	sb, cd := s.onBranch("work", api.SandboxSettings{})
	s.expect(sb, cd+`cat old.bin lib/inner/file; printf public >new.bin; git add new.bin; git commit -qm new
		printf private >draft.bin; git add draft.bin; git commit -qm draft
		git push -q origin HEAD:refs/sandlot/saved/work/draft HEAD~:refs/heads/work >&2`, "oldinnermost")
	idOf := func(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
	_, public := host.lfs.Load(idOf("public"))
	if _, private := host.lfs.Load(idOf("private")); !public || private {
		t.Errorf("upstream has the pushed object: %t, and the saved one: %t", public, private)
	}

	other, _ := s.onBranch("other", api.SandboxSettings{})
	download := fmt.Sprintf("curl -s http://git.sandlot.internal/app.git/info/lfs/objects/%s/7", idOf("private"))
	s.expect(other, download+" | grep -o 'no such object'", "no such object")
	s.expect(sb, download, "private")
	s.expect(sb, download+" -X PUT -d another | grep -o \"content isn't\"", "content isn't")
}

func TestAnOperatorsTokenIsRenewedWhenRefusedAndIsInNoCheckpoint(t *testing.T) {
	host := newGitHost(t)
	host.create("app", map[string]string{"README": "hello"})
	minted := filepath.Join(host.root, "token")
	rotate := func(token string) {
		host.token.Store(&token)
		must(t, os.WriteFile(minted, []byte(token), 0o644))
	}
	rotate(gitToken)
	s := newFolderServer(t, host.settings()+fmt.Sprintf("[secrets.commands.APP]\ncommand = ['cat', %q]\nhosts = [%q]\n", minted, gitHostName))
	value(s.CreateRepo(t.Context(), api.RepoRequest{Name: "app", URL: host.urlOf("app"), Secret: "APP"}))(t)
	sb, cd := s.onBranch("work", api.SandboxSettings{})
	host.watch(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.RawQuery == "service=git-upload-pack" { // the last request before the one with the pack
			rotate("ghs_the_next_hours")
		}
		return false
	})
	s.expect(sb, cd+"git commit -q --allow-empty -m change; git push -q origin work", "")
	host.before.Store(nil)
	s.expect(sb, cd+"git rev-parse HEAD", host.tip("app", "work"))

	export := value(s.ExportCheckpoint(t.Context(), s.checkpoint(sb, "").ID))(t)
	defer export.Close()
	content := string(value(io.ReadAll(export))(t))
	if !strings.Contains(content, "url = http://git.sandlot.internal/app.git") {
		t.Error("the export lacks the checkout's settings")
	}
	if strings.Contains(content, "ghs_") || strings.Contains(content, base64.StdEncoding.EncodeToString([]byte("x-access-token:ghs"))) {
		t.Error("the export has a token")
	}

	rotate("ghs_too_soon")
	expectProblem(t, s.request("POST", "/v1/repos/app/refresh", ""), api.CodeForbidden, "401")
}
