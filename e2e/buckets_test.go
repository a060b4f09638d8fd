package e2e

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/blob/s3/s3test"
	"github.com/sandlot/sandlot/internal/testenv"
)

// newBucketServer returns a server that can mount buckets, and a bucket. Where this user can't
// open the FUSE device, it checks the refusal instead, and ends the test.
func newBucketServer(t *testing.T, id identity, settings string) (*server, *s3) {
	needs(t, canMountHost)
	t.Helper()
	t.Parallel()
	b := newS3(t)
	s := newServer(t, options{identity: id, settings: b.settings() + settings})
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err == nil {
		device.Close()
		return s, b
	}
	expectProblem(t, s.request("POST", "/v1/sandboxes", asJSON(t, mounting(b.at("/data", "")))), api.CodeUnsupported, "can't open /dev/fuse")
	if os.Geteuid() == 0 {
		testenv.Missing(t, "FUSE: %v", err)
	}
	t.Skipf("mounting a bucket isn't open to this user: %v", err)
	return nil, nil
}

func mounting(mounts ...api.Mount) api.SandboxSettings { return api.SandboxSettings{Mounts: mounts} }

func (s *server) mounts(sandbox string) []api.MountStatus {
	s.t.Helper()
	return value(client.Collect(s.Mounts(s.t.Context(), sandbox)))(s.t)
}

// bucketProcesses returns the pids of the server's keepers, or of their rclones.
func (s *server) bucketProcesses(program string) (pids []int) {
	for _, dir := range value(filepath.Glob("/proc/[0-9]*"))(s.t) {
		args, _ := os.ReadFile(dir + "/cmdline")
		home, _ := os.Readlink(dir + map[string]string{"sandlot-bucket": "/cwd", "rclone": "/fd/100"}[program])
		if bytes.HasPrefix(args, []byte(program+"\x00")) && strings.HasPrefix(home, s.Data+"/") {
			pids = append(pids, value(strconv.Atoi(filepath.Base(dir)))(s.t))
		}
	}
	return pids
}

func (s *server) expectNoBuckets() {
	s.t.Helper()
	homes, _ := os.ReadDir(filepath.Join(s.Data, "buckets"))
	if keepers, rclones := s.bucketProcesses("sandlot-bucket"), s.bucketProcesses("rclone"); len(homes)+len(keepers)+len(rclones) > 0 {
		s.t.Errorf("left behind: the homes %v, the keepers %v and the rclones %v", homes, keepers, rclones)
	}
}

func TestABucketIsTheWorkspaceThroughStopsAndCrashes(t *testing.T) {
	t.Parallel()
	for name, id := range map[string]identity{"as oneself": {}, "rootless": {powerless: true}} {
		t.Run(name, func(t *testing.T) {
			settings := ""
			if id.powerless { // and with the other rclone
				settings = fmt.Sprintf("rclone = %q\n", s3test.Rclone())
			}
			s, b := newBucketServer(t, id, settings)
			b.put("run 1/given", "in")
			b.put("other/private", "no")
			sb := s.create(mounting(b.at("/workspace", "/run 1/")))
			s.expect(sb, `ls -A; cat given; echo; stat -c %u given; mkdir d; printf odd >"d/a b+c&é%41?"; printf ,more >>given`, "given\nin\n1000")
			must(t, s.WriteFile(t.Context(), sb, "d/sent", []byte("by the API")))
			s.run(sb, api.CommandRequest{Command: "exec 3>open; printf unclosed >&3; touch /tmp/written; sleep 300", Background: api.BackgroundNow})
			s.expect(sb, "until [ -e /tmp/written ]; do sleep 0.01; done", "")
			s.act(sb, "stop", api.StateOff)
			for key, want := range map[string]string{"given": "in,more", "d/a b+c&é%41?": "odd", "d/sent": "by the API", "open": "unclosed"} {
				b.expect("run 1/"+key, want)
			}
			s.expectNoBuckets()

			task := s.background(sb, api.CommandRequest{Command: "touch /tmp/go; cat d/sent; until [ -s /tmp/go ]; do sleep 0.01; done; printf alone >late"}, "by the API")
			guest, before := s.guestPID(sb), s.bucketProcesses("rclone")
			s.kill()
			gate := value(os.OpenFile(fmt.Sprintf("/proc/%d/root/tmp/go", guest), os.O_WRONLY, 0))(t)
			value(gate.WriteString("go"))(t)
			gate.Close()
			b.await("run 1/late", "alone")
			s.start()
			s.wait(task.ID)
			s.expect(sb, "mv late later; rm open; cat later", "alone")
			if after := s.bucketProcesses("rclone"); len(after) != 1 || fmt.Sprint(after) != fmt.Sprint(before) {
				t.Errorf("rclone was %v, and is %v", before, after)
			}

			s.expect(sb, "printf last >last", "")
			s.kill()
			must(t, syscall.Kill(guest, syscall.SIGKILL))
			testenv.Eventually(t, "the keeper has left by itself", func() bool { return len(s.bucketProcesses("sandlot-bucket")) == 0 })
			for key, want := range map[string]string{"last": "last", "later": "alone", "late": "", "open": ""} {
				b.expect("run 1/"+key, want)
			}
			s.start()
			must(t, s.Delete(t.Context(), sb))
			s.expectNoBuckets()
		})
	}
}

