package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/store/storetest"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestTheNativeAndProcessDriversHaveNoReplicas(t *testing.T) {
	t.Parallel()
	onlyOn(t, "native")
	s := newServer(t, options{args: []string{"--database", storetest.PostgresURL(t)}})
	s.newReplica("--driver", "process").refuses("can't be a replica: the process driver")
	sb := s.create()
	s.newReplica().refuses("the native driver's sandboxes live on one server's machine")
	s.expect(sb, "echo undisturbed", "undisturbed")
}

func TestAServerThatCannotShareWithTheReplicasIsRefused(t *testing.T) {
	t.Parallel()
	p := newPair(t, "")
	var trying sync.WaitGroup
	defer trying.Wait()
	try := func(why string, prepare func(r *server), args ...string) {
		r := p.a.newReplica(args...)
		must(t, os.Mkdir(r.Data, 0o700))
		prepare(r)
		trying.Go(func() { r.refuses(why) })
	}
	try("key for secrets is another", func(r *server) {
		must(t, os.WriteFile(filepath.Join(r.Data, "secrets.key"), []byte(strings.Repeat("k", 32)), 0o600))
	})
	try("keeps its blobs elsewhere", func(r *server) { must(t, os.Mkdir(filepath.Join(r.Data, "blobs"), 0o700)) })
	try("can't be a replica: the process driver", func(*server) {}, "--driver", "process")
	try("it can't reach this one", func(r *server) {
		settings := filepath.Join(r.Data, "own.toml")
		elsewhere := strings.TrimSuffix(strings.TrimPrefix(ownAddress(), "http://"), ":0")
		must(t, os.WriteFile(settings, []byte(withDriver(t, "cluster.listen = '127.0.0.1:0'\ncluster.advertise = '"+elsewhere+"'")), 0o600))
		r.args = append(r.args, "--config", settings)
	})
}

// Each part works through replica a on a sandbox that b holds. With SANDLOT_TEST_DATABASE=replicas the whole suite does.
func TestAnyReplicaTakesAnyRequest(t *testing.T) {
	t.Parallel()
	p := newPair(t, "")
	a, b, ctx := p.a, p.b, t.Context()
	sb := b.create(api.SandboxSettings{Name: "far"})
	holder, _ := p.lease(sb)

	// Forwarded whole.
	large := strings.Repeat("0123456789", 1<<19)
	must(t, a.WriteFile(ctx, "far", "large", []byte(large)))
	if got := value(a.ReadFile(ctx, sb, "large"))(t); string(got) != large {
		t.Errorf("%d bytes came back", len(got))
	}
	reading := a.run(sb, api.CommandRequest{Command: "read x; echo got $x", OpenStdin: true, Background: api.BackgroundNow, NotifyOnComplete: new(false)})
	output := a.events("GET", "/v1/commands/"+reading.ID+"/output", "")
	must(t, a.WriteStdin(ctx, reading.ID, []byte("it\n")))
	if got := nextAs[api.Output](output, "output"); textOf([]api.Output{got}) != "got it\n" {
		t.Errorf("the stream brought %+v", got)
	}
	if !strings.Contains(b.logText(), "/v1/sandboxes/far/files") || strings.Contains(a.logText(), "/files") {
		t.Error("the holder didn't serve the calls")
	}
	expectProblem(t, a.request("GET", "/v1/sandboxes/"+sb, "", "Authorization", "Bearer wrong"), api.CodeUnauthenticated, "unknown")

	// Found out on the way.
	value(a.PutConversation(ctx, "chat", api.ConversationSettings{Sandbox: &sb}))(t)
	inChat := func(conversation string, req api.CommandRequest) *api.Command {
		return value(a.RunInConversation(ctx, conversation, api.ConversationCommand{Sandbox: sb, CommandRequest: req}))(t)
	}
	if c := inChat("first", api.CommandRequest{Command: "seq 100000; exit 3", Cwd: "/tmp"}); exitCode(c) != 3 || c.TaskID != "" || a.output(c.ID, api.Stdout) != numberedLines(1, 100000) {
		t.Errorf("a conversation's command gave %+v", c)
	}
	task := inChat("chat", api.CommandRequest{Command: "sleep 600", WaitMS: new(int64(50))})
	value(a.StopConversation(ctx, "chat", 1))(t)
	if results := value(a.WaitResults(ctx, "chat"))(t); len(results) != 1 || results[0].TaskID != task.ID || results[0].Status != api.StatusStopped {
		t.Errorf("stopping the conversation gave %+v", results)
	}
	artifact := value(b.PublishArtifact(ctx, api.ArtifactRequest{Name: "gift"}, strings.NewReader(large)))(t)
	value(a.DeliverArtifact(ctx, artifact.ID, api.DeliverRequest{Sandbox: sb}))(t)
	a.expect(sb, "cmp gift large && echo same", "same")
	testenv.Eventually(t, "a list has the usage", func() bool {
		usage := value(client.Collect(a.Sandboxes(ctx, client.SandboxFilter{})))(t)[0].Usage
		return !usage.Stale && usage.DiskMB >= 10
	})

	// Heard of.
	token := value(b.CreateToken(ctx, api.TokenRequest{Name: "brief"}))(t)
	stream := a.open("GET", "/v1/events?cursor=now", "", "Authorization", "Bearer "+token.Token, "Accept", "text/event-stream")
	defer stream.Body.Close()
	must(t, b.DeleteToken(ctx, token.ID))
	patience := time.AfterFunc(30*time.Second, func() { stream.Body.Close() })
	if _, _ = io.Copy(io.Discard, stream.Body); !patience.Stop() || stream.StatusCode != http.StatusOK {
		t.Errorf("a stream (%s) outlived its token", stream.Status)
	}
	if batch := value(a.StopWorkspace(ctx))(t); !batch.Items[0].Confirmed || batch.Items[0].State != api.StateOff {
		t.Errorf("stopping the workspace gave %+v", batch)
	}
	if now, _ := p.lease(sb); now != holder {
		t.Errorf("the lease went from replica %d to %d", holder, now)
	}
}

func TestAnImageThatOneReplicaLoadedOutlivesItsDataFolder(t *testing.T) {
	t.Parallel()
	p := newPair(t, "")
	needs(t, canTakeImages)
	p.b.load(noteImage(t, "from afar"), "note")
	p.b.stop()
	must(t, os.RemoveAll(p.b.Data))
	sb := p.a.create(api.SandboxSettings{Image: "note"})
	p.a.expect(sb, "cat /note", "from afar")
}

func TestOneIdempotencyKeyOnTwoReplicasActsOnce(t *testing.T) {
	t.Parallel()
	p := newPair(t, "")
	replies := make([]response, 8)
	var sending sync.WaitGroup
	for i := range replies {
		sending.Go(func() {
			replies[i] = []*server{p.a, p.b}[i%2].request("POST", "/v1/jobs/once/commands", `{"command": "echo >> ran; wc -l < ran", "background": "never"}`, api.HeaderIdempotencyKey, "key")
		})
	}
	sending.Wait()
	first := decode[api.Command](t, replies[0], http.StatusOK)
	for _, r := range replies {
		if c := decode[api.Command](t, r, http.StatusOK); c.ID != first.ID || strings.TrimSpace(c.Stdout) != "1" {
			t.Errorf("command %s printed %q, and the first was %s", c.ID, c.Stdout, first.ID)
		}
	}
}
