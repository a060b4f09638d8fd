package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/image/oci"
	"github.com/sandlot/sandlot/internal/testenv"
)

func (s *server) pull(name string) (*api.Image, error) {
	return s.PullImage(s.t.Context(), api.PullRequest{Name: name}, nil)
}

func (s *server) imageNames(all bool) (names []string) {
	for _, image := range value(client.Collect(s.Images(s.t.Context(), all)))(s.t) {
		names = append(names, image.Name)
	}
	slices.Sort(names)
	return names
}

func TestASandboxRunsOnAPulledImageAndStaysOnIt(t *testing.T) {
	needs(t, canTakeImages)
	t.Parallel()
	forEachIDMap(t, func(t *testing.T, id identity) {
		s, r, ctx := newServer(t, options{identity: id}), newRegistry(t), t.Context()
		top := tarOfTree(map[string]string{"etc/.wh.motd": "", "etc/old/.wh..wh..opq": "", "etc/old/new": "", "note": "one"})
		name := r.push("team/tools:1", imageOf(t, []string{"A=image", "B=image", "HOME=/root"}, toolsLayer(), top, top))

		// Sandboxes that find their image missing share one pull.
		var boxes [2]string
		var creating sync.WaitGroup
		for i := range boxes {
			creating.Go(func() {
				if sb, err := s.Create(ctx, api.SandboxSettings{Image: name, Env: map[string]string{"B": "create"}}); err != nil {
					t.Error(err)
				} else {
					boxes[i] = sb.ID
				}
			})
		}
		creating.Wait()
		old := boxes[0]
		s.expect(old, "echo $A $B $HOME $(id -u) $(cat /note) /etc/mot* /etc/old/*", "image create /home/user 1000 one /etc/mot* /etc/old/new")
		must(t, s.Purge(ctx, boxes[1]))
		expectImageError(t, s.RemoveImage(ctx, name), api.CodeConflict, old)

		r.push("team/tools:1", noteImage(t, "two"))
		var states []api.LayerState
		moved := value(s.PullImage(ctx, api.PullRequest{Name: name}, func(u api.ImageUpdate) { states = append(states, u.Layer.State) }))(t)
		if want := []api.LayerState{api.LayerPresent, api.LayerWaiting, api.LayerDownloading, api.LayerDone}; !slices.Equal(slices.Compact(states), want) {
			t.Errorf("the layers went through %v, want %v", states, want)
		}
		if downloads, _ := r.seen(toolsLayer()); downloads != 1 || s.layersOnDisk() != 3 {
			t.Errorf("the shared layer was downloaded %d times, and %d layers are kept", downloads, s.layersOnDisk())
		}
		fresh := s.create(api.SandboxSettings{Image: r.host + "/team/tools@" + moved.ManifestDigest, Lifecycle: api.Lifecycle{Ephemeral: true}})
		s.expect(fresh, "cat /note", "two")
		must(t, s.Purge(ctx, fresh))
		must(t, s.RemoveImage(ctx, name))

		// The first content has no name now. It outlasts a server, and its sandbox while the trash or a checkpoint needs it.
		value(s.Stop(ctx, old, api.StopRequest{}))(t)
		s.kill()
		s.start()
		s.expect(old, "cat /note", "one")
		must(t, s.Delete(ctx, old))
		must(t, s.RemoveImage(ctx, value(s.pull(name))(t).ID))
		checkpoint := value(s.Recover(ctx, old, api.CheckpointRequest{}))(t).ID
		must(t, s.EraseVolume(ctx, old))
		value(s.GC(ctx, api.GCRequest{All: true}))(t)
		heir := s.create(api.SandboxSettings{FromCheckpoint: checkpoint})
		s.expect(heir, "cat /note", "one")

		must(t, s.Purge(ctx, heir))
		must(t, s.DeleteCheckpoint(ctx, checkpoint))
		must(t, s.RemoveImage(ctx, value(s.pull(name))(t).Digest))
		if n := s.layersOnDisk(); n != 0 {
			t.Errorf("%d layers are left", n)
		}
	})
}

