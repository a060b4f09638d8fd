package kube

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/ident"
	"github.com/sandlot/sandlot/internal/kube/kubetest"
)

const replicatedValues = `
replicas: 3
image: {repository: registry.test/sandlot, tag: "1", pullSecrets: [registry]}
database: {secret: postgres}
secretsKey: {secret: key}
envFrom: [{secretRef: {name: s3}}]
ingress: {hosts: [sandlot.test, "*.preview.test"], className: nginx, tlsSecret: tls}
tolerations: [{key: k, operator: Exists}]
settings:
  blobs: {bucket: sandlot}
  limits: {max_lifetime_ms: 31536000000}
  env: {TEXT: "a \"b\"\n\\ <é> {{ c }}"}
  kubernetes:
    cpu_request: 0.25
    start_timeout_ms: 1200000
    tolerations: [{key: pool, operator: Exists, effect: NoExecute, seconds: 30}]
`

// install has the API server accept the chart, in a restricted namespace and with no server running.
// It returns that namespace, and the settings as a server reads them.
func install(t *testing.T, values string) (string, config.Config) {
	name := "n" + ident.New()
	kubetest.Run(t, "kubectl", "create", "namespace", name)
	kubetest.Run(t, "kubectl", "label", "namespace", name, "pod-security.kubernetes.io/warn=restricted")
	manifests := kubetest.Pipe(t, values, "helm", "template", name, kubetest.Chart(t), "--namespace", name, "--values=-", "--set=nodeSelector.no=node")
	kubetest.Pipe(t, manifests, "kubectl", "create", "--validate=strict", "--warnings-as-errors", "--filename=-")

	file := filepath.Join(t.TempDir(), config.FileName)
	text := kubetest.Run(t, "kubectl", "get", "--namespace", name, "configmap", name+"-sandlot", `--output=jsonpath={.data.sandlot\.toml}`)
	must(t, os.WriteFile(file, []byte(text), 0o600))
	settings, err := config.Load(file)
	must(t, err)
	return name, settings
}

func TestTheChartForOneReplicaGrantsOnlyWhatTheDriverUses(t *testing.T) {
	t.Parallel()
	name, settings := install(t, "")
	d := &Driver{opts: Options{Kubernetes: settings.Kubernetes}}
	var granted []struct{ APIGroups, Resources, Verbs []string }
	must(t, json.Unmarshal([]byte(kubectl(t, d.opts, "get", "roles", "--output=jsonpath={.items[*].rules}")), &granted))
	if !slices.EqualFunc(granted, d.rights(), func(rule struct{ APIGroups, Resources, Verbs []string }, r right) bool {
		return strings.Join(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), " ") == r.kind.Group+" "+r.kind.Resource+" "+r.verbs
	}) {
		t.Errorf("the Role has %v, and the driver needs %v", granted, d.rights())
	}
	if claims := kubetest.Run(t, "kubectl", "get", "--namespace", name, "persistentvolumeclaims", "--output=name"); claims == "" {
		t.Error("the data folder has no claim")
	}
}

func TestTheChartForSeveralReplicasKeepsItsSettingsExact(t *testing.T) {
	t.Parallel()
	name, c := install(t, replicatedValues)
	if k := c.Kubernetes; c.Limits.MaxLifetimeMS != 31536000000 || c.Env["TEXT"] != "a \"b\"\n\\ <é> {{ c }}" || c.Secrets.KeyFile == "" ||
		k.CPURequest != 0.25 || *k.Tolerations[0].Seconds != 30 || k.GuestImage != "registry.test/sandlot:1" || k.ServerNamespace != name {
		t.Errorf("the settings are %+v", c)
	}
}

func TestTheChartRefusesValuesThatWouldDoHarm(t *testing.T) {
	t.Parallel()
	for value, cause := range map[string]string{
		"replicas=2":                  "database.secret",
		"sandboxes.namespace=default": "must not be the release's",
		"settings.database=x":         "see the value database.secret",
		"replica=2":                   "replica",
	} {
		_, err := kubetest.Try("", "helm", "template", kubetest.Chart(t), "--namespace=default", "--set", value)
		expectError(t, err, cause)
	}
}
