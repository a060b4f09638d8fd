package docker_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/drivertest"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/docker"
	"github.com/sandlot/sandlot/internal/docker/dockertest"
	"github.com/sandlot/sandlot/internal/docker/engine"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/tenant/program"
	"github.com/sandlot/sandlot/internal/tenant/tenanttest"
	"github.com/sandlot/sandlot/internal/testenv"
)

// install returns the options of a new installation, which is erased after the test.
func install(t *testing.T, e dockertest.Engine) docker.Options {
	opts := docker.Options{
		Engine: e.Settings, Installation: ident.New(), Blobs: blob.Folder(t.TempDir()),
		Image: dockertest.Image(), Guest: tenanttest.Program(t),
	}
	t.Cleanup(func() { e.Erase(t, opts.Installation) })
	return opts
}

func open(t *testing.T, opts docker.Options) *docker.Driver {
	t.Helper()
	d, err := docker.New(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { d.Close() })
	return d
}

func start(t *testing.T, d driver.Driver, spec driver.Spec) driver.Spec {
	t.Helper()
	spec.Sandbox, spec.Instance = ident.New(), ident.New()
	must(t, d.Start(t.Context(), spec))
	return spec
}

var must = testenv.Must

func expectFailure(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error about %q", err, cause)
	}
}

func TestTheDriverSuite(t *testing.T) {
	t.Parallel()
	opts := install(t, dockertest.Lab(t))
	drivertest.Run(t, func(t *testing.T) driver.Driver { return open(t, opts) })
}

// A stopped sandbox's volume is read in an image with no files, so the guest can have no library from that.
func TestAGuestBuiltWithCgoBringsItsLibraries(t *testing.T) {
	t.Parallel()
	opts := install(t, dockertest.Lab(t))
	compile := exec.Command("go", "build", "-o", opts.Guest, "../../cmd/sandlot-guest")
	compile.Env = append(os.Environ(), "CGO_ENABLED=1")
	if output, err := compile.CombinedOutput(); err != nil || program.Caveat(opts.Guest) == "" {
		t.Fatalf("no guest was built with cgo: %v\n%s", err, output)
	}
	d := open(t, opts)
	spec := start(t, d, driver.Spec{})
	must(t, d.Destroy(t.Context(), spec.Instance))
	must(t, d.Checkpoint(t.Context(), spec.Sandbox, ident.New(), func() (func(), error) { return func() {}, nil }))
}

func TestTheDriverSuiteUnderGVisor(t *testing.T) {
	runsc, err := exec.LookPath("runsc")
	if err != nil {
		t.Skip("runsc isn't on the PATH")
	}
	e := dockertest.NewPrivate(t, "--add-runtime", "runsc="+runsc)
	saved, err := os.Open(os.Getenv("LAB_IMAGE_ARCHIVE"))
	must(t, err)
	defer saved.Close()
	e.Load(saved)
	opts := install(t, e.Engine)

	opts.HardenedRuntime = "runsc"
	for hardened, want := range map[bool]string{false: "runc", true: "runsc"} {
		spec := start(t, open(t, opts), driver.Spec{Hardened: hardened})
		if got := inspect(t, e.Engine, opts, spec).HostConfig.Runtime; got != want {
			t.Errorf("with hardened %v the runtime is %s", hardened, got)
		}
	}
	opts.Runtime = "runsc"
	drivertest.RunExcept(t, func(t *testing.T) driver.Driver { return open(t, opts) }, map[string]string{
		"MemoryLimit": "going over the limit ends the whole sandbox",
		"PIDLimit":    "gVisor refuses the fork, and doesn't tell the guest",
		"CPULimit":    "gVisor counts the time for which it is throttled as used, so the limit can't be measured inside",
	})
}

func inspect(t *testing.T, e dockertest.Engine, opts docker.Options, spec driver.Spec) container.InspectResponse {
	t.Helper()
	found, err := e.ContainerInspect(t.Context(), "sandlot-"+opts.Installation+"-"+spec.Instance, client.ContainerInspectOptions{})
	must(t, err)
	return found.Container
}

func TestInstallationsThatShareAnEngineSeeOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	e, ctx := dockertest.Lab(t), t.Context()
	opts := install(t, e)
	mine, other := open(t, opts), open(t, install(t, e))
	spec := start(t, mine, driver.Spec{})

	must(t, errors.Join(other.Destroy(ctx, spec.Instance), other.RemoveVolume(ctx, spec.Sandbox), other.Sweep(ctx, time.Now().Add(time.Hour))))
	instances, err := other.Instances(ctx)
	must(t, err)
	holdings, err := other.Holdings(ctx)
	if len(instances)+len(holdings) > 0 || err != nil {
		t.Errorf("another installation sees %v and %v, with error %v", instances, holdings, err)
	}
	c := inspect(t, e, opts, spec)
	if !c.State.Running || c.HostConfig.NetworkMode != "none" || slices.ContainsFunc(c.Mounts, func(m container.MountPoint) bool { return m.Type == "bind" }) {
		t.Errorf("the container is %+v, with the network %s and the mounts %+v", c.State, c.HostConfig.NetworkMode, c.Mounts)
	}

	_, err = e.ContainerKill(ctx, c.ID, client.ContainerKillOptions{})
	must(t, err)
	if alive, err := mine.Alive(ctx, spec.Instance); alive || err != nil || !strings.Contains(mine.WhyEnded(ctx, spec.Instance), "killed") {
		t.Errorf("after a kill alive is %v, %v, because %q", alive, err, mine.WhyEnded(ctx, spec.Instance))
	}

	// As after `docker system prune --volumes`, the guest has gone too.
	e.Erase(t, opts.Installation)
	start(t, mine, driver.Spec{})
}

