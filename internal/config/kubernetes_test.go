package config

import (
	"strings"
	"testing"
)

func TestKubernetesSettingsAreRefusedByKey(t *testing.T) {
	for line, key := range map[string]string{
		`namespace = "../default"`:                "kubernetes.namespace",
		`server_namespace = "sandlot"`:            "kubernetes.server_labels",
		`image = ""`:                              "kubernetes.image",
		"guest = \"g\"\nguest_image = \"i\"":      "at most one",
		`image_pull_policy = "always"`:            "kubernetes.image_pull_policy",
		`cpu_request = nan`:                       "kubernetes.cpu_request",
		`storage_mb = 0`:                          "kubernetes.storage_mb",
		`labels = { "sandlot/instance" = "x" }`:   "kubernetes.labels",
		`server_ranges = ["10.0.0.1"]`:            "kubernetes.server_ranges",
		`server_ranges = ["10.0.0.1/8"]`:          "kubernetes.server_ranges",
		`tolerations = [{ tolerationSeconds=1 }]`: "tolerationSeconds",
	} {
		c := Default()
		if err := c.parse("[kubernetes]\n" + line); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s gave %v, want a refusal that names %s", line, err, key)
		}
	}
}