func TestABucketIsMountedWhileRunningAndItsKeysStayOutside(t *testing.T) {
	s, b := newBucketServer(t, identity{}, "")
	member := s.member("member")
	b.put("given", "in")
	sb := member.create(api.SandboxSettings{Scope: api.Scope{Kind: api.ScopePersonal}})
	fixed := b.at("/mnt/deep/fixed", "")
	fixed.ReadOnly = true
	added := member.request("POST", "/v1/sandboxes/"+sb+"/mounts", asJSON(t, fixed), api.HeaderIdempotencyKey, "k")
	if m := decode[api.MountStatus](t, added, http.StatusCreated); m.State != api.MountActive || *m.Bucket != *api.WithoutKeys([]api.Mount{fixed})[0].Bucket {
		t.Errorf("the reply is %s", added.Body)
	}
	member.expect(sb, "cat /mnt/deep/fixed/given", "in")
	member.expectFails(sb, "touch /mnt/deep/fixed/new", "Read-only")
	member.expectFails(sb, "mkdir /mnt/other", "Read-only")
	if again := member.create(api.SandboxSettings{Scope: api.Scope{Kind: api.ScopePersonal}, Mounts: []api.Mount{fixed}}); again != sb {
		t.Errorf("the same settings made another sandbox")
	}
	expectProblem(t, member.request("PUT", "/v1/conversations/c", asJSON(t, object{"sandbox_defaults": mounting(fixed)})), api.CodeInvalid, "secret")

	var seen strings.Builder
	seen.WriteString(member.sh(sb, "env; cat /proc/mounts /proc/[0-9]*/cmdline").Stdout + string(member.request("GET", "/v1/sandboxes/"+sb+"/mounts", "").Body))
	for _, pid := range append(s.bucketProcesses("rclone"), s.bucketProcesses("sandlot-bucket")...) {
		for _, file := range []string{"cmdline", "environ"} {
			text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
			seen.WriteString(string(text))
		}
	}
	for _, key := range []string{s3Keys.AccessKeyID, s3Keys.SecretAccessKey} {
		if s.expectNoTrace(key); strings.Contains(seen.String(), key) || strings.Contains(seen.String(), "sealed") {
			t.Errorf("a key is in sight:\n%s", seen.String())
		}
	}
	fork := member.fork(sb, api.ForkRequest{}).ID
	member.expect(fork, "cat /mnt/deep/fixed/given", "in")
	must(t, member.Purge(t.Context(), fork))
	must(t, member.Unmount(t.Context(), sb, "/mnt/deep/fixed/"))

	stored := b.at("/workspace/out", "out")
	stored.Bucket.BucketKeys, stored.Bucket.Secret = api.BucketKeys{}, "S3"
	s.putSecret("S3", s3Keys.AccessKeyID+":"+s3Keys.SecretAccessKey, api.LevelWorkspace, "elsewhere.test")
	expectProblem(t, member.request("POST", "/v1/sandboxes/"+sb+"/mounts", asJSON(t, stored)), api.CodeForbidden, "among the hosts")
	s.putSecret("S3", s3Keys.AccessKeyID+":"+s3Keys.SecretAccessKey, api.LevelWorkspace, strings.TrimPrefix(b.URL, "https://"))
	value(member.Mount(t.Context(), sb, stored))(t)
	member.expect(sb, "head -c 8500000 /dev/zero >out/parts", "") // which takes a multipart upload
	must(t, member.Unmount(t.Context(), sb, "/workspace/out"))
	b.expect("out/parts", string(make([]byte, 8_500_000)))
	member.expect(sb, "ls -A out /mnt/deep/fixed", "/mnt/deep/fixed:\n\nout:")
	s.expectNoBuckets()
	if added, removed := member.eventsOf(sb, api.EventMountAdded), member.eventsOf(sb, api.EventMountRemoved); len(added) != 2 || len(removed) != 2 || added[1].Path != "/workspace/out" {
		t.Errorf("the events are %+v and %+v", added, removed)
	}
}

