package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/kube"
	"github.com/sandlot/sandlot/internal/kube/cluster"
	"github.com/sandlot/sandlot/internal/kube/kubetest"
)

var _ = addTestbed(testbed{
	name: kube.Name, image: kubetest.Image, patience: 2 * time.Minute,
	settings: func(t *testing.T) string {
		return string(value(toml.Marshal(map[string]any{kube.Name: kubeSettings(t)}))(t))
	},
	capabilities: func(*testing.T) driver.Capabilities { return kube.Declared() },

	instances: func(s *server) []string { return s.kubeLabels(cluster.Pods, "sandlot/instance", "!sandlot/errand") },
	volumes:   func(s *server) []string { return s.kubeLabels(cluster.Claims, "sandlot/sandbox") },
	workspaceDir: func(s *server, sandbox string) string {
		uid := "none"
		for _, claim := range s.kubeObjects(cluster.Claims, "sandlot/sandbox="+sandbox) {
			uid = claim.UID
		}
		return filepath.Join(os.TempDir(), "volumes", uid, "workspace") // where the lab provisions it
	},
	guestPID: func(s *server, instance string) int {
		pod := s.kubeObjects(cluster.Pods, "sandlot/instance="+instance)[0]
		container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
		pid := value(os.ReadFile(filepath.Join(os.Getenv("LAB_KUBE"), "containerd/io.containerd.runtime.v2.task/k8s.io", container, "init.pid")))(s.t)
		return value(strconv.Atoi(string(pid)))(s.t)
	},
	guestLog: func(s *server, instance string) string {
		for _, pod := range s.kubeObjects(cluster.Pods, "sandlot/instance="+instance) {
			log, _ := os.ReadFile(fmt.Sprintf("/var/log/pods/%s_%s_%s/sandbox/0.log", kubeSettings(s.t).Namespace, pod.Name, pod.UID))
			return strings.Join(regexp.MustCompile(`.* stderr .*\n`).FindAllString(string(log), -1), "")
		}
		return ""
	},
	plantStray: func(s *server) {
		var pod cluster.Object
		must(s.t, json.Unmarshal(fmt.Appendf(nil, `{
			"metadata": {"generateName": "stray-", "labels": {"sandlot/installation": %q, "sandlot/instance": "stray"}},
			"spec": {"containers": [{"name": "c", "image": %q, "command": ["sleep", "3000"]}]}}`,
			s.installation(), kubetest.Image), &pod))
		must(s.t, kubeAdmin(s.t).Create(s.t.Context(), cluster.Pods, pod, nil))
	},
	tidy: func(s *server) {
		for _, kind := range []cluster.Kind{cluster.Claims, cluster.Policies} {
			for _, object := range s.kubeObjects(kind) {
				must(s.t, kubeAdmin(s.t).Delete(context.Background(), kind, object.Meta))
			}
		}
	},
})

// kubeLab is the one namespace of all the suite's servers.
var kubeLab struct {
	sync.Once
	settings config.Kubernetes
	admin    *cluster.Client
}

// kubeSettings are for a namespace that admits root, because some tests allow it.
func kubeSettings(t *testing.T) config.Kubernetes {
	kubetest.Require(t)
	kubeLab.Do(func() {
		k := kubetest.Namespace(t, "settings.sandbox.allow_root=true")
		k.ServerRanges = []string{"10.250.0.1/32"}
		k.StorageClass, k.StorageEnforcesSize = "sized", true
		kubeLab.settings = k
		kubeLab.admin = value(cluster.New(cluster.Options{Kubeconfig: kubetest.AdminConfig(), Namespace: k.Namespace}))(t)
	})
	if kubeLab.admin == nil {
		t.Fatal("an earlier test couldn't make the namespace")
	}
	return kubeLab.settings
}

func kubeAdmin(t *testing.T) *cluster.Client {
	kubeSettings(t)
	return kubeLab.admin
}

type kubeObject struct {
	cluster.Meta `json:"metadata"`
	Status       struct {
		ContainerStatuses []struct{ ContainerID string }
	}
}

// kubeObjects lists the server's whose labels meet these requirements.
func (s *server) kubeObjects(kind cluster.Kind, requirements ...string) []kubeObject {
	labels := strings.Join(append(requirements, "sandlot/installation="+s.installation()), ",")
	return value(cluster.List[kubeObject](context.Background(), kubeAdmin(s.t), kind, cluster.Selector{Labels: labels}))(s.t)
}

func (s *server) kubeLabels(kind cluster.Kind, label string, requirements ...string) (values []string) {
	for _, object := range s.kubeObjects(kind, requirements...) {
		values = append(values, object.Labels[label])
	}
	return values
}
