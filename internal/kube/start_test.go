package kube

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/kube/kubetest"
	"github.com/sandlot/sandlot/internal/tenant/channel"
	"github.com/sandlot/sandlot/internal/tenant/tenanttest"
)

// begin starts an instance in the background, and returns once it says that it waits for this cause.
func begin(ctx context.Context, t *testing.T, d *Driver, spec driver.Spec, cause string) (started <-chan error) {
	t.Helper()
	reasons, outcome := make(chan string, 100), make(chan error, 1)
	spec.OnWait = func(reason string) { reasons <- reason }
	go func() { outcome <- d.Start(ctx, spec) }()
	for {
		select {
		case reason := <-reasons:
			if strings.Contains(reason, cause) {
				return outcome
			}
		case err := <-outcome:
			t.Fatalf("Start gave %v, without waiting because %s", err, cause)
		}
	}
}

func TestTwoInstancesNeverShareAVolume(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	d, replica := open(t, opts), open(t, opts)
	if d.Site() != replica.Site() {
		t.Errorf("two replicas are at %q and %q", d.Site(), replica.Site())
	}
	first := newSpec(t, d, driver.Spec{})
	must(t, d.Start(t.Context(), first))
	if _, err := os.Stat(opts.SiteFile); err != nil {
		t.Errorf("nothing says where the volume is: %v", err)
	}
	firstPod, _, err := d.find(t.Context(), first.Instance)
	must(t, err)

	second := newSpec(t, replica, driver.Spec{Sandbox: first.Sandbox})
	started := begin(t.Context(), t, replica, second, "its volume is still held by the instance "+first.Instance)
	must(t, d.Destroy(t.Context(), first.Instance))
	must(t, <-started)

	// Late retries of each step find a Pod of the same name, and leave it alone.
	must(t, d.Destroy(t.Context(), first.Instance))
	must(t, d.end(t.Context(), firstPod))
	must(t, d.release(t.Context(), firstPod))
	if got := kubectl(t, opts, "get", "pods", "--output=jsonpath={.items[*].metadata['finalizers','deletionTimestamp']}"); got != `["`+finalizer+`"]` {
		t.Errorf("the successor's finalizers and time of deletion are %s", got)
	}
}

func TestAPodIsPlacedAndConfinedAsTheSettingsSay(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	opts.RuntimeClass = opts.Namespace
	kubetest.Pipe(t, `{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "`+opts.RuntimeClass+`"}, "handler": "runc"}`, "kubectl", "create", "--filename=-")
	opts.NodeSelector, opts.ImagePullSecrets = map[string]string{"kubernetes.io/hostname": "lab"}, []string{"registry"}
	opts.Tolerations = []config.Toleration{{Key: "pool", Value: "sandboxes", Effect: "NoExecute", Seconds: new(int64(7))}}
	opts.Labels, opts.Annotations = map[string]string{"team": "a"}, map[string]string{"note": "b"}
	d := open(t, opts)
	spec := newSpec(t, d, driver.Spec{Resources: api.Resources{CPUs: 0.5, MemoryMB: 100}})
	must(t, d.Start(t.Context(), spec))

	pod := "pod/" + nameOf(spec.Sandbox)
	got := kubectl(t, opts, "get", pod, "--output=jsonpath={.metadata.labels.team} {.metadata.annotations.note} {.spec.runtimeClassName} "+
		"{.spec.nodeSelector.kubernetes\\.io/hostname} {.spec.tolerations[0]['key','tolerationSeconds']} {.spec.imagePullSecrets[*].name} {.spec.containers[0].resources.limits['cpu','memory']}")
	if want := "a b " + opts.RuntimeClass + " lab pool 7 registry 500m 124Mi"; got != want {
		t.Errorf("the Pod has %q, want %q", got, want)
	}
	if found := kubectl(t, opts, "exec", pod, "--container", mainContainer, "--", "find", "/run", "-name", "token"); found != "" {
		t.Errorf("the Pod has a token: %s", found)
	}

	opts.Keys = channel.Keyring{[]byte("another")}
	_, err := open(t, opts).Connect(t.Context(), spec.Instance)
	expectError(t, err, "authenticating")

	opts.Installation = ident.New()
	stranger := open(t, opts)
	expectError(t, stranger.RemoveVolume(t.Context(), spec.Sandbox), "isn't this installation's")
	if instances, err := stranger.Instances(t.Context()); len(instances) > 0 || err != nil {
		t.Errorf("another installation has the instances %v, with error %v", instances, err)
	}
}