func TestWritesThatTheBucketRefusesAreNeverLostInSilence(t *testing.T) {
	s, b := newBucketServer(t, identity{}, "cache_mb = 1\n")
	sb := s.create(mounting(b.at("/data", "")))
	mounts := "/v1/sandboxes/" + sb + "/mounts?path=/data"
	mend := b.refuseWrites()
	s.expect(sb, "printf kept >/data/f", "")
	testenv.Eventually(t, "the refusal shows", func() bool {
		m := s.mounts(sb)[0]
		return m.UnsentFiles == 1 && strings.Contains(m.Error, "AccessDenied")
	})
	expectProblem(t, s.request("DELETE", mounts+"&wait_ms=0", ""), api.CodeConflict, `"f" isn't in the bucket yet`)

	must(t, syscall.Kill(s.bucketProcesses("rclone")[0], syscall.SIGKILL))
	testenv.Eventually(t, "the mount is mended", func() bool { return s.sh(sb, "cat /data/f; ls /data >&2").Stderr == "f\n" })
	for _, keeper := range s.bucketProcesses("sandlot-bucket") {
		must(t, syscall.Kill(keeper, syscall.SIGKILL))
	}
	if stop := decode[api.Sandbox](t, s.request("POST", "/v1/sandboxes/"+sb+"/stop?wait_ms=300", ""), http.StatusAccepted); stop.State != api.StateStopping {
		t.Errorf("with a file unsent, the sandbox is %s", stop.State)
	}
	mend()
	s.awaitState(sb, api.StateOff, "")
	b.expect("f", "kept")

	// A stop that runs out of patience says so, and the next start takes the upload up.
	s.stop()
	s.rewriteSettings(b.settings() + "cache_mb = 1\nflush_timeout_ms = 200\n")
	s.start()
	mend = b.refuseWrites()
	s.expect(sb, "printf later >/data/g", "")
	s.act(sb, "stop", api.StateOff)
	if failures := s.eventsOf(sb, api.EventMountFailed); len(failures) != 1 || !strings.Contains(failures[0].Reason, `"g"`) || s.mounts(sb)[0].UnsentFiles != 1 {
		t.Errorf("the failures are %+v, and the mounts %+v", failures, s.mounts(sb))
	}
	mend()
	s.act(sb, "start", api.StateRunning)
	b.await("g", "later")

	b.refuseWrites()
	s.expectFails(sb, "head -c 2000000 /dev/zero >/data/large", "head: ")
	testenv.Eventually(t, "the full cache takes no more", func() bool { return exitCode(s.sh(sb, "head -c 50000 /dev/zero >/data/small")) != 0 })
	must(t, s.ForceUnmount(t.Context(), sb, "/data"))
	s.expectNoBuckets()
	s.expectNoTrace(s3Keys.AccessKeyID)
}

func TestAHardenedSandboxHasOnlyTheBucketsThatItsPolicyLists(t *testing.T) {
	s, b := newBucketServer(t, identity{}, "")
	if !s.canHarden() {
		return
	}
	m, listing := b.at("/data", ""), api.Network{Allow: []string{strings.TrimPrefix(b.URL, "https://")}}
	settings := api.SandboxSettings{Hardened: true, Mounts: []api.Mount{m}}
	expectProblem(t, s.request("POST", "/v1/sandboxes", asJSON(t, settings)), api.CodePolicyDenied, "hardened")
	s.expectFailures(settings, "mounts[0]")
	sb := s.create(api.SandboxSettings{Hardened: true})
	s.expectMountRefused(sb, m, api.CodePolicyDenied, "hardened")

	value(s.SetNetworkPolicy(t.Context(), listing))(t)
	value(s.Mount(t.Context(), sb, m))(t)
	s.expect(sb, "printf out >/data/listed", "")
	b.await("listed", "out")

	value(s.SetNetworkPolicy(t.Context(), api.Network{}))(t)
	testenv.Eventually(t, "the mount is cut off", func() bool { return strings.Contains(s.mounts(sb)[0].Error, "hardened") })
	s.expectFails(sb, "printf out >/data/unlisted", "not connected")
	s.act(sb, "stop", api.StateOff)
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/start", ""), api.CodeUnavailable, "hardened")
}

