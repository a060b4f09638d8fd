package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func (s *server) userID() string { return get[api.User](s, "/v1/me").ID }

func (s *server) put(path string, body object) {
	s.t.Helper()
	if r := s.request("PUT", path, asJSON(s.t, body)); r.Status/100 != 2 {
		s.t.Fatalf("PUT %s got %d %s", path, r.Status, r.Body)
	}
}

// in runs a script in a conversation.
func (s *server) in(conversation, script string) api.Command {
	s.t.Helper()
	return post[api.Command](s, "/v1/conversations/"+conversation+"/commands", object{"command": script}, http.StatusOK)
}

func (s *server) show(sandbox string) api.Sandbox {
	s.t.Helper()
	return get[api.Sandbox](s, "/v1/sandboxes/"+sandbox)
}

func (s *server) list(query string) []api.Sandbox {
	s.t.Helper()
	return get[api.Page[api.Sandbox]](s, "/v1/sandboxes"+query).Items
}

func TestAConversationFindsItsScopesSandbox(t *testing.T) {
	t.Parallel()
	s, alice, bob := twoInAChat(t)
	both := []string{alice.userID(), bob.userID()}
	alice.put("/v1/conversations/solo", object{})
	s.put("/v1/conversations/for-alice", object{"participants": both[:1]})
	alice.put("/v1/topics/hers", object{"sandbox_mode": "creator"})
	alice.put("/v1/topics/own", object{"sandbox_mode": "dedicated", "title": "Launch"})
	for name, topic := range map[string]string{"in-hers": "hers", "in-own": "own", "also-in-own": "own"} {
		alice.put("/v1/conversations/"+name, object{"topic": topic, "participants": both})
	}
	if len(s.list("?all=true")) != 0 {
		t.Error("a sandbox was made before any code ran")
	}

	personal, group := alice.in("solo", "echo mine >f").SandboxID, bob.in("chat", "echo ours >f").SandboxID
	topic := bob.in("in-own", "test ! -e f && echo topical >f").SandboxID
	for _, c := range []struct {
		as                          *server
		conversation, sandbox, text string
	}{
		{alice, "for-alice", personal, "mine\n"}, {alice, "never-put", personal, "mine\n"}, {bob, "in-hers", personal, "mine\n"},
		{alice, "chat", group, "ours\n"}, {alice, "also-in-own", topic, "topical\n"},
	} {
		if got := c.as.in(c.conversation, "cat f"); got.SandboxID != c.sandbox || got.Stdout != c.text {
			t.Errorf("%s ran in %s, and found %q", c.conversation, got.SandboxID, got.Stdout)
		}
	}
	for id, want := range map[string]api.Scope{
		personal: {Kind: api.ScopePersonal, Key: both[0]}, group: {Kind: api.ScopeConversation, Key: "chat", Title: "Plans"}, topic: {Kind: api.ScopeTopic, Key: "own", Title: "Launch"},
	} {
		if got := alice.show(id); got.Scope != want || got.Owner != both[0] {
			t.Errorf("want the scope %+v, got %+v", want, got)
		}
	}
	if bob.in("his", "true").SandboxID == personal {
		t.Error("two users share a personal sandbox")
	}

	// A participant works in a shared sandbox, and doesn't manage it.
	carol := s.member("carol")
	for _, shared := range []string{group, topic} {
		bob.expect(shared, "true", "")
		must(t, bob.WriteFile(t.Context(), shared, "his", nil))
		expectProblem(t, bob.request("DELETE", "/v1/sandboxes/"+shared, ""), api.CodeForbidden, "somebody else's")
		expectProblem(t, bob.request("POST", "/v1/sandboxes/"+shared+"/stop", ""), api.CodeForbidden, "somebody else's")
		expectProblem(t, carol.request("GET", "/v1/sandboxes/"+shared, ""), api.CodeNotFound, shared)
	}
	expectProblem(t, bob.request("GET", "/v1/sandboxes/"+personal, ""), api.CodeNotFound, personal)
	expectProblem(t, bob.request("PUT", "/v1/conversations/his", `{"topic":"hers"}`), api.CodeForbidden, "somebody else's")
	expectProblem(t, bob.request("POST", "/v1/sandboxes", `{"scope":{"kind":"topic","key":"hers"}}`), api.CodeForbidden, "creator")
	expectProblem(t, carol.request("POST", "/v1/sandboxes", `{"scope":{"kind":"conversation","key":"chat"}}`), api.CodeNotFound, "chat")
	alice.put(chat, object{"participants": []string{}})
	expectProblem(t, bob.request("GET", "/v1/sandboxes/"+group, ""), api.CodeNotFound, group)
}

