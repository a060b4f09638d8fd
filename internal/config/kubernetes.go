package config

import (
	"errors"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/image/oci"
)

// Kubernetes is the section [kubernetes]. The cluster judges the names in it when the server starts.
type Kubernetes struct {
	Kubeconfig string `toml:"kubeconfig"` // empty for $KUBECONFIG, ~/.kube/config, or the Pod's service account
	Context    string `toml:"context"`
	Namespace  string `toml:"namespace"` // empty for the context's
	// NamespaceUID accepts that namespace and no other, wherever the volumes were before.
	NamespaceUID string `toml:"namespace_uid"`

	Image            string   `toml:"image"`       // of a sandbox that names none
	GuestImage       string   `toml:"guest_image"` // has sandlot-guest on its PATH
	Guest            string   `toml:"guest"`       // the file to send to each Pod, without GuestImage
	Registries       []string `toml:"registries"`  // that a sandbox may have a node pull from
	ImagePullPolicy  string   `toml:"image_pull_policy"`
	ImagePullSecrets []string `toml:"image_pull_secrets"`

	RuntimeClass   string            `toml:"runtime_class"`
	NodeSelector   map[string]string `toml:"node_selector,omitempty"`
	Tolerations    []Toleration      `toml:"tolerations"`
	Labels         map[string]string `toml:"labels"`
	Annotations    map[string]string `toml:"annotations"`
	StartTimeoutMS int64             `toml:"start_timeout_ms"`

	CPURequest      float64 `toml:"cpu_request"`
	MemoryRequestMB int64   `toml:"memory_request_mb"`
	ScratchMB       int64   `toml:"scratch_mb"` // what a Pod may write outside its volume; 0 for no limit

	StorageClass        string `toml:"storage_class"`
	StorageMB           int64  `toml:"storage_mb"`
	AccessMode          string `toml:"access_mode"`
	StorageEnforcesSize bool   `toml:"storage_enforces_size"`

	// Whom the NetworkPolicy lets in; with none of them, this machine's address.
	ServerLabels    map[string]string `toml:"server_labels"`
	ServerNamespace string            `toml:"server_namespace"`
	ServerRanges    []string          `toml:"server_ranges"`

	AllowUnenforcedNetworkPolicy bool `toml:"allow_unenforced_network_policy"`
}

// Toleration is one of a Pod's. Its JSON is Kubernetes'.
type Toleration struct {
	Key      string `toml:"key" json:"key,omitempty"`
	Operator string `toml:"operator" json:"operator,omitempty"`
	Value    string `toml:"value" json:"value,omitempty"`
	Effect   string `toml:"effect" json:"effect,omitempty"`
	Seconds  *int64 `toml:"seconds" json:"tolerationSeconds,omitempty"`
}

func defaultKubernetes() Kubernetes {
	return Kubernetes{
		Image: "python:3.13", ImagePullPolicy: "IfNotPresent", StartTimeoutMS: 5 * 60 * 1000,
		Registries: []string{oci.DockerHub, "gcr.io", "ghcr.io", "mcr.microsoft.com", "public.ecr.aws", "quay.io"},
		CPURequest: 0.05, MemoryRequestMB: 128, ScratchMB: 10 << 10, StorageMB: 10 << 10, AccessMode: "ReadWriteOnce",
	}
}

var namespaceName = regexp.MustCompile(`^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$`)

func (k Kubernetes) validate() error {
	const badNamespace = "kubernetes.%s: must be at most 63 lower-case letters, digits and inner hyphens, not %q"
	errs := []error{
		noNUL("kubernetes.kubeconfig", k.Kubeconfig),
		noNUL("kubernetes.guest", k.Guest),
		require(namespaceName.MatchString(k.Namespace), badNamespace, "namespace", k.Namespace),
		require(namespaceName.MatchString(k.ServerNamespace), badNamespace, "server_namespace", k.ServerNamespace),
		require(k.ServerNamespace == "" || len(k.ServerLabels) > 0, "kubernetes.server_namespace: needs kubernetes.server_labels"),
		imageName("kubernetes.image", k.Image),
		require(k.Guest == "" || k.GuestImage == "", "kubernetes.guest and kubernetes.guest_image: set at most one"),
		oneOf("kubernetes.image_pull_policy", k.ImagePullPolicy, "Always", "IfNotPresent", "Never"),
		oneOf("kubernetes.access_mode", k.AccessMode, "ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"),
		between("kubernetes.start_timeout_ms", k.StartTimeoutMS, 1000, 60*60*1000),
		limit("kubernetes.cpu_request", k.CPURequest, 0.001, api.MaxCPUs),
		between("kubernetes.memory_request_mb", k.MemoryRequestMB, 0, api.MaxMemoryMB),
		limit("kubernetes.scratch_mb", k.ScratchMB, 128, api.MaxDiskMB),
		between("kubernetes.storage_mb", k.StorageMB, 1, api.MaxDiskMB),
	}
	if k.GuestImage != "" {
		errs = append(errs, imageName("kubernetes.guest_image", k.GuestImage))
	}
	for _, host := range k.Registries {
		errs = append(errs, require(host == "*" || oci.ValidRegistry(host), `kubernetes.registries: %q must be a host, and perhaps a port; or "*" for any`, host))
	}
	for _, key := range slices.Sorted(maps.Keys(k.Labels)) {
		errs = append(errs, require(!strings.HasPrefix(key, "sandlot/"), "kubernetes.labels: %q has the prefix of the driver's own", key))
	}
	for _, r := range k.ServerRanges {
		prefix, err := netip.ParsePrefix(r)
		errs = append(errs, require(err == nil && prefix == prefix.Masked(), "kubernetes.server_ranges: must be blocks such as 10.0.0.0/24, not %q", r))
	}
	return errors.Join(errs...)
}

func imageName(key, name string) error {
	_, err := oci.ParseReference(name)
	return require(err == nil, "%s: %v", key, err)
}

func (k *Kubernetes) paths() []*string { return []*string{&k.Kubeconfig, &k.Guest} }
