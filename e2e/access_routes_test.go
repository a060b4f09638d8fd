package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
)

// refused is whom a route refuses. The ids in its path are those of one member's records.
type refused int

const (
	anonymous refused = 1 << iota // no token, or a wrong one: unauthenticated
	strangers                     // another member of the workspace: not_found
	outsiders                     // an admin of another workspace, calling there: not_found
	members                       // any member: forbidden
	admins                        // an admin who is no operator: forbidden
	subagents                     // a subagent, even an operator's: forbidden
	backends                      // a service token that names no user: forbidden

	noOne        refused = 0
	forUsers             = anonymous | backends
	forOwners            = forUsers | strangers | outsiders
	forAdmins            = forUsers | members
	forOperators         = forAdmins | admins
)

// accessRow is whom an operation refuses, with the input that gets it past validation.
type accessRow struct {
	refuses     refused
	query, body string
}

// moreBelongings add to ids: by the first word of a path for its {id}, or by a whole "{parameter}".
var moreBelongings []func(owner *server, ids map[string]string)

// addAccess is how the test file of an area adds its rows, and what they need to exist.
func addAccess(rows map[string]accessRow, belongings func(owner *server, ids map[string]string)) bool {
	maps.Copy(access, rows)
	moreBelongings = append(moreBelongings, belongings)
	return true
}

// access has a row for every operation.
var access = map[string]accessRow{
	"health":     {refuses: noOne},
	"getMetrics": {refuses: forOperators},
	"preflight":  {refuses: forUsers},

	"getDoctorReport": {refuses: forOperators | subagents},

	"createSandbox":    {refuses: forUsers},
	"listSandboxes":    {refuses: forUsers},
	"getSandbox":       {refuses: forOwners},
	"updateSandbox":    {refuses: forOwners, body: `{}`},
	"deleteSandbox":    {refuses: forOwners},
	"startSandbox":     {refuses: forOwners},
	"stopSandbox":      {refuses: forOwners},
	"pauseSandbox":     {refuses: forOwners},
	"resumeSandbox":    {refuses: forOwners},
	"restartSandbox":   {refuses: forOwners},
	"forgetSandbox":    {refuses: forOwners},
	"heartbeatSandbox": {refuses: forOwners},
	"holdLease":        {refuses: forOwners},
	"getInstructions":  {refuses: forOwners},
	"getFeatures":      {refuses: forOwners},
	"listDecisions":    {refuses: forUsers},
	"initWorkspace":    {refuses: forAdmins | subagents},
	"stopWorkspace":    {refuses: forAdmins | subagents},
	"destroyWorkspace": {refuses: forAdmins | subagents},

	"runCommand":     {refuses: forOwners, body: `{"command":"true"}`},
	"runInJob":       {refuses: forUsers, body: `{"command":"true"}`},
	"listCommands":   {refuses: forOwners},
	"getCommand":     {refuses: forOwners},
	"stopCommand":    {refuses: forOwners},
	"readOutput":     {refuses: forOwners},
	"attachCommand":  {refuses: forOwners},
	"writeStdin":     {refuses: forOwners},
	"signalCommand":  {refuses: forOwners, body: `{"signal":"KILL"}`},
	"resizeTerminal": {refuses: forOwners, body: `{"cols":1,"rows":1}`},
	"listProcesses":  {refuses: forOwners},
	"stopProcess":    {refuses: forOwners},
	"listTasks":      {refuses: forUsers | subagents},
	"getTask":        {refuses: forOwners},
	"stopTask":       {refuses: forOwners},

	"readFile":      {refuses: forOwners, query: "path=f"},
	"writeFile":     {refuses: forOwners, query: "path=f"},
	"removeFile":    {refuses: forOwners, query: "path=f"},
	"statFile":      {refuses: forOwners, query: "path=f"},
	"readArchive":   {refuses: forOwners, query: "path=f"},
	"unpackArchive": {refuses: forOwners, query: "path=f"},
	"attachFile":    {refuses: forOwners, query: "name=f"},
	"searchFiles":   {refuses: forOwners, query: "pattern=up"},
	"makeFolder":    {refuses: forOwners, body: `{"path":"d"}`},
	"moveFile":      {refuses: forOwners, body: `{"from":"f","to":"g"}`},
	"listFolder":    {refuses: forOwners},
	"watchFiles":    {refuses: forOwners},

	// Where these would make a record of the same name in the outsider's workspace, they aren't refused.
	"putConversation":     {refuses: forUsers | strangers | subagents},
	"putTopic":            {refuses: forUsers | strangers | subagents},
	"claimRun":            {refuses: forUsers | strangers | subagents},
	"openConfirmation":    {refuses: forUsers | strangers},
	"connectConversation": {refuses: forUsers | strangers},
	"runInConversation":   {refuses: forUsers | strangers, body: `{"command":"true"}`},

	"listConversations":  {refuses: forUsers},
	"getConversation":    {refuses: forOwners},
	"deleteConversation": {refuses: forOwners | subagents},
	"stopConversation":   {refuses: forOwners | subagents, body: `{"generation":1}`},
	"getTopic":           {refuses: forOwners},
	"deleteTopic":        {refuses: forOwners | subagents},
	"renewRun":           {refuses: forOwners | subagents},
	"releaseRun":         {refuses: forOwners | subagents},
	"listConfirmations":  {refuses: forOwners},
	"getConfirmation":    {refuses: forOwners},
	"answerConfirmation": {refuses: forOwners | subagents},

	"listConversationCommands": {refuses: forOwners},

	"listResults":             {refuses: anonymous | subagents},
	"listConversationResults": {refuses: forOwners | subagents},
	"getResult":               {refuses: anonymous | strangers | outsiders | subagents},
	"acknowledgeResult":       {refuses: anonymous | strangers | outsiders | subagents, body: `{"receipt":"r"}`},

	"listEvents":            {refuses: forUsers},
	"createWebhook":         {refuses: forUsers | subagents, body: `{"url":"http://127.0.0.1/"}`},
	"listWebhooks":          {refuses: forUsers | subagents},
	"getWebhook":            {refuses: forOwners | subagents},
	"deleteWebhook":         {refuses: forOwners | subagents},
	"listWebhookDeliveries": {refuses: forOwners | subagents},
	"retryWebhookDelivery":  {refuses: forOwners | subagents},

	"getQuotas":                   {refuses: forUsers},
	"setWorkspaceQuota":           {refuses: forOperators | subagents, body: `{}`},
	"setDefaultQuota":             {refuses: forAdmins | subagents, body: `{}`},
	"setUserQuota":                {refuses: forAdmins | outsiders | subagents, body: `{}`},
	"listVariables":               {refuses: forUsers},
	"updateOrganisationVariables": {refuses: forOperators | subagents, body: `{"env":{}}`},
	"updateWorkspaceVariables":    {refuses: forAdmins | subagents, body: `{"env":{}}`},
	"updateUserVariables":         {refuses: forAdmins | outsiders | subagents, body: `{"env":{}}`},
	"getCommandPolicy":            {refuses: forUsers},
	"setCommandPolicy":            {refuses: forAdmins | subagents, body: `{}`},

	"createWorkspace": {refuses: forOperators | subagents, body: `{"name":"new"}`},
	"listWorkspaces":  {refuses: forUsers},
	"getWorkspace":    {refuses: forUsers | outsiders},
	"renameWorkspace": {refuses: forAdmins | outsiders | subagents, body: `{"name":"new"}`},
	"getMe":           {refuses: anonymous},
	"createUser":      {refuses: anonymous | members | subagents, body: `{"name":"new"}`},
	"listUsers":       {refuses: anonymous | members | subagents},
	"getUser":         {refuses: anonymous | members | outsiders | subagents},
	"updateUser":      {refuses: anonymous | members | outsiders | subagents, body: `{}`},
	"removeUser":      {refuses: anonymous | members | outsiders | subagents},
	"createToken":     {refuses: forUsers | subagents},
	"listTokens":      {refuses: forUsers},
	"revokeToken":     {refuses: forOwners | subagents},
	"listAudit":       {refuses: forUsers | subagents},
}