func TestConcurrentFirstUsesOfAScopeMakeOneSandbox(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.put(chat, object{"sandbox_defaults": object{"env": object{"FROM": "defaults"}}})
	var using sync.WaitGroup
	for range 12 {
		using.Go(func() {
			if r := s.request("POST", chat+"/commands", `{"command":"echo $FROM"}`); !strings.Contains(string(r.Body), `"stdout":"defaults\n"`) {
				t.Errorf("got %d %s", r.Status, r.Body)
			}
		})
	}
	if using.Wait(); len(s.list("")) != 1 {
		t.Errorf("the sandboxes are %+v", s.list(""))
	}
}

func TestCreatingAgainConnectsUnlessTheSettingsDiffer(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	scope := object{"kind": "personal"}
	first := post[api.Sandbox](s, "/v1/sandboxes", object{"scope": scope, "env": object{"A": "1", "B": "2"}, "lifecycle": object{"max_lifetime_ms": 1_800_000}}, http.StatusCreated)
	s.act(first.ID, "pause", api.StatePaused)
	defaults := object{"on_run_end": "keep", "ready_timeout_ms": 20_000, "idle_pause_ms": 900_000}
	for _, same := range []object{{"scope": scope}, {"scope": scope, "image": tested.image, "env": object{"A": "1"}}, {"scope": scope, "lifecycle": defaults}} {
		if got := post[api.Sandbox](s, "/v1/sandboxes", same, http.StatusOK); got.ID != first.ID || got.Outcome != api.OutcomeConnected || got.State != api.StateRunning {
			t.Errorf("%v gave %+v", same, got)
		}
	}
	s.act(first.ID, "pause", api.StatePaused)
	if got := s.act(first.ID, "resume", api.StateRunning); got.Lifecycle.MaxLifetimeMS != 1_800_000 || !got.ExpiresAt.Equal(*first.ExpiresAt) {
		t.Errorf("the limit went from %v to %v", first.ExpiresAt, got.ExpiresAt)
	}
	expectProblem(t, s.request("POST", "/v1/sandboxes", asJSON(t, object{"scope": scope, "env": object{"A": "other"}})), api.CodeConflict, "env.A")
	expectProblem(t, s.request("POST", "/v1/sandboxes", `{"scope":{"kind":"session"}}`), api.CodeInvalid, "scope.key")
}

func TestAScopeOutlivesItsSandboxAndASandboxItsScope(t *testing.T) {
	t.Parallel()
	_, alice, bob := twoInAChat(t)
	first := bob.in("chat", "touch f").SandboxID
	for _, verb := range []string{"pause", "stop", "restart"} {
		alice.request("POST", "/v1/sandboxes/"+first+"/"+verb, "")
		if got := bob.in("chat", "ls f"); got.SandboxID != first || got.Stdout != "f\n" {
			t.Errorf("after %s: %+v", verb, got)
		}
	}
	must(t, alice.Delete(t.Context(), first))
	second := bob.in("chat", "ls f || touch f")
	post[api.Sandbox](alice, "/v1/sandboxes/"+second.SandboxID+"/forget", nil, http.StatusOK)
	third := bob.in("chat", "ls f")
	if second.SandboxID == first || third.SandboxID == second.SandboxID || second.Stdout+third.Stdout != "" {
		t.Errorf("a delete gave %+v, and forgetting %+v", second, third)
	}

	alice.put("/v1/topics/t", object{"sandbox_mode": "dedicated"})
	alice.put("/v1/conversations/in-t", object{"topic": "t"})
	topical := alice.in("in-t", "true").SandboxID
	alice.request("DELETE", chat, "")
	alice.request("DELETE", "/v1/topics/t", "")
	if orphans := alice.list("?orphaned=true"); len(orphans) != 3 || !orphans[0].Orphaned || orphans[1].Scope.Title != "Plans" || alice.in("in-t", "true").SandboxID == topical {
		t.Errorf("the orphans are %+v", orphans)
	}
	alice.expect(second.SandboxID, "ls f", "f")
}

