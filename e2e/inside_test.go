package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

// roundTrip uses only the shell and sandlot, and prints kept.
const roundTrip = `set -e; echo kept | sandlot artifact publish --name f - >/dev/null; sandlot artifact fetch f -`

// refusesInside runs a script whose last sandlot must fail, naming cause.
func (s *server) refusesInside(sandbox, script, cause string) {
	s.t.Helper()
	if c := s.sh(sandbox, script); exitCode(c) != 125 || !strings.Contains(c.Stderr, cause) {
		s.t.Errorf("%s\ngave status %d and stderr %q; want 125 and %q", script, exitCode(c), c.Stderr, cause)
	}
}

func TestEveryKindOfSandboxHasSandlot(t *testing.T) {
	t.Parallel()
	forEachIDMap(t, func(t *testing.T, id identity) {
		privileged := rootIsPossible(t) && !id.ordinary
		s := newServer(t, options{identity: id, settings: fmt.Sprint("[sandbox]\nallow_root = ", privileged)})
		kinds := []api.SandboxSettings{{Network: api.Network{Default: "deny"}}}
		if declares(t, canTakeImages) {
			kinds = append(kinds, api.SandboxSettings{Image: s.load(imageOf(t, nil, toolsLayer()), "tools").Name})
		}
		if privileged && declares(t, canBeHardened) {
			kinds = append(kinds, api.SandboxSettings{Hardened: true})
		}
		for _, settings := range kinds {
			sb := s.create(settings)
			s.expect(sb, roundTrip, "kept")
			s.keepsSandlotOnItsOwnPath(sb)
			if !onNative() { // where root may change the script, but never the program that it names
				s.expect(sb, `cd /run/sandlot/bin; read -r program _ <sandlot; for f in sandlot new "${program#??}"; do (echo >>$f) 2>/dev/null && echo $f; done; :`, "")
				s.expect(sb, `mv /run/sandlot/bin /run/sandlot/old 2>/dev/null || echo refused`, "refused")
				continue
			}
			tamper := api.CommandRequest{Command: `cd /run/sandlot/bin; (echo >>.lib/sandlot) && echo written; chown 1000 .lib/sandlot; (echo >new); rm sandlot`}
			if privileged && !settings.Hardened {
				tamper.User = "root"
			}
			if c := s.run(sb, tamper); c.Stdout != "" || strings.Count(c.Stderr, "Read-only") < 3 {
				t.Errorf("changing it gave %q and %q, in %s", c.Stdout, c.Stderr, asJSON(t, settings))
			}
		}
	})
	t.Run("the process driver", func(t *testing.T) {
		s := newProcessServer(t, "")
		sb := s.create()
		s.expect(sb, roundTrip, "kept")
		s.keepsSandlotOnItsOwnPath(sb)
	})
}

func (s *server) keepsSandlotOnItsOwnPath(sandbox string) {
	s.t.Helper()
	c := s.run(sandbox, api.CommandRequest{Command: "sandlot ready && echo $PATH", Env: map[string]string{"PATH": "/mine"}})
	if !strings.HasPrefix(c.Stdout, "/mine:") {
		s.t.Errorf("with a PATH of its own it gave %q and %q", c.Stdout, c.Stderr)
	}
}

func TestFromInsideASandbox(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	for _, c := range []struct {
		name string
		test func(*server)
	}{
		{"notes", (*server).sharesNotes},
		{"artifacts", (*server).handsArtifactsOver},
		{"heartbeats and readiness", (*server).signals},
		{"nothing else", (*server).offersNothingElse},
		{"the example", (*server).runsTheHandover},
	} {
		t.Run(c.name, func(t *testing.T) {
			user := s.member(c.name)
			user.t = t
			c.test(user)
		})
	}

	// A command that calls while the server is away is answered by the next one.
	sb := s.create()
	gate := s.inWorkspace(sb, "go")
	c := s.background(sb, api.CommandRequest{Command: "echo up; until [ -e go ]; do sleep .01; done; rm go; " + roundTrip}, "up")
	s.kill()
	must(t, os.WriteFile(gate, nil, 0o666))
	testenv.Eventually(t, "the command goes on", func() bool { _, err := os.Stat(gate); return err != nil })
	s.start()
	if c = s.wait(c.ID); c.Stdout != "up\nkept\n" {
		t.Errorf("across a restart it gave %q and %q", c.Stdout, c.Stderr)
	}
}

