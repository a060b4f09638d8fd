package e2e

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

// member adds a user, and returns the same server as that user reaches it.
func (s *server) member(name string) *server { return s.user(api.UserRequest{Name: name}) }

func (s *server) user(req api.UserRequest) *server {
	s.t.Helper()
	return s.withToken(api.TokenRequest{User: value(s.CreateUser(s.t.Context(), req))(s.t).ID})
}

func (s *server) withToken(req api.TokenRequest) *server {
	s.t.Helper()
	return s.holding(value(s.CreateToken(s.t.Context(), req))(s.t).Token)
}

func (s *server) holding(token string) *server {
	return &server{t: s.t, URL: s.URL, Data: s.Data, Token: token, Client: value(client.New(client.Config{URL: s.URL, Token: token, ConfirmWithin: tested.patience}))(s.t)}
}

// workspace makes one, and returns the server as an admin of it reaches it who is no operator.
func (s *server) workspace(name string) *server {
	s.t.Helper()
	value(s.CreateWorkspace(s.t.Context(), name))(s.t)
	there := &server{t: s.t, URL: s.URL, Data: s.Data, Client: s.In(name)}
	return there.user(api.UserRequest{Name: name + "-admin", Role: api.RoleAdmin})
}

func (s *server) me() api.User { return *value(s.Me(s.t.Context()))(s.t) }

func TestOperatorsCreateWorkspacesAndTheirAdminsRenameThem(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	operator := s.user(api.UserRequest{Name: "second", Role: api.RoleAdmin})
	lead := operator.workspace("research")
	for _, as := range []*server{lead, s.member("member")} {
		expectProblem(t, as.request("POST", "/v1/workspaces", `{"name":"mine"}`), api.CodeForbidden, "operator")
	}
	expectProblem(t, lead.request("POST", "/v1/sandboxes", `{"mounts":[{"path":"/x","host_path":"/usr/bin"}]}`), api.CodeForbidden, "operator")

	for name, code := range map[string]api.Code{"default": api.CodeExists, s.me().Workspace: api.CodeExists, "A b": api.CodeInvalid, "": api.CodeInvalid} {
		expectProblem(t, s.request("POST", "/v1/workspaces", `{"name":"`+name+`"}`), code, "name")
		expectProblem(t, lead.request("PATCH", "/v1/workspaces/research", `{"name":"`+name+`"}`), code, "name")
	}
	expectProblem(t, s.request("PATCH", "/v1/workspaces/default", `{"name":"main"}`), api.CodeConflict, "operators")
	value(lead.RenameWorkspace(t.Context(), "research", "lab"))(t)
	if got := value(client.Collect(operator.Workspaces(t.Context())))(t); len(got) != 2 || got[1].Name != "lab" || got[1].Role != api.RoleAdmin {
		t.Errorf("the operator's workspaces are %+v", got)
	}
	expectProblem(t, s.request("GET", "/v1/workspaces/lab", ""), api.CodeNotFound, "lab")
}

func TestAnAdminGainsNothingInAnotherWorkspace(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	lead := s.workspace("research")
	forOperator := lead.withToken(api.TokenRequest{User: s.me().ID})
	forMember := lead.user(api.UserRequest{ID: s.member("ada").me().ID, Role: api.RoleAdmin})
	for _, minted := range []*server{forOperator, forMember, forOperator.withToken(api.TokenRequest{}), forMember.withToken(api.TokenRequest{User: s.me().ID})} {
		expectProblem(t, minted.request("GET", "/v1/me", "", api.HeaderWorkspace, "default"), api.CodeNotFound, "default")
		expectProblem(t, minted.request("PATCH", "/v1/workspaces/default", `{"name":"x"}`), api.CodeNotFound, "default")
		expectProblem(t, minted.request("POST", "/v1/workspaces", `{"name":"x"}`), api.CodeForbidden, "operator")
		if got := value(client.Collect(minted.Workspaces(t.Context())))(t); len(got) != 1 || got[0].Name != "research" {
			t.Errorf("the token lists %+v", got)
		}
	}
}

func TestARoleAndAMembershipHoldInOneWorkspace(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	lead, ada := s.workspace("research"), s.member("ada")
	id := ada.me().ID
	local := lead.user(api.UserRequest{ID: id})
	expectProblem(t, lead.request("POST", "/v1/users", `{"id":"`+id+`"}`), api.CodeExists, "ada")
	expectProblem(t, lead.request("POST", "/v1/users", `{"id":"nobody"}`), api.CodeNotFound, "nobody")
	value(lead.UpdateUser(ctx, id, api.UserPatch{Role: api.RoleAdmin}))(t)
	if there := value(ada.In("research").Me(ctx))(t); there.Role != api.RoleAdmin || ada.me().Role != api.RoleMember {
		t.Errorf("ada is %+v there, and %+v at home", there, ada.me())
	}

	sb := local.create()
	must(t, lead.RemoveUser(ctx, id))
	expectProblem(t, ada.request("GET", "/v1/me", "", api.HeaderWorkspace, "research"), api.CodeNotFound, "research")
	value(lead.CreateUser(ctx, api.UserRequest{ID: ada.me().ID}))(t)
	expectProblem(t, local.request("GET", "/v1/me", ""), api.CodeUnauthenticated, "revoked")
	must(t, lead.Purge(ctx, sb))
}

