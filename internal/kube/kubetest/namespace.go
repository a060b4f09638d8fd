package kubetest

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/tenant/tenanttest"
	"github.com/sandlot/sandlot/internal/testenv"
)

// Image is the lab's, which is on its node.
const Image = "local.test/base:1"

// Namespace makes one as the Helm chart does with these values, so that it enforces a Pod Security
// Standard. It returns settings that use it with the chart's Role and no other right.
func Namespace(t testing.TB, values ...string) config.Kubernetes {
	t.Helper()
	name := "sandlot-" + ident.New()
	render := []string{"helm", "template", name, Chart(t), "--namespace=default", "--show-only=templates/sandboxes.yaml", "--show-only=templates/rbac.yaml"}
	for _, value := range values {
		render = append(render, "--set", value)
	}
	Pipe(t, Run(t, render...), "kubectl", "create", "--filename=-")

	k := config.Default().Kubernetes
	k.Kubeconfig, k.Namespace = filepath.Join(stateDir(), name), name+"-sandboxes"
	k.Image, k.GuestImage, k.Registries = Image, guestImage(t), nil
	k.CPURequest, k.MemoryRequestMB, k.AllowUnenforcedNetworkPolicy = 0.001, 1, true
	kubeconfig := fmt.Sprintf(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
		"clusters": [{"name": "c", "cluster": %s}], "users": [{"name": "u", "user": {"token": %q}}]}`,
		Run(t, "kubectl", "config", "view", "--output=jsonpath={.clusters[0].cluster}"), Run(t, "kubectl", "create", "token", name, "--duration=24h"))
	if err := os.WriteFile(k.Kubeconfig, []byte(kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the namespace has its service account", func() bool {
		_, err := Try("", "kubectl", "get", "--namespace", k.Namespace, "serviceaccount/default")
		return err == nil
	})
	return k
}

var loadGuest sync.Once

func guestImage(t testing.TB) string {
	const name = "local.test/guest:1"
	loadGuest.Do(func() { Run(t, "lab-cluster", "load", name, tenanttest.Program(t)) })
	return name
}