func (s *server) sharesNotes() {
	t, sb := s.t, s.create()
	theirs := value(s.AddNote(t.Context(), api.NoteRequest{Title: "Staging", Body: "Migrate before deploying.\x1b[2J"}))(t)
	s.expect(sb, "sandlot knowledge search deploy migrations", theirs.ID+"  Staging\n  Migrate before deploying. [2J")
	s.expect(sb, "sandlot knowledge show "+theirs.ID+" | tail -1", `Migrate before deploying.\x1b[2J`)
	s.refusesInside(sb, "sandlot knowledge rm "+theirs.ID, "only the notes that it added")
	s.refusesInside(sb, "yes | sandlot knowledge add", "over the limit")

	id := strings.TrimSpace(s.sh(sb, "echo 'Größe: 東京' | sandlot knowledge add --tag a,b").Stdout)
	if n := value(s.Note(t.Context(), id))(t); n.Title != "Größe: 東京" || n.Sandbox != sb || !slices.Equal(n.Tags, []string{"a", "b"}) {
		t.Errorf("the note is %+v", n)
	}
	for range 20 {
		value(s.AddNote(t.Context(), api.NoteRequest{Title: "More", Tags: []string{"a"}}))(t)
	}
	s.expect(sb, "sandlot knowledge ls --tag a | wc -l", "22") // in two pages
	entries := value(client.Collect(s.Audit(t.Context(), api.AuditFilter{Action: "deleteNote"})))(t)
	if len(entries) != 1 || entries[0].Outcome != "forbidden" || entries[0].Token != "instance:"+s.show(sb).InstanceID {
		t.Errorf("the audit trail has %+v", entries)
	}
}

func (s *server) handsArtifactsOver() {
	t := s.t
	maker := s.create(api.SandboxSettings{Hooks: api.Hooks{Destroy: "sandlot artifact publish report"}})
	sum := strings.TrimSpace(s.sh(maker, "head -c 3000000 /dev/urandom | tee report | sha256sum").Stdout)
	s.refusesInside(maker, "sandlot artifact publish .", "is a folder")
	s.refusesInside(maker, "yes | sandlot artifact publish --name a/b -", "without a folder")
	must(t, s.Purge(t.Context(), maker))
	a := value(s.Artifact(t.Context(), "report"))(t)
	if a.Sandbox != maker || !strings.HasPrefix(sum, a.SHA256) {
		t.Errorf("the artifact is %+v, and the file's digest %s", a, sum)
	}

	later := s.create()
	s.expect(later, "sha256sum <$(sandlot artifact fetch report)", sum)
	s.refusesInside(later, "sandlot artifact fetch report", "--overwrite")
	s.refusesInside(later, "sandlot artifact rm report", "only the artifacts that it published")
	shared := s.create(api.SandboxSettings{Scope: api.Scope{Kind: api.ScopeConversation, Key: "chat"}})
	for _, ref := range []string{a.ID, a.Name} {
		s.refusesInside(shared, "sandlot artifact fetch "+ref, "reaches only those that it published")
	}
	s.expect(shared, "sandlot artifact ls --json", "[]")
	s.expect(shared, roundTrip+"; sandlot artifact rm f", "kept")
}

func (s *server) signals() {
	t, life := s.t, api.Lifecycle{ReadySignal: true}
	sb := s.create(api.SandboxSettings{Lifecycle: life, Hooks: api.Hooks{Start: "(touch /tmp/warm; sandlot ready; sandlot ready) &"}})
	s.expect(sb, "test -e /tmp/warm && sandlot heartbeat", "")
	if s.show(sb).ReadyAt == nil || len(s.eventsOf(sb, api.EventSandboxReady)) != 1 || len(s.trail(api.AuditFilter{Action: "heartbeatSandbox"})) != 1 {
		t.Errorf("the signals left %+v and %q", s.show(sb), s.trail(api.AuditFilter{}))
	}

	// Each instance must say so anew.
	plain := s.create()
	s.expect(plain, "sandlot ready", "")
	post[api.Sandbox](s, "/v1/sandboxes/"+plain+"/stop", nil, 200)
	if s.expect(plain, "true", ""); s.show(plain).ReadyAt != nil {
		t.Error("a new instance is ready already")
	}
	life.ReadyTimeoutMS = 1
	s.request("POST", "/v1/sandboxes", asJSON(t, api.SandboxSettings{Name: "silent", Lifecycle: life}))
	s.awaitState("silent", api.StateFailed, "nothing inside ran `sandlot ready`")
}