func TestSelectionNeverGuessesAndIsRecorded(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.put(chat, object{"repo": "app"})
	forApp := api.SandboxSettings{Labels: map[string]string{api.LabelRepo: "app"}}
	expect := func(body object, sandbox string, rule api.Rule, rejected int) {
		t.Helper()
		body["command"], body["cwd"] = "true", "/tmp"
		c := post[api.Command](s, chat+"/commands", body, http.StatusOK)
		d := get[api.Page[api.Decision]](s, "/v1/decisions?command="+c.ID).Items[0]
		if c.SandboxID != sandbox || d.SandboxID != sandbox || d.InstanceID != c.InstanceID || d.Rule != rule || d.Reason == "" || d.Path != "/tmp" || len(d.Rejected) != rejected {
			t.Errorf("want %s by the rule %s; it ran in %s, by %+v", sandbox, rule, c.SandboxID, d)
		}
	}
	first := post[api.Sandbox](s, chat+"/sandbox", nil, http.StatusCreated).ID
	expect(object{}, first, api.RuleRepository, 0)

	second := s.create(forApp)
	for _, id := range []string{first, second} {
		expectProblem(t, s.request("POST", chat+"/commands", `{"command":"true"}`), api.CodeAmbiguousSandbox, id)
	}
	if d := get[api.Page[api.Decision]](s, "/v1/decisions?conversation=chat").Items[0]; d.Rule != api.RuleRefused || d.SandboxID != "" || len(d.Rejected) != 2 {
		t.Errorf("the refusal is recorded as %+v", d)
	}
	s.put(chat, object{"sandbox": second})
	expect(object{}, second, api.RuleSelected, 0)
	expect(object{"sandbox": first}, first, api.RuleNamed, 1)

	third := s.create(forApp)
	must(t, s.Delete(t.Context(), second))
	s.act(first, "stop", api.StateOff)
	expect(object{}, third, api.RuleRepository, 2)
	s.act(third, "stop", api.StateOff)
	expect(object{}, first, api.RuleScope, 2)
	if others := get[api.Page[api.Decision]](s.member("other"), "/v1/decisions").Items; len(others) != 0 {
		t.Errorf("another member sees %+v", others)
	}
}

func TestAConversationStartsItsRepositorysOnlySandboxAgain(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.put(chat, object{"repo": "app"})
	labels := map[string]string{api.LabelRepo: "app"}
	s.act(s.create(api.SandboxSettings{Labels: labels, Lifecycle: api.Lifecycle{Ephemeral: true}}), "stop", api.StateOff)
	sb := s.create(api.SandboxSettings{Labels: labels})
	s.in("chat", "echo work >f")
	s.act(sb, "stop", api.StateOff)
	c := s.in("chat", "cat f")
	d := get[api.Page[api.Decision]](s, "/v1/decisions?command="+c.ID).Items[0]
	if c.SandboxID != sb || c.Stdout != "work\n" || d.Rule != api.RuleRepository || len(d.Rejected) != 1 {
		t.Errorf("it ran as %+v, by %+v", c, d)
	}
}

func TestOpenCallsEndWhenASandboxIsNoLongerShared(t *testing.T) {
	t.Parallel()
	admin := newServer(t)
	s, guest := admin.member("owner"), admin.member("guest")
	sharing := object{"participants": []string{guest.userID()}}
	follow := func(conversation string) (sandbox, command string, next func() (name, data string)) {
		sb := s.in(conversation, "true").SandboxID
		c := s.background(sb, api.CommandRequest{Command: "echo up; cat", OpenStdin: true}, "up")
		stream := guest.events("GET", "/v1/commands/"+c.ID+"/output?follow=true", "")
		return sb, c.ID, func() (string, string) {
			for {
				if e := stream.next(); e.name == api.SSEError || e.name == "finished" {
					return e.name, string(e.data)
				}
			}
		}
	}
	s.put("/v1/conversations/kept", sharing)
	_, keptCommand, kept := follow("kept")
	s.put("/v1/topics/t", object{"sandbox_mode": "dedicated"})
	for _, way := range []struct{ conversation, topic, method, path, body string }{
		{"left", "", "PUT", "/v1/conversations/left", `{"participants":[]}`},
		{"deleted", "", "DELETE", "/v1/conversations/deleted", ""},
		{"forgotten", "", "POST", "/v1/sandboxes/ID/forget", ""},
		{"topical", "t", "DELETE", "/v1/topics/t", ""},
	} {
		s.put("/v1/conversations/"+way.conversation, object{"participants": sharing["participants"], "topic": way.topic})
		sb, _, end := follow(way.conversation)
		s.request(way.method, strings.Replace(way.path, "ID", sb, 1), way.body)
		if _, data := end(); !strings.Contains(data, "no longer shared") {
			t.Errorf("%s: the stream ended with %s", way.conversation, data)
		}
	}
	s.request("POST", "/v1/commands/"+keptCommand+"/stdin?close=true", "")
	if name, data := kept(); name == api.SSEError {
		t.Errorf("a stream from a sandbox that is still shared ended with %s", data)
	}
}

func TestAConversationsDefaultsHoldNoBucketsKeys(t *testing.T) {
	t.Parallel()
	body := `{"sandbox_defaults":{"mounts":[{"path":"/b","bucket":{"name":"b","endpoint":"http://127.0.0.1:1","access_key_id":"a","secret_access_key":"s"}}]}}`
	expectProblem(t, newServer(t).request("PUT", "/v1/conversations/chat", body), api.CodeInvalid, "bucket.secret")
}
