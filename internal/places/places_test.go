package places

import "testing"

func TestResolve(t *testing.T) {
	p := Places{Workspace: "/home/user/data/workspace", Home: "/home/user/data/home", Run: "/home/user/data/run"}
	for name, want := range map[string]string{
		"a":                   p.Workspace + "/a",
		"/workspace":          p.Workspace,
		"/workspace/a":        p.Workspace + "/a",
		"/home/user/.a":       p.Home + "/.a",
		"/run/sandlot/ca.pem": p.Run + "/ca.pem",
		p.Workspace + "/a":    p.Workspace + "/a",
		"/workspaces/a":       "/workspaces/a",
		"/tmp/a":              "/tmp/a",
	} {
		if got := p.Resolve(name); got != want {
			t.Errorf("%s leads to %s, want %s", name, got, want)
		}
	}
}
