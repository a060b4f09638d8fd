package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

// build returns a build's output, with a * for each step that came from the cache.
func (s *server) build(req api.BuildRequest, files map[string]string) (log string, err error) {
	req.Name = "built"
	_, err = s.BuildImage(s.t.Context(), req, bytes.NewReader(tarOfTree(files)), func(u api.ImageUpdate) {
		if log += u.Output; u.Step != nil && u.Step.Cached {
			log += "*"
		}
	})
	return log, err
}

func (s *server) jobSandboxes() []api.Sandbox {
	return value(client.Collect(s.Sandboxes(s.t.Context(), client.SandboxFilter{All: true, Scope: api.ScopeJob})))(s.t)
}

func TestABuildRunsItsStepsAsRootAndCachesThem(t *testing.T) {
	needs(t, canTakeImages)
	t.Parallel()
	forEachIDMap(t, func(t *testing.T, id identity) {
		s := newServer(t, options{identity: id})
		s.load(noteImage(t, "base"), "base:1")
		req := api.BuildRequest{Dockerfile: `
			ARG TAG=1
			FROM base:$TAG
			ARG WHO=nobody
			ENV GREETING="hello $WHO" DIR=/srv/app
			WORKDIR $DIR
			RUN echo $(id -u) $PWD $WHO; rm -r /etc/motd /etc/old; echo made >made
			COPY tool /bin/
			COPY --chmod=644 src/*.txt src/deep ./
			COPY tool /tmp/again
			RUN ["/tmp/again"]
			CMD ["ignored"]`}
		files := map[string]string{"tool": "#!/bin/sh\necho v1", "src/a.txt": "a", "src/b.md": "b", "src/deep/link": "->a.txt"}
		expectLog := func(as *server, want string) {
			t.Helper()
			if log, err := as.build(req, files); err != nil || log != want {
				t.Fatalf("the build printed %q and gave %v, want %q", log, err, want)
			}
		}
		expectLog(s, "0 /srv/app nobody\nv1\n")
		s.expect(s.create(api.SandboxSettings{Image: "built"}), `cd $DIR; echo $GREETING:$WHO * $(cat made link) $(tool) $(stat -c %a a.txt) /etc/mot* /etc/ol*`,
			"hello nobody: a.txt link made made a v1 644 /etc/mot* /etc/ol*")
		expectLog(s, "*****")
		files["src/a.txt"] = "changed"
		expectLog(s, "**v1\n")
		req.Args = map[string]string{"WHO": "you"}
		expectLog(s, "0 /srv/app you\nv1\n")

		asApp := api.BuildRequest{Dockerfile: "FROM base:1\nUSER app\nWORKDIR /srv\nCOPY --chown=app:staff f .\nRUN echo $(id -u) $(id -G) $HOME $(stat -c %u:%g . f) >/dev/stdout"}
		log, err := s.build(asApp, map[string]string{"f": ""})
		if id == (identity{}) && os.Geteuid() == 0 {
			if want := "1234 99 50 /srv 1234:99 1234:50\n"; err != nil || log != want {
				t.Errorf("as another user the build printed %q and gave %v, want %q", log, err, want)
			}
			return
		}
		expectImageError(t, err, api.CodeUnsupported, "line 4 of the Dockerfile: COPY: --chown=app:staff, which needs other ids")
		_, err = s.build(api.BuildRequest{Dockerfile: "FROM base:1\nUSER 7\nRUN id"}, nil)
		expectImageError(t, err, api.CodeUnsupported, "USER 7, which needs other ids")
		_, err = s.build(api.BuildRequest{Dockerfile: "FROM base:1\nRUN chown 7 /note"}, nil)
		expectImageError(t, err, api.CodeInvalid, "needs other ids")
	})
}

