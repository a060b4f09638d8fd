# Sourced by `inside`: a one-node cluster with a real kubelet and containerd, new at every run.
# shellcheck shell=bash

[[ -x $LAB_CACHE/kube/bin/kubelet && -f $LAB_IMAGE_ARCHIVE ]] || { echo "lab: run 'lab setup kube' first" >&2; exit 2; }
node_ip=10.250.0.1
export LAB_KUBE=/run/lab/kube LAB_POD_RANGE=10.252.0.0/22
export PATH=$PATH:$here/kube/bin:$LAB_CACHE/kube/bin KUBECONFIG=$LAB_KUBE/kubeconfig KUBECACHEDIR=$LAB_KUBE/cache
export CONTAINERD_ADDRESS=$LAB_KUBE/containerd.sock CONTAINERD_NAMESPACE=k8s.io

# Pods are routed and not bridged, so that the node's firewall sees what passes between them.
start_containerd() {
  mkdir "$LAB_KUBE/cni"
  cat >"$LAB_KUBE/cni/10-lab.conflist" <<JSON
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "ptp",
 "ipam": {"type": "host-local", "subnet": "$LAB_POD_RANGE", "routes": [{"dst": "$node_ip/32"}]}}]}
JSON
  cat >"$LAB_KUBE/containerd.toml" <<TOML
version = 2
root = "$LAB_CACHE/containerd"
state = "$LAB_KUBE/containerd"
[grpc]
address = "$CONTAINERD_ADDRESS"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "local.test/pause:1"
restrict_oom_score_adj = true # root may lack CAP_SYS_RESOURCE
disable_apparmor = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "$LAB_KUBE/cni"
TOML
  daemon containerd containerd --config "$LAB_KUBE/containerd.toml"
}

load_images() {
  local image
  await containerd ctr --connect-timeout 1s version
  for image in pause base; do
    [[ -n $(ctr images list --quiet "name==local.test/$image:1") ]] || ctr images import "$LAB_CACHE/$image.tar" >/dev/null
  done
}

start_api_server() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$LAB_KUBE/tokens.csv"
  openssl ecparam -name prime256v1 -genkey -noout -out "$LAB_KUBE/accounts.key"
  cat >"$KUBECONFIG" <<YAML
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
clusters: [{name: lab, cluster: {server: "https://$node_ip:6443", certificate-authority: $LAB_KUBE/certs/apiserver.crt}}]
users: [{name: admin, user: {token: "$token"}}]
YAML
  chmod 600 "$KUBECONFIG"
  daemon etcd etcd --data-dir "$LAB_KUBE/etcd" --unsafe-no-fsync \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  daemon apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir="$LAB_KUBE/certs" \
    --advertise-address=$node_ip --bind-address=$node_ip --service-cluster-ip-range=10.251.0.0/24 \
    --token-auth-file="$LAB_KUBE/tokens.csv" --authorization-mode=RBAC --enable-priority-and-fairness=false \
    --service-account-key-file="$LAB_KUBE/accounts.key" --service-account-signing-key-file="$LAB_KUBE/accounts.key" \
    --service-account-issuer=https://localhost --kubelet-preferred-address-types=InternalIP
}

# A silent node is given up for lost after 12 seconds rather than 50.
start_controllers() {
  daemon controllers kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --service-account-private-key-file="$LAB_KUBE/accounts.key" --root-ca-file="$LAB_KUBE/certs/apiserver.crt" \
    --flex-volume-plugin-dir="$LAB_KUBE/flex" --node-monitor-grace-period=12s --node-monitor-period=1s --kube-api-qps=200
  daemon scheduler kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
  daemon provisioner "$here/kube/provisioner"
}

start_kubelet() {
  local setting stand_in
  # The kubelet insists on rewriting these machine-wide settings, so it gets private stand-ins.
  for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1; do
    stand_in=$LAB_KUBE/${setting//[\/=]/_}
    echo "${setting#*=}" >"$stand_in"
    mount --bind "$stand_in" "/proc/sys/${setting%=*}"
  done
  cat >"$LAB_KUBE/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$CONTAINERD_ADDRESS
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
address: $node_ip
resolvConf: ""
volumePluginDir: $LAB_KUBE/flex
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
nodeLeaseDurationSeconds: 4
maxPods: 250
YAML
  # Pods' scratch folders are on disk, as on a real node.
  mkdir /var/lib/kubelet "$TMPDIR/kubelet"
  mount --bind "$TMPDIR/kubelet" /var/lib/kubelet
  daemon kubelet kubelet --config="$LAB_KUBE/kubelet.yaml" --kubeconfig="$KUBECONFIG" --node-ip=$node_ip
}

mkdir "$LAB_KUBE"
ip link add node type bridge
ip address add $node_ip/24 dev node
ip link set node up
start_api_server
start_containerd
load_images
await apiserver kubectl get --raw /readyz
start_controllers
start_kubelet
await kubelet kubectl wait --for=condition=Ready node/lab --timeout=10s
await controllers kubectl get serviceaccount default
await provisioner kubectl get storageclass sized
