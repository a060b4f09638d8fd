package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/kube"
	"github.com/sandlot/sandlot/internal/kube/kubetest"
	"github.com/sandlot/sandlot/internal/tenant/tenanttest"
	"github.com/sandlot/sandlot/internal/testenv"
)

// labValues point the server at the API server's own address, because the lab has no Services.
const labValues = `
image: {repository: local.test/sandlot, tag: "1", pullPolicy: Never}
env: [{name: KUBERNETES_SERVICE_HOST, value: 10.250.0.1}, {name: KUBERNETES_SERVICE_PORT, value: "6443"}]
settings:
  kubernetes: {image: "` + kubetest.Image + `", allow_unenforced_network_policy: true}
`

func TestKubernetesRunsTheChartAndItsSandboxesOutliveAnUpgrade(t *testing.T) {
	onlyOn(t, kube.Name)
	t.Parallel()
	kubetest.Run(t, "lab-cluster", "load", "local.test/sandlot:1", binary, tenanttest.Program(t))
	kubectl := func(args ...string) string {
		return kubetest.Run(t, append([]string{"kubectl", "--namespace=chart"}, args...)...)
	}
	kubectl("create", "namespace", "chart")
	kubectl("label", "namespace", "chart", "pod-security.kubernetes.io/enforce=restricted")
	deploy := func(args ...string) *server {
		helm := []string{"helm", "upgrade", "--install", "--wait", "--timeout=3m", "--namespace=chart", "--values=-", "sandlot", kubetest.Chart(t)}
		if _, err := kubetest.Try(labValues, append(helm, args...)...); err != nil {
			t.Fatalf("%v\n%s", err, kubectl("describe", "pods"))
		}
		s := &server{t: t, URL: "http://" + kubectl("get", "pods", "--output=jsonpath={.items[0].status.podIP}") + ":7263"}
		data := filepath.Join(os.TempDir(), "volumes", kubectl("get", "persistentvolumeclaim/sandlot", "--output=jsonpath={.metadata.uid}"), "data")
		s.Token = strings.TrimSpace(string(value(os.ReadFile(filepath.Join(data, "admin.token")))(t)))
		s.Client = value(client.New(client.Config{URL: s.URL, Token: s.Token}))(t)
		return s
	}

	s := deploy()
	id := s.create()
	s.expect(id, "mkfifo go; id -un", "user")
	task := s.run(id, api.CommandRequest{Command: "read _ <go; echo survived", Background: api.BackgroundNow})

	before := s.URL
	if s = deploy("--set=settings.log.format=json"); s.URL == before {
		t.Fatal("new settings didn't replace the server's Pod")
	}
	s.expect(id, "echo >go", "")
	if c := decode[api.Command](t, s.request("GET", "/v1/commands/"+task.ID+"?wait_ms=60000", ""), 200); c.Stdout != "survived\n" {
		t.Errorf("the task gave %+v", c)
	}
	must(t, s.Purge(t.Context(), id))
	kubetest.Run(t, "helm", "uninstall", "--namespace=chart", "sandlot")
	testenv.Eventually(t, "the server's Pod has gone", func() bool { return kubectl("get", "pods", "--output=name") == "" })
}