func TestImagesAreTheirWorkspacesOrTheirMembers(t *testing.T) {
	needs(t, canTakeImages)
	t.Parallel()
	s, r, ctx := newServer(t), newRegistry(t), t.Context()
	member, other, elsewhere := s.member("member"), s.member("other"), s.workspace("elsewhere")
	s.load(noteImage(t, "the workspace's"), "tools")
	secret := imageOf(t, nil, toolsLayer(), tarOfTree(map[string]string{"note": "the member's"}))
	own := member.load(secret, "docker.io/library/tools:latest")

	member.expect(member.create(api.SandboxSettings{Image: "tools"}), "cat /note", "the member's")
	if mine, theirs, all, away := member.imageNames(false), other.imageNames(false), s.imageNames(true), elsewhere.imageNames(true); len(mine) != 2 ||
		len(theirs) != 1 || len(all) != 2 || len(away) != 0 {
		t.Errorf("the lists are %q, %q, %q and %q", mine, theirs, all, away)
	}
	_, err := other.Image(ctx, own.Digest)
	expectImageError(t, err, api.CodeNotFound, own.Digest)
	expectImageError(t, other.RemoveImage(ctx, "tools"), api.CodeForbidden, "admin")
	expectImageError(t, s.RemoveImage(ctx, own.ID), api.CodeConflict, "in use")

	// Knowing a layer's digest doesn't give it to anybody.
	secret.layers[1] = tarOfTree(nil)
	_, err = other.LoadImages(ctx, secret.saved(t, "borrowed"), "")
	expectImageError(t, err, api.CodeInvalid, own.Layers[1])

	// Only an operator reaches the server's own network, by a pull, a start or a preflight.
	name := r.push("team/tools:1", noteImage(t, "pulled"))
	for _, as := range []*server{member, elsewhere} {
		_, err = as.pull(name)
		expectImageError(t, err, api.CodePolicyDenied, "loopback addresses are closed")
	}
	if sb, _ := member.Create(ctx, api.SandboxSettings{Image: name}); sb == nil || sb.State != api.StateFailed || !strings.Contains(sb.Reason, "closed") {
		t.Errorf("the member's sandbox is %+v", sb)
	}
	member.expectFailures(api.SandboxSettings{Image: name}, "image")
	if _, requests := r.seen(nil); requests != 0 {
		t.Errorf("the registry got %d requests", requests)
	}
	s.expectFailures(api.SandboxSettings{Image: name})
	s.expectFailures(api.SandboxSettings{Image: name + "0"}, "image")
	s.expectFailures(api.SandboxSettings{Image: "tools", Requires: []string{"cat", "/bin/sh", "bash"}}, "program bash")

	_, err = elsewhere.SetDefaultImage(ctx, "tools")
	expectImageError(t, err, api.CodeNotFound, "tools")
	value(s.SetDefaultImage(ctx, "tools"))(t)
	expectImageError(t, s.RemoveImage(ctx, "tools"), api.CodeConflict, "default")
	s.kill()
	s.start()
	other.expect(other.create(), "cat /note", "the workspace's")
	if image := value(elsewhere.DefaultImage(ctx))(t).Image; image != tested.image {
		t.Errorf("another workspace's default became %s", image)
	}
}

func TestTheOperatorsSettingsForImages(t *testing.T) {
	needs(t, canTakeImages)
	t.Parallel()
	shared, mirror, ctx := newRegistry(t), newRegistry(t), t.Context()
	mirror.push("library/tools:latest", noteImage(t, "mirrored"))
	s := newServer(t, options{settings: fmt.Sprintf("[images]\ndefault = 'tools'\nmax_size_mb = 16\nhub_mirror = %q\nshared_registries = [%q]", mirror.host, shared.host)})
	member := s.member("member")
	member.expect(member.create(), "cat /note", "mirrored")
	small := imageOf(t, nil, tarOfTree(nil))
	pulled := value(member.pull(shared.push("flaky/small:1", small)))(t)
	if downloads, _ := shared.seen(small.layers[0]); downloads != 2 {
		t.Errorf("a layer that broke off was downloaded %d times", downloads)
	}
	if names := s.imageNames(false); !slices.Equal(names, []string{"tools:latest"}) {
		t.Errorf("the workspace has %q", names)
	}

	before := s.layersOnDisk()
	damaged := noteImage(t, "x")
	damaged.layers[1] = damaged.layers[1][:40]
	for cause, img := range map[string]testImage{
		"max_size_mb": imageOf(t, nil, tarOfTree(map[string]string{"big": strings.Repeat("\x00", 17<<20)})),
		"leads out":   imageOf(t, nil, tarOfTree(map[string]string{"fine": ""}), tarOfTree(map[string]string{"../x": ""})),
		"cut short":   damaged,
	} {
		if _, err := member.LoadImages(ctx, img.saved(t, "bad"), ""); err == nil || api.CodeOf(err).Status()/100 != 4 || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want a refusal about %q", err, cause)
		}
	}
	expectProblem(t, s.request("POST", "/v1/images/load", strings.Repeat("not a tar file", 100)), api.CodeInvalid, "tar file")
	expectProblem(t, s.request("POST", "/v1/images/pull", `{"name":"absent"}`), api.CodeNotFound, "absent:latest")
	if after := s.layersOnDisk(); after != before {
		t.Errorf("the failures left %d layers", after-before)
	}

	// gc takes what can be had again, and with all the rest. It never takes what is in use, or the default.
	must(t, member.Delete(ctx, member.create(api.SandboxSettings{Image: pulled.Name})))
	value(member.build(api.BuildRequest{Dockerfile: "FROM tools\nWORKDIR /made"}, nil))(t)
	collect := func(req api.GCRequest) (taken []string) {
		for _, item := range value(s.GC(ctx, req))(t).Items {
			if item.Kind != api.GarbageVolume {
				taken = append(taken, fmt.Sprint(item.Kind, " ", item.Bytes))
			}
		}
		slices.Sort(taken)
		return taken
	}
	foreseen, taken := collect(api.GCRequest{DryRun: true}), collect(api.GCRequest{})
	if rest := collect(api.GCRequest{All: true}); fmt.Sprint(foreseen, taken, rest) != "[build_cache 0 image 0] [build_cache 0 image 0] [image 4096]" {
		t.Errorf("gc foresaw %q, took %q, and with all %q", foreseen, taken, rest)
	}
	if names := s.imageNames(true); !slices.Equal(names, []string{"tools:latest"}) || s.layersOnDisk() != 2 {
		t.Errorf("gc left %q and %d layers", names, s.layersOnDisk())
	}

	offline := newServer(t, options{settings: "[images]\nauto_pull = false"})
	expectProblem(t, offline.request("POST", "/v1/sandboxes", `{"image":"`+pulled.Name+`"}`), api.CodeNotFound, pulled.Name)
}