func TestAWorkspaceKeepsItsLastAdmin(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	lead := s.workspace("research")
	must(t, s.In("research").RemoveUser(t.Context(), s.me().ID))
	path := "/v1/users/" + lead.me().ID
	expectProblem(t, lead.request("DELETE", path, ""), api.CodeConflict, "last admin")
	expectProblem(t, lead.request("PATCH", path, `{"role":"member"}`), api.CodeConflict, "last admin")
	lead.user(api.UserRequest{Name: "heir", Role: api.RoleAdmin})
	if user := decode[api.User](t, lead.request("PATCH", path, `{"role":"member"}`), http.StatusOK); user != lead.me() || user.Role != api.RoleMember {
		t.Errorf("having stepped down, the lead is %+v", user)
	}
}

func TestATokenMakesNoneThatOutlivesIt(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	end := time.Now().Add(time.Hour).Truncate(time.Second)
	hour := s.withToken(api.TokenRequest{ExpiresAt: end})
	if child := value(hour.CreateToken(t.Context(), api.TokenRequest{}))(t); !child.ExpiresAt.Equal(end) {
		t.Errorf("its child expires at %v, want %v", child.ExpiresAt, end)
	}
	expectProblem(t, hour.request("POST", "/v1/tokens", `{"expires_in_ms":7200000}`), api.CodeForbidden, "outlive")
	for _, req := range []api.TokenRequest{{ExpiresInMS: -1}, {ExpiresAt: end.Add(-2 * time.Hour)}, {ExpiresAt: end, ExpiresInMS: 1}} {
		expectProblem(t, hour.request("POST", "/v1/tokens", asJSON(t, req)), api.CodeInvalid, "expires_")
	}

	brief := hour.withToken(api.TokenRequest{ExpiresInMS: 500})
	expectProblem(t, brief.request("GET", "/v1/results?wait_ms=3600000", ""), api.CodeUnauthenticated, "expired")
	expectProblem(t, brief.request("GET", "/v1/me", ""), api.CodeUnauthenticated, "expired")
}

func TestLosingARightEndsTheCallsThatAreOpen(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	for cause, takeAway := range map[string]func(user api.User, token string) error{
		"revoked": func(_ api.User, token string) error { return s.DeleteToken(ctx, token) },
		"removed": func(user api.User, _ string) error { return s.RemoveUser(ctx, user.ID) },
		"no longer an admin": func(user api.User, _ string) error {
			_, err := s.UpdateUser(ctx, user.ID, api.UserPatch{Role: api.RoleMember})
			return err
		},
	} {
		user := value(s.CreateUser(ctx, api.UserRequest{Name: cause, Role: api.RoleAdmin}))(t)
		token := value(s.CreateToken(ctx, api.TokenRequest{User: user.ID}))(t)
		as, sb := s.holding(token.Token), s.create()
		c := s.background(sb, api.CommandRequest{Command: "echo up; cat", TTY: true}, "up")
		polls := make(chan response, 3)
		for _, path := range []string{"/v1/results?", "/v1/events?type=sandbox.deleted&", "/v1/commands/" + c.ID + "?"} {
			go func() { polls <- as.request("GET", path+"wait_ms=3600000", "") }()
		}
		output, bystander := as.events("GET", "/v1/commands/"+c.ID+"/output?follow=true", ""), s.events("GET", "/v1/events?cursor=now&type=command.finished", "")
		socket, _, err := websocket.Dial(ctx, s.URL+"/v1/commands/"+c.ID+"/attach", //nolint:bodyclose // Dial closes it
			&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token.Token}}})
		must(t, err)

		must(t, takeAway(*user, token.ID))
		event := output.next()
		for event.name != api.SSEError {
			event = output.next()
		}
		if !strings.Contains(string(event.data), cause) {
			t.Errorf("the stream ended with %s, want %q", event.data, cause)
		}
		for err == nil {
			_, _, err = socket.Read(ctx)
		}
		if cause == "no longer an admin" { // a poll that arrived late is a member's, and would go on
			must(t, s.DeleteToken(ctx, token.ID))
		}
		for range cap(polls) {
			if r := <-polls; r.Status/100 != 4 {
				t.Errorf("%s: a poll ended with %d %s", cause, r.Status, r.Body)
			}
		}
		next := s.sh(sb, "true")
		if e := nextAs[api.Event](bystander, "command.finished"); e.CommandID != next.ID {
			t.Errorf("%s: the attached command ended too: %+v", cause, e)
		}
	}
}

func TestAnOpenUploadDeliversNothingOnceItsTokenIsRevoked(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	c := s.background(s.create(), api.CommandRequest{Command: "echo up; cat", OpenStdin: true}, "up")
	token := value(s.CreateToken(ctx, api.TokenRequest{}))(t)
	body, typing := io.Pipe()
	req := value(http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/v1/commands/"+c.ID+"/stdin", body))(t)
	req.Header.Set("Authorization", "Bearer "+token.Token)
	var uploading sync.WaitGroup
	uploading.Go(func() {
		if resp, err := http.DefaultClient.Do(req); err == nil {
			if resp.Body.Close(); resp.StatusCode != http.StatusUnauthorized {
				t.Errorf("the upload ended with %s", resp.Status)
			}
		}
	})
	value(io.WriteString(typing, "before\n"))(t)
	s.awaitOutput(c.ID, "before")

	must(t, s.DeleteToken(ctx, token.ID))
	_, _ = io.WriteString(typing, "after\n")
	typing.Close()
	uploading.Wait()
	s.request("POST", "/v1/commands/"+c.ID+"/stdin?close=true", "last\n")
	if got := s.awaitOutput(c.ID, "last").Stdout; got != "up\nbefore\nlast\n" {
		t.Errorf("the command read %q", got)
	}
}
