package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestEgressFromTheCommandLine(t *testing.T) {
	d := newDesk(t)
	port := servePort(t, nil)
	s := newServer(t, options{settings: egressSettings(newMockDNS(t), "")})
	d = d.with("SANDLOT_URL="+s.URL, "SANDLOT_TOKEN="+s.Token)
	shows := func(text string, want ...string) {
		t.Helper()
		for _, part := range want {
			if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
				t.Errorf("%q isn't in\n%s", part, text)
			}
		}
	}

	d.ok("create", "--name", "dev", "--allow", "x.b.test")
	s.expectRefused("dev", "a.test", port, unlisted)
	shows(d.ok("network", "set", "--whole-workspace", "--deny", "*:25"), "workspace deny *:25 workspace allow (anything else)")
	shows(d.ok("network", "set", "dev", "--allow", "*.test"), "Mode "+string(value(s.Network(t.Context(), "dev"))(t).Mode), "of 512", "sandbox allow *.test sandbox deny (anything else)")
	s.expectReaches("dev", "a.test", port)
	shows(d.ok("network", "log", "dev", "-n", "1"), fmt.Sprintf("allowed a.test:%d the sandbox's network policy allows *.test", port))
	if denials := d.ok("network", "log", "dev", "--verdict", "denied"); s.redirects("dev") {
		shows(denials, "denied a.test (lookup) "+unlisted)
	} else {
		shows(denials, fmt.Sprintf("denied a.test:%d %s", port, unlisted))
	}
	shows(d.ok("network", "show", "--json"), `"deny": [ "*:25" ]`)
	shows(d.ok("instructions", "dev"), "## Network", "`*:25`", "`*.test`")
	shows(d.ok("network", "set", "dev", "--deny", "a.test"), "sandbox deny a.test sandbox allow (anything else)")
	d.refuses("name either a sandbox or --whole-workspace", "network", "set", "--deny", "a.test")
	d.refuses("give a rule", "network", "set", "dev")
	d.refuses("isn't a rule", "network", "set", "dev", "--allow", "http://a.test")
}