func TestABucketThatCantBeMountedIsRefusedAndChangesNothing(t *testing.T) {
	s, b := newBucketServer(t, identity{}, "")
	sb := s.create()
	var reached atomic.Int32
	closed := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	closed.Listener.Close()
	closed.Listener = value(net.Listen("tcp", "127.0.0.2:0"))(t)
	closed.Start()
	defer closed.Close()
	other := httptest.NewServer(http.RedirectHandler(closed.URL, http.StatusTemporaryRedirect))
	defer other.Close()
	gone := httptest.NewServer(nil)
	gone.Close()

	for _, c := range []struct {
		change func(*api.Bucket)
		code   api.Code
		cause  string
	}{
		{func(b *api.Bucket) { b.SecretAccessKey = "wrong" }, api.CodeInvalid, "refused the key"},
		{func(b *api.Bucket) { b.AccessKeyID = "WRONG" }, api.CodeInvalid, "refused the key"},
		{func(b *api.Bucket) { b.BucketKeys = api.BucketKeys{} }, api.CodeInvalid, "without keys"},
		{func(b *api.Bucket) { b.Name = "missing" }, api.CodeNotFound, `no bucket "missing"`},
		{func(b *api.Bucket) { b.Endpoint = gone.URL }, api.CodeUnavailable, "connection refused"},
		{func(b *api.Bucket) { b.Endpoint = closed.URL }, api.CodePolicyDenied, "allow_private"},
		{func(b *api.Bucket) { b.Endpoint = s.URL }, api.CodePolicyDenied, "the server's own"},
		{func(b *api.Bucket) { b.Endpoint = strings.Replace(b.Endpoint, "127.0.0.1", "localhost", 1) }, api.CodeUnavailable, "certificate"},
		{func(b *api.Bucket) { b.Endpoint = other.URL }, api.CodeInvalid, "elsewhere"},
		{func(b *api.Bucket) { b.BucketKeys, b.Secret = api.BucketKeys{}, "NONE" }, api.CodeNotFound, "NONE"},
	} {
		m := b.at("/data", "")
		c.change(m.Bucket)
		expectProblem(t, s.request("POST", "/v1/sandboxes", asJSON(t, mounting(m))), c.code, c.cause)
		expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/mounts", asJSON(t, m)), c.code, c.cause)
		s.expectFailures(mounting(m), "mounts[0]")
	}
	s.expectFailures(mounting(b.at("/data", "")))
	s.expect(sb, "ln -s /tmp link", "")
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/mounts", asJSON(t, b.at("/workspace/link/x", ""))), api.CodeConflict, "symbolic link")
	if all, mounts := s.list(""), s.mounts(sb); len(all) != 1 || len(mounts) != 0 {
		t.Errorf("the refusals left %+v and %+v", all, mounts)
	}
	s.expectNoBuckets()

	// Nor is a redirect followed that comes only once the bucket is mounted.
	value(s.Mount(t.Context(), sb, b.at("/data", "")))(t)
	b.Fault.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, closed.URL, http.StatusTemporaryRedirect)
		return true
	}))
	s.expectFails(sb, "ls /data", "Input/output error")
	if reached.Load() != 0 {
		t.Errorf("a closed address was reached")
	}
	s.act(sb, "stop", api.StateOff)
	expectProblem(t, s.request("POST", "/v1/sandboxes/"+sb+"/start", ""), api.CodeUnavailable, "mounting /data")

	b.Fault.Store(nil)
	s.stop()
	s.rewriteSettings(b.settings() + `rclone = "false"`)
	s.start()
	s.expectMountRefused(s.create(), b.at("/data", ""), api.CodeUnavailable, "rclone ended (exit status 1)")
	s.stop()
	s.rewriteSettings(b.settings() + `rclone = "no-such-rclone"`)
	s.start()
	expectProblem(t, s.request("POST", "/v1/sandboxes", asJSON(t, mounting(b.at("/data", "")))), api.CodeUnsupported, "install rclone")
	s.expectFailures(mounting(b.at("/data", "")), "mounts[0]")
}
