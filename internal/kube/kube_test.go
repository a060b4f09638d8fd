package kube

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/driver/drivertest"
	"github.com/sandlot/sandlot/internal/blob"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/kube/kubetest"
	"github.com/sandlot/sandlot/internal/tenant/channel"
	"github.com/sandlot/sandlot/internal/tenant/tenanttest"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "24") // the tests wait for the kubelet
	os.Exit(m.Run())
}

var must = testenv.Must

func expectError(t *testing.T, err error, causes ...string) {
	t.Helper()
	for _, cause := range causes {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("got %v, want an error about %q", err, cause)
		}
	}
}

// newOptions are for a new installation, in a namespace that the chart makes with these values.
func newOptions(t *testing.T, values ...string) Options {
	return Options{
		Kubernetes: kubetest.Namespace(t, values...), Installation: ident.New(), SiteFile: filepath.Join(t.TempDir(), "site"),
		Keys: channel.Keyring{[]byte("key")}, Blobs: blob.Folder(t.TempDir()), Log: slog.New(slog.DiscardHandler),
	}
}

func open(t *testing.T, opts Options) *Driver {
	t.Helper()
	d, err := New(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d
}

// newSpec fills in the ids that spec lacks, and removes the instance and its volume after the test.
func newSpec(t *testing.T, d *Driver, spec driver.Spec) driver.Spec {
	if spec.Sandbox == "" {
		spec.Sandbox = ident.New()
		t.Cleanup(func() { must(t, d.RemoveVolume(context.Background(), spec.Sandbox)) })
	}
	spec.Instance = ident.New()
	t.Cleanup(func() { must(t, d.Destroy(context.Background(), spec.Instance)) })
	return spec
}

func kubectl(t *testing.T, opts Options, args ...string) string {
	t.Helper()
	return kubetest.Run(t, append([]string{"kubectl", "--namespace", opts.Namespace}, args...)...)
}

// conform runs the cases of drivertest that match a pattern.
func conform(t *testing.T, opts Options, pattern string) {
	opts.SiteFile = filepath.Join(t.TempDir(), "site")
	reopen := func() (driver.Driver, error) { return New(t.Context(), opts) }
	drivertest.Check(t.Context(), reopen, regexp.MustCompile(pattern), func(r drivertest.Result) {
		if t.Logf("%s %s in %v. %s", r.Name, r.Outcome, r.Took, r.Detail); r.Outcome == drivertest.Failed {
			t.Fail()
		}
	})
}

// The namespace enforces the restricted Pod Security Standard, and the driver has only the chart's Role.
func TestConformance(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	const lanes = 10 // which share out the cases by the lengths of their names
	for lane := range lanes {
		t.Run(fmt.Sprint("Lane", lane), func(t *testing.T) {
			t.Parallel()
			conform(t, opts, fmt.Sprintf("^(.{%d})*.{%d}$", lanes, lane))
		})
	}
}

func TestConformanceWithRootAndSizedVolumes(t *testing.T) {
	t.Parallel()
	opts := newOptions(t, "settings.sandbox.allow_root=true")
	opts.AllowRoot, opts.StorageClass, opts.StorageEnforcesSize = true, "sized", true
	conform(t, opts, "^(Root|DiskLimit|AForkStandsAlone)$")
}

func TestConformanceWithNoGuestImage(t *testing.T) {
	t.Parallel()
	opts := newOptions(t, "settings.kubernetes.guest_image=")
	guestImage := opts.GuestImage
	opts.GuestImage, opts.Guest = "", tenanttest.Program(t)
	conform(t, opts, "^(RunsACommandAsTheUser|StartReplacesAnInterruptedStart)$")

	d := open(t, opts)
	expectError(t, d.Start(t.Context(), newSpec(t, d, driver.Spec{Image: guestImage})), "needs sh, head and chmod", "kubernetes.guest_image")
}