func TestTheCommandLinePullsLoadsListsAndRemovesImages(t *testing.T) {
	needs(t, canTakeImages)
	d, r := newDesk(t), newRegistry(t)
	d = d.with("DOCKER_CONFIG=" + d.work + "/none")
	name := r.push("private/tools:1", noteImage(t, "private"))
	d.refuses("docker login", "image", "pull", name) // which starts a server that has no credentials
	d.write("docker/config.json", asJSON(t, object{"auths": object{r.host: object{"auth": base64.StdEncoding.EncodeToString([]byte("reader:letmein"))}}}))
	d.with("DOCKER_CONFIG="+d.work+"/docker").prints("private", "run", "--image", name, "cat", "/note")

	img := noteImage(t, "laid out")
	for _, blob := range append(img.layers, img.config, img.manifest) {
		d.write("layout/blobs/sha256/"+oci.DigestOf(blob).Hex(), string(blob))
	}
	d.write("layout/index.json", asJSON(t, object{"manifests": []object{{
		"digest": oci.DigestOf(img.manifest), "annotations": object{"org.opencontainers.image.ref.name": "laid/out:2"},
	}}}))
	d.prints("laid/out:2\n", "image", "load", "layout")
	d.command("image", "load", "-t", "piped").from(img.saved(t)).start().exits(0).shows("piped:latest")
	d.prints("piped:latest\n", "image", "default", "piped")
	d.prints("laid out", "run", "cat", "/note")
	if list := d.ok("image", "ls"); !strings.Contains(list, "laid/out:2") || strings.Count(list, "\n") != 4 {
		t.Errorf("the list is\n%s", list)
	}
	d.prints(tested.image+"\n", "image", "default", "--reset")
	d.ok("image", "rm", "piped", "laid/out:2", name)
	d.prints("", "image", "ls", "-q")
	d.refuses("piped", "image", "rm", "piped")
	d.refuses("index.json", "image", "load", "docker")
}

func TestARealDistributionRunsAndIsBuiltOn(t *testing.T) {
	needs(t, canTakeImages)
	if testing.Short() || raceEnabled {
		t.Skip("unpacking 400 MB once is enough")
	}
	t.Parallel()
	archive, err := os.Open(os.Getenv("LAB_IMAGE_ARCHIVE"))
	if err != nil {
		testenv.Missing(t, "$LAB_IMAGE_ARCHIVE, which `scripts/lab/lab setup docker` makes: %v", err)
	}
	defer archive.Close()
	s := newServer(t, options{settings: allowRootIfPossible(t) + "\n[egress]\nallow_private = ['127.0.0.1/32']\nhosts = {'registry.test' = '127.0.0.1'}"})
	base := value(s.LoadImages(t.Context(), archive, ""))(t)[0].Name
	if os.Geteuid() == 0 { // here, so that the image is unpacked only once
		s.trySudo(base)
	}
	value(s.BuildImage(t.Context(), api.BuildRequest{Name: "venv", Dockerfile: "FROM " + base + `
		RUN python3 -m venv --without-pip /opt/venv && dpkg --purge attr
		ENV PATH=/opt/venv/bin:$PATH
		COPY . /workspace/`}, bytes.NewReader(tarOfTree(map[string]string{"main.py": "import sys; print(sys.prefix)"})), nil))(t)
	s.expect(s.create(api.SandboxSettings{Image: "venv"}), "python main.py && echo >>main.py && git init -q && whoami && ! command -v getfattr", "/opt/venv\nuser")

	_, port, _ := strings.Cut(newRegistry(t).host, ":")
	download := api.BuildRequest{Dockerfile: "FROM venv\nRUN curl -sSf http://registry.test:" + port + "/v2/", NoCache: true}
	value(s.build(download, nil))(t)
	value(s.SetNetworkPolicy(t.Context(), api.Network{Deny: []string{"registry.test"}}))(t)
	_, err = s.build(download, nil)
	expectImageError(t, err, api.CodeInvalid, "curl: (")
}
