package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/e2b"
	"github.com/sandlot/sandlot/internal/e2b/builder"
	"github.com/sandlot/sandlot/internal/e2b/control"
	"github.com/sandlot/sandlot/internal/e2b/envd"
	cells "github.com/sandlot/sandlot/internal/e2b/interpreter"
)

// e2bAccess has a row for each action that takes an API key. The other routes need none, since each
// must refuse every credential but its own.
var e2bAccess = map[string]accessRow{
	"e2bCreate":        {refuses: forUsers, body: `{"templateID":"base"}`},
	"e2bList":          {refuses: forUsers},
	"e2bLatestMetrics": {refuses: forUsers, query: "sandbox_ids={sandboxes}"},
	"e2bGet":           {refuses: forOwners},
	"e2bKill":          {refuses: forOwners},
	"e2bConnect":       {refuses: forOwners},
	"e2bResume":        {refuses: forOwners},
	"e2bPause":         {refuses: forOwners},
	"e2bSetTimeout":    {refuses: forOwners, body: `{"timeout":0}`},
	"e2bRefresh":       {refuses: forOwners},
	"e2bUpdateNetwork": {refuses: forOwners},
	"e2bMetrics":       {refuses: forOwners},
	"e2bLogs":          {refuses: forOwners},

	"e2bFork":           {refuses: forOwners},
	"e2bCreateSnapshot": {refuses: forOwners},
	"e2bListSnapshots":  {refuses: forUsers},

	"e2bCreateSecret": {refuses: forUsers | subagents, body: `{"name":"new","value":"some-value"}`},
	"e2bListSecrets":  {refuses: forUsers},
	"e2bGetSecret":    {refuses: forOwners},
	"e2bUpdateSecret": {refuses: forOwners | subagents, body: `{"value":"some-value"}`},
	"e2bDeleteSecret": {refuses: forOwners | subagents},

	"e2bCreateVolume": {refuses: forUsers | subagents, body: `{"name":"new"}`},
	"e2bListVolumes":  {refuses: forUsers},
	"e2bGetVolume":    {refuses: forOwners},
	"e2bDeleteVolume": {refuses: forOwners | subagents},

	"e2bRequestBuild":   {refuses: forUsers | subagents, body: `{"name":"new"}`},
	"e2bStartBuild":     {refuses: forOwners | subagents, body: `{"fromImage":"base"}`},
	"e2bOfferUpload":    {refuses: forOwners | subagents},
	"e2bGetBuild":       {refuses: forOwners | subagents},
	"e2bReadBuildLog":   {refuses: forOwners | subagents},
	"e2bListTemplates":  {refuses: forUsers},
	"e2bGetTemplate":    {refuses: forOwners},
	"e2bFindTemplate":   {refuses: forOwners},
	"e2bUpdateTemplate": {refuses: forOwners | subagents, body: `{"public":true}`},
	"e2bDeleteTemplate": {refuses: forOwners | subagents},
	"e2bListTags":       {refuses: forOwners},
	"e2bAssignTags":     {refuses: forOwners | subagents, body: `{"target":"{template}","tags":["a"]}`},
	"e2bRemoveTags":     {refuses: forOwners | subagents, body: `{"name":"{template}","tags":["a"]}`},

	// These only say that they aren't supported.
	"e2bTeams":                {refuses: anonymous},
	"e2bEvents":               {refuses: anonymous},
	"e2bUnknown":              {refuses: anonymous},
	"e2bBuildTemplateV1":      {refuses: anonymous},
	"e2bQueryTags":            {refuses: anonymous},
	"e2bListDefaultTemplates": {refuses: anonymous},
}

func e2bRoutes() []e2b.Added {
	var door e2b.Door
	control.Add(&door, control.Services{})
	builder.Add(&door, nil)
	envd.Add(&door, envd.Services{})
	new(cells.Service).Add(&door)
	return door.Routes()
}

// e2bBelongings is one of everything, with the credentials that came with them.
type e2bBelongings struct {
	SandboxID, SnapshotID, SecretID, VolumeID, TemplateID, BuildID string
	EnvdAccessToken, TrafficAccessToken                            string
	VolumeToken                                                    string `json:"token"`
}

func (s *server) e2bBelongings(name string) e2bBelongings {
	add := func(path string, body object, status int) e2bBelongings {
		return post[e2bBelongings](s, path, body, status)
	}
	b := add("/v2/sandboxes", object{"templateID": "base", "network": object{"allowPublicTraffic": false}}, http.StatusCreated)
	volume, build := add("/volumes", object{"name": name}, http.StatusCreated), add("/v3/templates", object{"name": name}, http.StatusAccepted)
	b.VolumeID, b.VolumeToken, b.TemplateID, b.BuildID = volume.VolumeID, volume.VolumeToken, build.TemplateID, build.BuildID
	b.SecretID = add("/secrets", object{"name": name, "value": "some-value"}, http.StatusCreated).SecretID
	b.SnapshotID = add("/sandboxes/"+b.SandboxID+"/snapshots", object{}, http.StatusCreated).SnapshotID
	return b
}