type operation struct{ method, path string }

// operations returns the server's own description of its routes, by their ids.
func (s *server) operations() map[string]operation {
	var spec struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	must(s.t, json.Unmarshal(s.request("GET", "/openapi.json", "").Body, &spec))
	operations := map[string]operation{}
	for path, methods := range spec.Paths {
		for method, op := range methods {
			operations[op.OperationID] = operation{strings.ToUpper(method), path}
		}
	}
	return operations
}

func TestEveryRouteHasAnAuthorisationCase(t *testing.T) {
	t.Parallel()
	operations := newServer(t).operations()
	for id, op := range operations {
		if _, ok := access[id]; !ok {
			t.Errorf("%s (%s %s) has no row in the table of access", id, op.method, op.path)
		}
	}
	for id := range access {
		if _, ok := operations[id]; !ok {
			t.Errorf("the table of access has a row for %s, which is no route", id)
		}
	}
}

// cannotExist stands for the id of something that the driver declares it lacks.
const cannotExist = "cannot-exist"

// belongings makes one of everything, and returns the ids by the word for them in a path.
func (s *server) belongings() (ids map[string]string, running *api.Command) {
	t, me := s.t, s.me()
	sb := s.create(api.SandboxSettings{Name: "mine", Lifecycle: api.Lifecycle{LeaseMS: 600_000}})
	running = s.background(sb, api.CommandRequest{Command: "echo up | tee f; sleep 300"}, "up")
	decode[object](t, s.request("PUT", "/v1/topics/plans", "{}"), http.StatusCreated)
	return map[string]string{
		"workspaces": me.Workspace, "users": me.ID, "sandboxes": sb, "commands": running.ID, "tasks": running.TaskID,
		"conversations": "chat", "topics": "plans", "jobs": "nightly",
		"results":       s.resultOf(s.task(sb, "true")).ID,
		"runs":          post[api.Run](s, chat+"/runs", nil, http.StatusCreated).ID,
		"confirmations": post[api.Confirmation](s, chat+"/confirmations", nil, http.StatusCreated).ID,
		"tokens":        value(client.Collect(s.Tokens(t.Context())))(t)[0].ID,
		"webhooks":      value(s.CreateWebhook(t.Context(), api.WebhookRequest{URL: newReceiver(t).URL}))(t).ID,
	}, running
}

