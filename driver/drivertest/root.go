package drivertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/wire"
)

// layerOf returns a layer with these files, and a few of this machine's programs with their libraries.
func layerOf(t tester, files map[string]string, programs ...string) string {
	dir := t.TempDir()
	put := func(path string, content []byte) {
		must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(path)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, path), content, 0o755))
	}
	take := func(path, as string) {
		content, err := os.ReadFile(path)
		must(t, err)
		put(as, content)
	}
	for _, name := range programs {
		path, err := exec.LookPath(name)
		must(t, err)
		take(path, "/bin/"+name)
		needs, _ := exec.Command("ldd", path).Output() // which fails for a static program
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(needs), -1) {
			take(library, library)
		}
	}
	for path, content := range files {
		put(path, []byte(content))
	}
	return dir
}

func tinyRoot(t tester) *driver.Root {
	return &driver.Root{Env: map[string]string{"PATH": "/bin", "FROM": "image"}, Layers: []string{
		layerOf(t, map[string]string{"/etc/passwd": "daemon:x:1:1::/:/bin/sh", "/etc/motd": "lower", "/workspace/src/seed": "seeded"}, "sh", "cat", "id", "rm"),
		layerOf(t, map[string]string{"/etc/motd": "upper"}),
	}}
}

// again replaces a box's instance.
func (b *box) again() *box {
	must(b.t, b.driver.Destroy(b.t.Context(), b.spec.Instance))
	spec := b.spec
	spec.Instance = ""
	return start(b.t, b.driver, spec)
}

// asRoot runs a script that changes the root, as root where there is one.
func (b *box) asRoot(script string) {
	b.t.Helper()
	if j := b.begin(wire.Spec{Script: script, Root: b.spec.AllowRoot || b.spec.RootOnly}).wait(); j.exit.Code != 0 {
		b.t.Fatalf("%s\ngave %+v and %q", script, *j.exit, j.output)
	}
}

func images(t tester, d driver.Driver) {
	caps := d.Capabilities()
	b := startIf(t, d, caps.Images, driver.Spec{Root: tinyRoot(t), AllowRoot: caps.Root.OK})
	if b == nil {
		return
	}
	b.expect(`echo $FROM $(id -un) $(cat /etc/motd) $(cat src/seed) $(id -u daemon)`, "image user upper seeded 1")
	b.expect(`rm src/seed; echo x >/tmp/x; echo x 2>/dev/null >/dev/x || echo sealed`, "sealed")
	b.asRoot(`echo changed >/etc/motd; rm /bin/id`)
	b.expect(`cat /etc/motd`, "changed")
	b.again().expect(`echo $(id -u) $(cat /etc/motd) src/* /tmp/*`, "1000 upper src/* /tmp/*")
}

func persistence(t tester, d driver.Driver) {
	caps := d.Capabilities()
	b := startIf(t, d, caps.Persistence, driver.Spec{Persist: api.PersistEverything})
	if b == nil {
		return
	}
	b.expect(`echo kept >/tmp/x`, "")
	b.again().expect(`cat /tmp/x`, "kept")
	if caps.Images.OK {
		b = start(t, d, driver.Spec{Root: tinyRoot(t), Persist: api.PersistEverything, AllowRoot: caps.Root.OK})
		b.asRoot(`echo changed >/etc/motd; rm /bin/id`)
		b.again().expect(`echo $(cat /etc/motd) /bin/i*`, "changed /bin/i*")

		b = start(t, d, driver.Spec{Root: tinyRoot(t), Persist: api.PersistEverything, RootOnly: true})
		b.asRoot(`[ $(id -u) = 0 ] && [ "$(cat /etc/passwd)" = daemon:x:1:1::/:/bin/sh ] && rm /etc/passwd src/seed`)
	}
}

func hardening(t tester, d driver.Driver) {
	caps := d.Capabilities()
	specs := []driver.Spec{{Hardened: true}}
	if caps.Images.OK {
		specs = append(specs, driver.Spec{Hardened: true, Root: tinyRoot(t)})
	}
	for _, spec := range specs {
		if b := startIf(t, d, caps.Hardening, spec); b != nil {
			b.expect(`for f in /x /etc/x /tmp/x /workspace/x ~/x; do (: >$f) 2>/dev/null && echo $f; done`, "/tmp/x\n/workspace/x\n/home/user/x")
		}
	}
}