func (s *server) offersNothingElse() {
	sb := s.create()
	s.refusesInside(sb, "sandlot exec --user root other -- true", `no command "exec" inside`)
	if exitCode(s.sh(sb, "python3 -V")) != 0 {
		testenv.Missing(s.t, "python3 isn't installed")
	}
	for call, want := range map[string]string{
		`frame(b'{"action":"deleteSandbox"}')`:                         "forbidden",
		`frame(b'{"action":"listArtifacts","args":{"All":true}}')`:     "forbidden",
		`frame(b'{"action":"getBrowser","args":{"sandbox":"other"}}')`: "invalid",
		`frame(b'[')`:                  "invalid",
		`struct.pack(">BI", 1, 1<<20)`: "too_large",
	} {
		s.expect(sb, fmt.Sprintf(`python3 - <<'END'
import json, socket, struct
frame = lambda text: struct.pack(">BI", 1, len(text)) + text
s = socket.socket(socket.AF_UNIX); s.connect("/run/sandlot/socket"); s.sendall(%s)
replies = s.makefile("rb")
for _ in range(2): reply = json.loads(replies.read(struct.unpack(">BI", replies.read(5))[1]))
print(reply["code"])
END`, call), want)
	}
}

func (s *server) runsTheHandover() {
	d := desk{t: s.t, program: value(filepath.Abs("../examples/inside/handover.sh"))(s.t), work: s.t.TempDir()}
	out := d.with("PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "SANDLOT_URL="+s.URL, "SANDLOT_TOKEN="+s.Token).ok()
	if !strings.Contains(out, "Test data") || !strings.HasSuffix(strings.TrimSpace(out), "\n5050") {
		s.t.Errorf("it printed %q", out)
	}
}

func TestASandboxReportsOnlyOnItsOwnWork(t *testing.T) {
	g := newGrove(t)
	sb, other := g.create(), g.create()
	mine, theirs, free := g.item(), g.item(), g.item()
	g.expect(sb, "sandlot work ls --json", "[]")
	g.plant(mine, sb)
	g.plant(theirs, other)
	g.expect(sb, "sandlot work ls | cut -d' ' -f1 | xargs", "ID "+mine+" "+free)
	g.expect(sb, "sandlot work update "+mine+" --status blocked --note 'No database'", "blocked")
	g.refusesInside(sb, "sandlot work update "+theirs+" --status done", "there is no work item")
	g.refusesInside(sb, "sandlot work update "+mine+" --status finished", "isn't one of")

	blocked := value(client.Collect(g.WorkItems(t.Context(), api.WorkItemFilter{Status: api.WorkBlocked})))(t)
	if len(blocked) != 1 || blocked[0].ID != mine || blocked[0].Note != "No database" || len(g.eventsOf(sb, api.EventWorkItemUpdated)) != 1 {
		t.Errorf("the blocked items are %+v", blocked)
	}
	withCheckout := g.create(api.SandboxSettings{Repos: []api.SandboxRepo{{Name: "app"}}})
	g.expect(withCheckout, "sandlot work ls | cut -d' ' -f1 | xargs", "ID "+free)
}

func (s surfer) servesTheSandboxItself() {
	title := s.visit("/").Title
	if c := s.sh(s.sandbox, "sandlot browse --screenshot shot.png "+s.url("/")+" >/dev/null && head -c4 shot.png | tail -c3"); c.Stdout != "PNG" || !strings.Contains(c.Stderr, title) {
		s.t.Errorf("browsing from inside gave %q and %q", c.Stdout, c.Stderr)
	}
	stopping := s.create(api.SandboxSettings{Hooks: api.Hooks{Stop: "sandlot browse localhost 2>said"}})
	post[api.Sandbox](s.server, "/v1/sandboxes/"+stopping+"/stop", nil, 200)
	if said := s.onVolume(stopping, "said"); !strings.Contains(said, "it is stopping") {
		s.t.Errorf("a stop hook was told %q", said)
	}
}