func TestSweepTakesOnlyWhatIsNoLongerNeeded(t *testing.T) {
	t.Parallel()
	e, ctx := dockertest.Lab(t), t.Context()
	opts := install(t, e)
	d, layer := open(t, opts), t.TempDir()
	spec := start(t, d, driver.Spec{Root: &driver.Root{Layers: []string{layer}}})
	copied := inspect(t, e, opts, spec)
	must(t, d.Destroy(ctx, spec.Instance))
	for _, name := range []string{copied.Config.Image, copied.Image, copied.Image[len("sha256:"):][:12]} {
		if presence, _ := d.FindImage(ctx, name); presence != driver.ImageAbsent {
			t.Errorf("anybody can start the copy of a server's image as %s", name)
		}
	}

	// What a crash and an upgrade leave.
	labels := func(role string) map[string]string {
		return map[string]string{docker.LabelInstallation: opts.Installation, docker.LabelRole: role}
	}
	_, err := e.ContainerCreate(ctx, client.ContainerCreateOptions{Config: &container.Config{Image: opts.Image, Cmd: []string{"true"}, Labels: labels("errand")}})
	must(t, err)
	_, err = e.VolumeCreate(ctx, client.VolumeCreateOptions{Labels: labels("guest")})
	must(t, err)

	expectLeft := func(after time.Duration, want [3]int) {
		t.Helper()
		must(t, d.Sweep(ctx, time.Now().Add(after)))
		own := dockertest.Of(opts.Installation)
		containers, err1 := e.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: own})
		volumes, err2 := e.VolumeList(ctx, client.VolumeListOptions{Filters: own})
		images, err3 := e.ImageList(ctx, client.ImageListOptions{Filters: own})
		must(t, errors.Join(err1, err2, err3))
		if got := [3]int{len(containers.Items), len(volumes.Items), len(images.Items)}; got != want {
			t.Errorf("after %v the containers, volumes and images are %v, want %v", after, got, want)
		}
	}
	expectLeft(0, [3]int{1, 4, 1})
	must(t, d.Visit(ctx, spec.Sandbox, func(net.Conn) error {
		expectLeft(time.Hour, [3]int{1, 3, 1})
		return nil
	}))
	must(t, os.Remove(layer))
	expectLeft(time.Hour, [3]int{0, 3, 0})
}

func TestWhatTheEngineLacksIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	opts, ctx := install(t, dockertest.Lab(t)), t.Context()
	opts.HardenedRuntime, opts.Record = "absent", filepath.Join(t.TempDir(), "engine")
	d := open(t, opts)
	if err := d.Check(driver.Spec{Hardened: true}); api.CodeOf(err) != api.CodeUnsupported || !strings.Contains(err.Error(), `no runtime "absent"`) {
		t.Errorf("hardened mode without its runtime gave %v", err)
	}
	expectFailure(t, d.Start(ctx, driver.Spec{Image: "127.0.0.1:1/absent"}), "docker.registries")
	blocked := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(blocked, "etc/sudoers.d/zz-sandlot"), 0o755))
	spec := driver.Spec{Sandbox: ident.New(), Instance: ident.New(), Root: &driver.Root{Layers: []string{blocked}}, AllowRoot: true, Sudo: true}
	expectFailure(t, d.Start(ctx, spec), "zz-sandlot") // in the guest's own words

	for cause, change := range map[string]func(*docker.Options){
		`no runtime "absent"`:   func(o *docker.Options) { o.Runtime = "absent" },
		"isn't a Linux program": func(o *docker.Options) { o.Guest = "docker_test.go" },
		"nothing listens there": func(o *docker.Options) { o.Engine = engine.Settings{Host: "unix://" + t.TempDir() + "/none"} },
	} {
		changed := opts
		change(&changed)
		_, err := docker.New(ctx, changed)
		expectFailure(t, err, cause)
		if checks := docker.Doctor(ctx, changed); !slices.ContainsFunc(checks, func(c api.Check) bool { return c.Required && !c.OK && strings.Contains(c.Detail, cause) }) {
			t.Errorf("the doctor doesn't say %q: %+v", cause, checks)
		}
	}

	must(t, os.WriteFile(opts.Record, []byte("OTHER unix:///earlier.sock\n"), 0o600))
	empty := opts
	empty.Installation = ident.New()
	_, err := docker.New(ctx, empty)
	expectFailure(t, err, "unix:///earlier.sock")
	open(t, opts) // whose volumes are here
}