// fill puts the ids in place of wildcards.
func (b e2bBelongings) fill(text string) string {
	return strings.NewReplacer(
		"sandboxes/{id}", "sandboxes/"+b.SandboxID, "{sandboxes}", b.SandboxID, "{id}", b.VolumeID, "{secret}", b.SecretID,
		"{template}", b.TemplateID, "{name...}", b.TemplateID, "{alias}", b.SnapshotID, "{build}", b.BuildID,
		"{hash}", strings.Repeat("a", 64), "{tags}", "tags", "{query...}", "history", "{context}", "default",
	).Replace(text)
}

func TestEveryE2BRouteRefusesWhomItShould(t *testing.T) {
	needs(t, canMountHost) // for its volumes
	t.Parallel()
	s := newServer(t)
	owner, other, elsewhere := s.member("owner"), s.member("other"), s.workspace("elsewhere")
	own, others := owner.e2bBelongings("own"), other.e2bBelongings("others")
	ownIDs := regexp.MustCompile(strings.Join([]string{own.SandboxID, own.SnapshotID, own.SecretID, own.VolumeID, own.TemplateID}, "|"))
	callers := []struct {
		who    refused
		name   string
		as     *server
		status int
	}{
		{anonymous, "no key", s.holding(""), http.StatusUnauthorized},
		{anonymous, "an access token", s.holding(own.EnvdAccessToken), http.StatusUnauthorized},
		{anonymous, "a volume's token", s.holding(own.VolumeToken), http.StatusUnauthorized},
		{strangers, "a stranger", other, http.StatusNotFound},
		{outsiders, "an outsider", elsewhere, http.StatusNotFound},
		{subagents, "a subagent", s.withToken(api.TokenRequest{Subagent: true}), http.StatusForbidden},
		{backends, "a backend", s.withToken(api.TokenRequest{Service: true}), http.StatusForbidden},
	}
	tokens := map[string]string{
		"nothing": "", "the API key": owner.Token, trafficToken: own.TrafficAccessToken,
		"another's access token": others.EnvdAccessToken, "another's traffic token": others.TrafficAccessToken, "another volume's token": others.VolumeToken,
	}

	for _, route := range e2bRoutes() {
		row, hasRow := e2bAccess[route.Action]
		before, after, _ := strings.Cut(route.Pattern, " ")
		method, url := before, own.fill(cmp.Or(after, before)+"?"+row.query)
		if after == "" {
			method = "GET"
		}
		if !route.Keyed {
			s.expectOnlyItsOwnToken(route, method, url, own.SandboxID, tokens)
			continue
		}
		if !hasRow {
			t.Errorf("%s (%s) has no row in the table of access", route.Action, route.Pattern)
		}
		for _, caller := range callers {
			if row.refuses&caller.who == 0 {
				continue
			}
			if r := caller.as.request(method, url, own.fill(row.body)); r.Status != caller.status {
				t.Errorf("%s: %s got %d %.300s, want %d", route.Pattern, caller.name, r.Status, r.Body, caller.status)
			}
		}
		if method != "GET" || row.refuses == anonymous {
			continue
		}
		if r := owner.request("GET", url, ""); r.Status >= http.StatusBadRequest { // so the others weren't refused for want of a record
			t.Errorf("%s: the owner got %d %s", route.Pattern, r.Status, r.Body)
		}
		for _, as := range []*server{other, elsewhere} {
			if r := as.request("GET", url, ""); r.Status == http.StatusOK && ownIDs.Match(r.Body) {
				t.Errorf("%s showed somebody else the owner's records: %s", route.Pattern, r.Body)
			}
		}
	}
	owner.expect(own.SandboxID, "echo unharmed", "unharmed")
}

const trafficToken = "the traffic token"

// expectOnlyItsOwnToken shows a route each of some wrong tokens, in every place where one could go.
func (s *server) expectOnlyItsOwnToken(route e2b.Added, method, url, sandbox string, tokens map[string]string) {
	for name, token := range tokens {
		if route.Traffic && name == trafficToken {
			continue
		}
		places := [][]string{nil}
		if route.Port != 0 {
			inside := []string{"E2b-Sandbox-Id", sandbox, "E2b-Sandbox-Port", fmt.Sprint(route.Port)}
			places = [][]string{append([]string{"X-Access-Token", token}, inside...), append([]string{"E2b-Traffic-Access-Token", token}, inside...)}
		}
		for _, headers := range places {
			if r := s.holding(token).request(method, url+"path=/f&signature="+token+"&ticket="+token, "", headers...); r.Status != http.StatusUnauthorized {
				s.t.Errorf("%s at port %d: %s got %d %.300s", route.Pattern, route.Port, name, r.Status, r.Body)
			}
		}
	}
}