func TestEveryRouteRefusesWhomItShould(t *testing.T) {
	t.Parallel()
	s := newServer(t, options{settings: openLoopback + "\n[egress]\nproxy = 'none'\nallow_private = ['127.0.0.1/32']\n"})
	owner, other, elsewhere := s.member("owner"), s.member("other"), s.workspace("elsewhere")
	ids, running := owner.belongings()
	for _, add := range moreBelongings {
		add(owner, ids)
	}
	callers := []struct {
		who  refused
		name string
		as   *server
		code api.Code
	}{
		{anonymous, "no token", s.holding(""), api.CodeUnauthenticated},
		{anonymous, "a wrong token", s.holding("wrong"), api.CodeUnauthenticated},
		{strangers, "a stranger", other, api.CodeNotFound},
		{outsiders, "an outsider", elsewhere, api.CodeNotFound},
		{members, "a member", other, api.CodeForbidden},
		{admins, "an admin", elsewhere, api.CodeForbidden},
		{subagents, "a subagent", s.withToken(api.TokenRequest{Subagent: true}), api.CodeForbidden},
		{backends, "a backend", s.withToken(api.TokenRequest{Service: true}), api.CodeForbidden},
	}

	operations := s.operations()
	for _, id := range slices.Sorted(maps.Keys(operations)) {
		op, row := operations[id], access[id]
		noun, _, _ := strings.Cut(strings.TrimPrefix(op.path, "/v1/"), "/")
		url := strings.NewReplacer("{id}", ids[noun], "{key}", ids[noun], "{pid}", fmt.Sprint(running.PID), "{event}", "1").Replace(op.path) + "?" + row.query
		for parameter, value := range ids {
			if strings.HasPrefix(parameter, "{") {
				url = strings.ReplaceAll(url, parameter, value)
			}
		}
		t.Run(id, func(t *testing.T) {
			if strings.Contains(url, cannotExist) {
				t.Skipf("the %s driver has no %s", tested.name, noun)
			}
			for _, caller := range callers {
				if row.refuses&caller.who == 0 {
					continue
				}
				var problem api.Error
				if r := caller.as.request(op.method, url, row.body); json.Unmarshal(r.Body, &problem) != nil || problem.Code != caller.code {
					t.Errorf("%s got %d %.300s, want %s", caller.name, r.Status, r.Body, caller.code)
				}
				if caller.who != anonymous && len(s.audited(caller.as, id, caller.code)) == 0 {
					t.Errorf("the refusal of %s wasn't audited", caller.name)
				}
			}
			if row.refuses != noOne {
				expectProblem(t, elsewhere.request(op.method, url, row.body, api.HeaderWorkspace, "default"), api.CodeNotFound, "default")
			}
			if op.method != "GET" || row.refuses&members != 0 {
				return
			}
			reply := owner.open("GET", url, "") // so the others weren't told not_found for want of a record
			if reply.Body.Close(); reply.StatusCode > http.StatusBadRequest {
				t.Errorf("the owner got %s", reply.Status)
			}
			if strings.Contains(op.path, "{") || id == "listAudit" { // whose entries repeat the ids that were tried
				return
			}
			for _, as := range []*server{other, elsewhere} {
				if list := string(as.request("GET", url, "").Body); strings.Contains(list, ids["users"]) || strings.Contains(list, ids["sandboxes"]) {
					t.Errorf("somebody else was shown the owner's records: %s", list)
				}
			}
		})
	}

	for _, ref := range []string{"mine", ids["sandboxes"][:8]} {
		expectProblem(t, other.request("GET", "/v1/sandboxes/"+ref, ""), api.CodeNotFound, ref)
	}
	if c := value(owner.Command(t.Context(), running.ID))(t); c.State != api.CommandRunning {
		t.Errorf("the refused calls left the command %s", c.State)
	}
	owner.expect(ids["sandboxes"], "cat f", "up")
}

// audited returns the entries of a caller's user, as an admin of their workspace sees them.
func (s *server) audited(caller *server, action string, outcome api.Code) []string {
	me := caller.me()
	return (&server{t: s.t, Client: s.In(me.Workspace)}).trail(api.AuditFilter{User: me.ID, Action: action, Outcome: string(outcome)})
}
