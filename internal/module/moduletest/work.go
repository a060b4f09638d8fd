package moduletest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/module/host"
)

// trial is a server on a module, with one sandbox that the steps share.
type trial struct {
	*Server
	module   *host.Module // another process of it, which sees what the provider has
	upstream upstream
	box      string
}

// useAServer needs git, curl and python3 in the machine's image.
func useAServer(t *testing.T, s Subject) {
	r := trial{upstream: newUpstream(t)}
	r.Server = Serve(t, s.Settings(t)+r.upstream.settings, s.Env)
	r.module = start(t, s, r.read("installation"), filepath.Join(r.Data, "modules", s.Name))
	value(r.PutSecret(t.Context(), "TOKEN", api.SecretRequest{Value: upstreamToken, SecretRule: api.SecretRule{Hosts: []string{r.upstream.host}}}))(t)
	value(r.CreateRepo(t.Context(), api.RepoRequest{Name: "app", URL: "https://" + r.upstream.host + "/app", Secret: "TOKEN"}))(t)
	r.box = value(r.Create(t.Context(), api.SandboxSettings{Secrets: []string{"TOKEN"}, Repos: []api.SandboxRepo{{Name: "app"}}}))(t).ID

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"Files", r.files}, {"Worktrees", r.worktrees}, {"Secrets", r.secrets}, {"NetworkPolicy", r.networkPolicy}, {"Previews", r.previews},
		{"ATaskOutlivesTheServer", r.aTaskOutlivesTheServer}, {"Pause", r.pause}, {"StopAndStart", r.stopAndStart},
		{"AKilledGuest", r.aKilledGuest}, {"ForkAndRestore", r.forkAndRestore}, {"AVanishedMachine", r.aVanishedMachine}, {"PurgeLeavesNothing", r.purgeLeavesNothing},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (r trial) files(t *testing.T) {
	content := make([]byte, 1<<20)
	rand.Read(content)
	must(t, r.WriteFile(t.Context(), r.box, "/workspace/in", content))
	r.Expect(t, r.box, `cp in ~/out; rm in; cat repos/app/greeting`, "hello")
	if !bytes.Equal(value(r.ReadFile(t.Context(), r.box, api.HomeDir+"/out"))(t), content) {
		t.Error("a file came back changed")
	}
	r.Expect(t, r.box, fmt.Sprintf(`rm ~/out; case $PWD in *%s) echo there; esac`, r.module.Description().Folder), "there")
}

func (r trial) worktrees(t *testing.T) {
	mission := value(r.CreateMission(t.Context(), api.MissionRequest{Title: "Greet", Repo: "app", Items: []api.WorkItemRequest{{Title: "Louder"}}}))(t)
	tree := value(r.CreateWorktree(t.Context(), api.WorktreeRequest{WorkItem: mission.Items[0].ID, Sandbox: r.box}))(t)
	if path.IsAbs(r.module.Description().Folder) { // the paths that are shown work in a script
		r.Expect(t, r.box, fmt.Sprintf("cat %s/greeting %s/greeting", value(r.Sandbox(t.Context(), r.box))(t).Repos[0].Path, tree.Path), "hello\nhello")
	}
	shout := api.CommandRequest{Command: "echo HELLO >greeting; git commit -qam Shout", Cwd: path.Join(api.WorkspaceDir, api.WorktreesFolder, path.Base(tree.Path))}
	worker := value(r.StartWorker(t.Context(), tree.ID, api.WorkerRequest{CommandRequest: shout}))(t)
	value(r.Wait(t.Context(), worker.ID))(t)
	value(r.PushWorktree(t.Context(), tree.ID, api.PushRequest{}))(t)
	if pushed := r.upstream.git(t, "show", tree.Branch+":greeting"); pushed != "HELLO" {
		t.Errorf("upstream got %q", pushed)
	}
}

func (r trial) secrets(t *testing.T) {
	r.Expect(t, r.box, `curl -sS -H "Authorization: Bearer $TOKEN" https://`+r.upstream.host, "yes")
	// The pattern is in two parts, so that the command doesn't find itself.
	r.Expect(t, r.box, fmt.Sprintf(`a=%s; { env; cat /proc/$PPID/environ; } 2>/dev/null | grep -ac "$a"%s; grep -rls "$a"%[2]s . ~ "$TMPDIR"; :`, upstreamToken[:8], upstreamToken[8:]), "0")
}

func (r trial) networkPolicy(t *testing.T) {
	_, err := r.SetNetworkPolicy(t.Context(), api.Network{Deny: []string{"example.com"}})
	if !r.module.Description().Capabilities.CloseNetwork.OK {
		expectCode(t, "a policy that can't be enforced", err, api.CodeUnsupported)
		return
	}
	must(t, err)
	r.Expect(t, r.box, `curl -s -o /dev/null -w '%{http_connect}' https://`+r.upstream.host+`; :`, "403")
	value(r.SetNetworkPolicy(t.Context(), api.Network{}))(t)
}

func (r trial) previews(t *testing.T) {
	port := 20000 + mathrand.N(10000)
	service := r.task(t, fmt.Sprintf("exec python3 -m http.server --bind 127.0.0.1 --directory repos/app %d", port))
	preview := value(r.OpenPreview(t.Context(), r.box, api.PreviewRequest{Port: port}))(t)
	req := value(http.NewRequestWithContext(t.Context(), http.MethodGet, r.URL+"/greeting", nil))(t)
	req.Host = strings.TrimPrefix(preview.URL, "http://")
	req.Header.Set(api.HeaderPreviewToken, preview.Token)
	Eventually(t, "the preview answers", func() bool {
		res, err := http.DefaultClient.Do(req)
		must(t, err)
		defer res.Body.Close()
		return string(value(io.ReadAll(res.Body))(t)) == "hello\n"
	})
	value(r.StopCommand(t.Context(), service))(t)
}

func (r trial) task(t *testing.T, script string) string {
	t.Helper()
	return value(r.Run(t.Context(), r.box, api.CommandRequest{Command: script, Background: api.BackgroundNow}))(t).ID
}

func expectCode(t *testing.T, what string, err error, want api.Code) {
	t.Helper()
	if err == nil || api.CodeOf(err) != want {
		t.Errorf("%s gave %v, want %s", what, err, want)
	}
}