func TestABuildThatFailsSaysWhyAndLeavesNothing(t *testing.T) {
	needs(t, canTakeImages)
	t.Parallel()
	s := newServer(t, options{settings: "[[command_policy.rules]]\npattern = 'curl *'\naction = 'deny'"})
	s.load(noteImage(t, "base"), "base")
	member := s.member("member")
	for _, c := range []struct {
		steps string
		code  api.Code
		cause string
	}{
		{"RUN echo why >&2; exit 3", api.CodeInvalid, "line 2 of the Dockerfile: RUN: it exited with status 3: why"},
		{"RUN sleep 300", api.CodeInvalid, "timeout"},
		{"RUN exit 1\nRUN curl localhost", api.CodePolicyDenied, "line 3"},
		{"USER stranger\nRUN id", api.CodeInvalid, `no user "stranger"`},
		{"COPY absent /", api.CodeInvalid, "absent"},
		{"COPY ../f /", api.CodeInvalid, "outside the context"},
		{"COPY out /", api.CodeInvalid, `no "out"`},
		{"COPY f f /x", api.CodeInvalid, "end with /"},
		{"COPY f /note/x", api.CodeInvalid, "in the way"},
		{"COPY f /.wh.note", api.CodeInvalid, "deleted file"},
		{"ADD f /", api.CodeUnsupported, "use COPY"},
	} {
		req := api.BuildRequest{Dockerfile: "FROM base\n" + c.steps}
		if c.cause == "timeout" {
			req.TimeoutMS = 1
		}
		_, err := member.build(req, map[string]string{"f": "", "out": "->" + s.Data + "/admin.token"})
		expectImageError(t, err, c.code, c.cause)
	}
	expectProblem(t, s.request("POST", "/v1/images/build", `{"name":"x","dockerfile":"FROM host"}`), api.CodeUnsupported, "host")
	expectProblem(t, s.request("POST", "/v1/images/build", `{"name":"x","steps":[]}`), api.CodeInvalid, "steps")
	expectProblem(t, s.request("POST", "/v1/sandboxes", `{"image":"(building)"}`), api.CodeInvalid, "image")
	if names, jobs := member.imageNames(false), s.jobSandboxes(); len(names) != 1 || len(jobs) != 0 || s.layersOnDisk() != 2 {
		t.Errorf("the failures left %q, %v and %d layers", names, jobs, s.layersOnDisk())
	}

	// A step's output comes while it runs, in a sandbox that no list shows and that goes with its caller.
	ctx, hangUp := context.WithCancel(t.Context())
	_, err := member.BuildImage(ctx, api.BuildRequest{Name: "x", Dockerfile: "FROM base\nRUN echo up; sleep 300"}, nil, func(u api.ImageUpdate) {
		if u.Output != "" {
			listed := decode[api.Page[api.Sandbox]](t, member.request("GET", "/v1/sandboxes", ""), http.StatusOK).Items
			if len(listed) != 0 || len(s.instances()) != 1 {
				t.Errorf("during a step the list has %v, and the instances are %v", listed, s.instances())
			}
			hangUp()
		}
	})
	if hangUp(); err == nil {
		t.Error("the build went on")
	}
	testenv.Eventually(t, "the step's sandbox is gone", func() bool { return len(s.jobSandboxes()) == 0 })

	// Users share no steps.
	for i, as := range []*server{member, s, member} {
		log, err := as.build(api.BuildRequest{Dockerfile: "FROM base\nRUN echo ran", NoCache: i == 2}, nil)
		if err != nil || log != "ran\n" {
			t.Errorf("build %d printed %q and gave %v", i, log, err)
		}
	}

	// Where hardened mode is enforced nothing runs as root, but files can still be copied.
	if s.canHarden() {
		value(s.SetHardening(t.Context(), api.Hardening{Enforced: true}))(t)
		_, err = member.build(api.BuildRequest{Dockerfile: "FROM base\nRUN echo hardened"}, nil)
		expectImageError(t, err, api.CodePolicyDenied, "build the image elsewhere")
		value(member.build(api.BuildRequest{Dockerfile: "FROM base\nCOPY f /"}, map[string]string{"f": ""}))(t)
	}
}

func TestTheCommandLineBuildsAFolder(t *testing.T) {
	needs(t, canTakeImages)
	d, r := newDesk(t), newRegistry(t)
	d = d.with("DOCKER_CONFIG=" + d.work + "/none")
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	d.write("app/Dockerfile", windows(fmt.Sprintf("FROM %s\nARG A\nCOPY . /app\nRUN cd /app; \\\n  echo $A * logs/*\n", r.push("base:1", noteImage(t, "")))))
	d.write("app/.dockerignore", windows("secret\nlogs\n!logs/keep\nDockerfile\n"))
	for _, name := range []string{"main", "secret", "logs/keep", "logs/drop"} {
		d.write("app/"+name, name)
	}
	built := d.command("image", "build", "-t", "app", "--build-arg", "A=1", "app").start().exits(0)
	if log := built.stderr.String(); built.stdout.String() != "app:latest\n" || !strings.Contains(log, "Step 4/4: RUN") || !strings.Contains(log, "\n1 logs main logs/keep\n") {
		t.Errorf("the build printed %q and %q", built.stdout.String(), log)
	}
	d.prints("main", "run", "--image", "app", "cat", "/app/main")
	d.command("image", "build", "-t", "more", "-f", "-").from(strings.NewReader("FROM app\nENV B=2")).start().exits(0)
	d.refuses("-t", "image", "build", "app")
	d.refuses("Dockerfile", "image", "build", "-t", "x")
}
