package kube

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/kube/kubetest"
)

func TestThePolicyLetsOnlyServersInAndNothingOut(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	expect := func(from string) {
		t.Helper()
		open(t, opts)
		want := `{"ingress":[{"from":[` + from + `],"ports":[{"port":7477,"protocol":"TCP"}]}],` +
			`"podSelector":{"matchLabels":{"sandlot/installation":"` + opts.Installation + `"}},"policyTypes":["Ingress","Egress"]}`
		if got := kubectl(t, opts, "get", "networkpolicies", "--output=jsonpath={.items[*].spec}"); got != want {
			t.Errorf("the policy is\n%s, want\n%s", got, want)
		}
	}
	expect(`{"ipBlock":{"cidr":"10.250.0.1/32"}}`)
	kubectl(t, opts, "patch", "networkpolicy", nameOf(opts.Installation), `--patch={"spec": {"egress": [{}]}}`)
	opts.ServerLabels, opts.ServerNamespace = map[string]string{"app": "server"}, "home"
	expect(`{"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"home"}},"podSelector":{"matchLabels":{"app":"server"}}}`)
}

// The lab has no plugin that reads policies, so its firewall stands in for one.
func TestAClusterMustEnforceThePolicy(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	opts.AllowUnenforcedNetworkPolicy = false
	full := opts
	full.NodeSelector, full.StartTimeoutMS = map[string]string{"no": "node"}, 1000

	func() {
		kubetest.Run(t, "lab-cluster", "part-pods")
		defer kubetest.Run(t, "lab-cluster", "join-pods")
		open(t, opts)
	}()
	open(t, full) // on the last verdict

	_, err := New(t.Context(), opts)
	expectError(t, err, "doesn't enforce NetworkPolicy", "kubernetes.allow_unenforced_network_policy = true")
	_, err = New(t.Context(), full)
	expectError(t, err, "to try the NetworkPolicy", "didn't start in time")

	if left := kubectl(t, opts, "get", "pods,networkpolicies", "--output=name"); left != "networkpolicy.networking.k8s.io/"+nameOf(opts.Installation) {
		t.Errorf("the probes left %s", left)
	}
}

func TestDoctorStartsASandboxAndLeavesNothing(t *testing.T) {
	t.Parallel()
	opts := newOptions(t)
	checks := Doctor(t.Context(), opts)
	if slices.ContainsFunc(checks, func(c api.Check) bool { return c.Required && !c.OK }) ||
		!slices.ContainsFunc(checks, func(c api.Check) bool { return c.Name == "sandbox" && c.OK }) {
		t.Errorf("the checks are %+v", checks)
	}
	opts.Image = "local.test/missing:1"
	opts.ImagePullPolicy = "Never"
	checks = Doctor(t.Context(), opts)
	if last := checks[len(checks)-1]; last.OK || !strings.Contains(last.Detail, opts.Image) {
		t.Errorf("a missing image gave %+v", last)
	}
	if left := kubectl(t, opts, "get", "pods,persistentvolumeclaims,networkpolicies", "--output=name"); left != "" {
		t.Errorf("the doctor left %s", left)
	}
}
