package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

// keptRelease is what scripts/make-fixture recorded of a release.
type keptRelease struct {
	Made    time.Time
	Token   string // ada's
	Replies []struct {
		Path       string
		Perishable bool // retention, which is a year at most, ends it
		Body       any
	}
}

const longestRetention = 365 * 24 * time.Hour

func TestEachReleasesDataFolderOpensWhole(t *testing.T) {
	onlyOn(t, "native")
	fixtures := value(filepath.Glob("testdata/upgrade/*.tar.gz"))(t)
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture; run scripts/make-fixture")
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			t.Parallel()
			s, kept := upgrade(t, fixture)
			for _, reply := range kept.Replies {
				if reply.Perishable && time.Since(kept.Made) > longestRetention-time.Hour {
					continue
				}
				if lost := missingFrom(decode[any](t, s.request("GET", reply.Path, ""), http.StatusOK), reply.Body); lost != "" {
					t.Errorf("GET %s: %s", reply.Path, lost)
				}
			}
			if me := decode[object](t, s.request("GET", "/v1/me", "", "Authorization", "Bearer "+kept.Token), http.StatusOK); !strings.Contains(fmt.Sprint(me), "ada") {
				t.Errorf("ada's token is for %v", me)
			}
			expectKeptContent(s)
		})
	}
}

// upgrade serves a copy of a fixture's data folder.
func upgrade(t *testing.T, fixture string) (s *server, kept keptRelease) {
	s = newServer(t, options{settings: fmt.Sprintf("[retention]\nlogs_ms = %d\nevents_ms = %[1]d\naudit_ms = %[1]d\ntrash_ms = %[1]d\n", longestRetention.Milliseconds())})
	s.stop()
	must(t, os.RemoveAll(s.Data))
	if out, err := exec.Command("tar", "--numeric-owner", "--xattrs", "-xzf", fixture, "-C", filepath.Dir(s.Data)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	must(t, json.Unmarshal(value(os.ReadFile(filepath.Join(s.Data, "../replies.json")))(t), &kept))
	s.Token = strings.TrimSpace(string(value(os.ReadFile(filepath.Join(s.Data, "admin.token")))(t)))
	s.start()
	s.Client = value(client.New(client.Config{URL: s.URL, Token: s.Token}))(t)
	return s, kept
}

// volatile are the fields that change with asking, or with the settings.
var volatile = []string{"last_used_at", "usage", "offers", "next_cursor", "expires_at"}

// missingFrom says what a reply had and no longer has. It may have gained fields and items.
func missingFrom(now, then any) string {
	switch then := then.(type) {
	case object:
		fields, _ := now.(object)
		for name, field := range then {
			if slices.Contains(volatile, name) {
				continue
			}
			if lost := missingFrom(fields[name], field); lost != "" {
				return name + ": " + lost
			}
		}
	case []any:
		items, _ := now.([]any)
		for _, item := range then {
			if !slices.ContainsFunc(items, func(other any) bool { return missingFrom(other, item) == "" }) {
				return fmt.Sprintf("%.600v isn't among %.2000v", fmt.Sprint(item), fmt.Sprint(items))
			}
		}
	default:
		if !reflect.DeepEqual(now, then) {
			return fmt.Sprintf("%v, and was %v", now, then)
		}
	}
	return ""
}

// expectKeptContent reads what lies outside the database: volumes, checkpoints, blobs, layers and mirrors.
func expectKeptContent(s *server) {
	t, ctx := s.t, s.t.Context()
	s.expect("box", `echo $(cat link ~/dotfile /cache/file) $COLOUR $GREETING ${API_KEY:+placeholder}; echo third >note`, "second home shared green hello placeholder")
	s.expect("twin", "cat note", "second")
	checkpoints := value(client.Collect(s.Checkpoints(ctx, client.CheckpointFilter{Sandbox: "box"})))(t)
	first := slices.IndexFunc(checkpoints, func(c api.Checkpoint) bool { return c.Name == "first" })
	s.expect(s.create(api.SandboxSettings{FromCheckpoint: checkpoints[first].ID}), "cat note", "first")
	checkouts := value(client.Collect(s.Checkouts(ctx, client.CheckoutFilter{})))(t)
	saved := checkouts[slices.IndexFunc(checkouts, func(c api.Checkout) bool { return c.Uncommitted != "" })].Uncommitted
	s.expect("coder", "echo $(cat repos/app/file worktrees/*/login)", "one two fixed")
	s.expect("coder", "git clone -q $(git -C repos/app remote get-url origin) /tmp/mirrored && cd /tmp/mirrored && git fetch -q origin "+saved+
		" && git show FETCH_HEAD:file", "one\ntwo")

	task := value(client.Collect(s.Results(ctx, "chat")))(t)[0].CommandID
	if log := s.request("GET", "/v1/commands/"+task+"/output?stream=stdout", "").Body; !strings.HasPrefix(string(log), "1\n2\n") || strings.Count(string(log), "\n") != 40000 {
		t.Errorf("the task's log has %d bytes: %.100s", len(log), log)
	}
	artifact := value(s.OpenArtifact(ctx, "note"))(t)
	defer artifact.Close()
	if got := string(value(io.ReadAll(artifact))(t)); got != "second\n" {
		t.Errorf("the artifact holds %q", got)
	}
	if found := s.request("GET", "/v1/knowledge?q=migration", ""); !strings.Contains(string(found.Body), "Staging") {
		t.Errorf("a search for the note gave %s", found.Body)
	}
	layered := s.create(api.SandboxSettings{Image: "tools"})
	if got := s.request("GET", "/v1/sandboxes/"+layered+"/files?path=/file", ""); string(got.Body) != "layered\n" {
		t.Errorf("the image's file holds %s", got.Body)
	}
}