func TestAStartThatTimesOutSaysWhatItWaitedFor(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	opts.StorageClass = "missing"
	d := open(t, opts)
	ctx, expire := context.WithCancelCause(t.Context())
	started := begin(ctx, t, d, newSpec(t, d, driver.Spec{}), "its Pod can't be scheduled")
	expire(context.DeadlineExceeded)
	expectError(t, <-started, "didn't start in time", "unbound immediate PersistentVolumeClaims", `storageclass.storage.k8s.io "missing" not found`)
}

func TestAnErrandIsAStrayOnlyOnceAbandoned(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	d := open(t, opts)
	visit := newSpec(t, d, driver.Spec{})
	must(t, d.makeClaim(t.Context(), visit))
	p, err := d.launch(t.Context(), plan{Spec: visit, errand: errandVisit})
	must(t, err)
	if instances, err := d.Instances(t.Context()); len(instances) > 0 || err != nil {
		t.Errorf("during a visit the instances are %v, with error %v", instances, err)
	}
	if !d.abandoned(p, time.Now().Add(2*time.Hour)) {
		t.Error("a visit isn't abandoned after two hours")
	}
	must(t, d.Start(t.Context(), newSpec(t, d, driver.Spec{Sandbox: visit.Sandbox})))
}

func TestSettingsThatTheClusterRefusesStopTheDriver(t *testing.T) {
	t.Parallel()
	fine := newOptions(t)
	for cause, change := range map[string]func(*Options){
		`violates PodSecurity "restricted`:  func(o *Options) { o.AllowRoot = true },
		`RuntimeClass "missing" not found`:  func(o *Options) { o.RuntimeClass = "missing" },
		"spec.tolerations[0].effect":        func(o *Options) { o.Tolerations = []config.Toleration{{Key: "k", Effect: "Never"}} },
		"default, Sandlot may not create":   func(o *Options) { o.Namespace = "default" },
		"may not create pods/attach":        func(o *Options) { o.GuestImage, o.Guest = "", tenanttest.Program(t) },
		`context "missing" does not exist`:  func(o *Options) { o.Context = "missing" },
		"missing: no such file or director": func(o *Options) { o.Kubeconfig = t.TempDir() + "/missing" },
	} {
		opts := fine
		change(&opts)
		_, err := New(t.Context(), opts)
		expectError(t, err, cause)
	}

	kubectl(t, fine, "create", "quota", "none", "--hard=pods=0")
	kubectl(t, fine, "wait", "--for=jsonpath={.status.used.pods}=0", "quota/none")
	d := open(t, fine)
	if err := d.Start(t.Context(), newSpec(t, d, driver.Spec{})); api.CodeOf(err) != api.CodeExhausted {
		t.Errorf("a start beyond the quota gave %v", err)
	}
}

func TestAnotherNamespaceThanTheVolumesIsRefused(t *testing.T) {
	t.Parallel()
	home, elsewhere := newOptions(t), newOptions(t)
	elsewhere.Installation, elsewhere.SiteFile = home.Installation, home.SiteFile
	open(t, elsewhere) // which makes no volume
	must(t, open(t, home).recordSite())

	uid := kubectl(t, elsewhere, "get", "namespace", elsewhere.Namespace, "--output=jsonpath={.metadata.uid}")
	_, err := New(t.Context(), elsewhere)
	expectError(t, err, "volumes are in the namespace "+home.Namespace, `kubernetes.namespace_uid = "`+uid)

	home.NamespaceUID, elsewhere.NamespaceUID = uid, uid
	open(t, elsewhere)
	_, err = New(t.Context(), home)
	expectError(t, err, "kubernetes.namespace_uid is "+uid)
}
