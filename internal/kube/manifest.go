package kube

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver"
	"github.com/sandlot/sandlot/internal/kube/cluster"
	"github.com/sandlot/sandlot/internal/tenant"
	"github.com/sandlot/sandlot/internal/wire"
)

type object = cluster.Object

const (
	labelInstallation = "sandlot/installation"
	labelSandbox      = "sandlot/sandbox"
	labelInstance     = "sandlot/instance"
	labelErrand       = "sandlot/errand"

	finalizer = "sandlot/await-end"

	mainContainer = "sandbox"
	// guestDir holds the guest's program, and the accounts that it writes.
	guestDir = "/.sandlot"
	// volumeDir is where init containers see the whole volume.
	volumeDir = "/.sandlot-volume"

	// guestMB is added to a memory limit, which is meant for commands.
	guestMB = 24
	// maxShmMB is the size of /dev/shm without a memory limit.
	maxShmMB = 1024
)

var guestProgram = path.Join(guestDir, tenant.ProgramName)

// errand is why the driver runs a Pod for itself. An instance's Pod has none.
type errand string

const (
	errandVisit  errand = "visit"        // to read a volume that no instance has
	errandSealed errand = "probe-sealed" // to try the NetworkPolicy from inside
	errandOpen   errand = "probe-open"   // and from outside
)

// plan is all that a Pod's manifest depends on, beside the settings.
type plan struct {
	driver.Spec
	errand      errand
	awaitVolume bool
}

// nameOf returns the name of both a sandbox's Pod and its claim.
func nameOf(sandbox string) string { return "sandlot-" + sandbox }

// ours selects the installation's objects that also meet these requirements.
func (d *Driver) ours(requirements ...string) cluster.Selector {
	s := cluster.Selector{Labels: labelInstallation + "=" + d.opts.Installation}
	for _, r := range requirements {
		s.Labels += "," + r
	}
	return s
}

func (d *Driver) labels(more map[string]string) map[string]string {
	labels := map[string]string{"app.kubernetes.io/managed-by": "sandlot"}
	maps.Copy(labels, d.opts.Labels)
	maps.Copy(labels, more)
	labels[labelInstallation] = d.opts.Installation
	return labels
}

func (d *Driver) podManifest(p plan) object {
	labels := d.labels(map[string]string{labelSandbox: p.Sandbox, labelInstance: p.Instance})
	spec := object{
		"restartPolicy":                 "Never",
		"terminationGracePeriodSeconds": 1,
		"automountServiceAccountToken":  false,
		"enableServiceLinks":            false,
		"dnsPolicy":                     "None",
		"dnsConfig":                     object{"nameservers": []string{"127.0.0.1"}},
		"hostname":                      "sandbox",
		"nodeSelector":                  d.nodeSelector(),
		"tolerations":                   d.opts.Tolerations,
		"securityContext": object{
			"runAsNonRoot": !p.AllowRoot, "runAsUser": api.UserID, "runAsGroup": api.UserID,
			"fsGroup": api.UserID, "fsGroupChangePolicy": "OnRootMismatch", // else each start would change the files' modes
			"seccompProfile": object{"type": "RuntimeDefault"},
			"sysctls":        []object{{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}},
		},
		"volumes":        volumes(p),
		"initContainers": d.initContainers(p),
		"containers":     []object{d.guestContainer(p)},
	}
	if d.opts.RuntimeClass != "" {
		spec["runtimeClassName"] = d.opts.RuntimeClass
	}
	var secrets []object
	for _, name := range d.opts.ImagePullSecrets {
		secrets = append(secrets, object{"name": name})
	}
	spec["imagePullSecrets"] = secrets
	if p.errand != "" {
		labels[labelErrand], spec["activeDeadlineSeconds"] = string(p.errand), int(d.patience(p.errand).Seconds())
	}
	return object{"spec": spec, "metadata": object{
		"name": nameOf(p.Sandbox), "labels": labels, "annotations": d.opts.Annotations, "finalizers": []string{finalizer},
	}}
}

func volumes(p plan) []object {
	volume := object{"name": "volume", "persistentVolumeClaim": object{"claimName": nameOf(p.Sandbox)}}
	if p.errand == errandSealed || p.errand == errandOpen {
		volume = object{"name": "volume", "emptyDir": object{}}
	}
	// A full /dev/shm counts as memory, and must leave room to empty it.
	shm := mebibytes(cmp.Or(p.Resources.MemoryMB/2, maxShmMB))
	return []object{
		volume,
		{"name": "guest", "emptyDir": object{}},
		{"name": "run", "emptyDir": object{}},
		{"name": "shm", "emptyDir": object{"medium": "Memory", "sizeLimit": shm}},
	}
}

func (d *Driver) guestContainer(p plan) object {
	orders := tenant.Orders{
		Instance: p.Instance, Listen: fmt.Sprintf(":%d", tenant.Port), Key: d.opts.Keys.GuestKey(p.Instance),
		AllowRoot: p.AllowRoot, Sudo: p.Sudo, Proxy: true, AwaitVolume: p.awaitVolume,
		Own: []string{api.WorkspaceDir, api.HomeDir},
	}
	orders.NoSudo = orders.WhyNoSudo()
	c := d.container(p, mainContainer, d.imageOf(p), append([]string{guestProgram}, tenant.Args(tenant.Serve)...))
	c["env"] = []object{{"name": tenant.OrdersVar, "value": orders.Encode()}}
	c["ports"] = []object{{"name": "guest", "containerPort": tenant.Port}}
	mounts := []object{
		{"name": "guest", "mountPath": guestDir, "readOnly": true},
		{"name": "volume", "mountPath": api.WorkspaceDir, "subPath": "workspace"},
		{"name": "volume", "mountPath": api.HomeDir, "subPath": "home"},
		{"name": "shm", "mountPath": "/dev/shm"},
	}
	if p.AllowRoot { // the guest adds the user's account itself
		baseline := slices.DeleteFunc(slices.Clone(tenant.Capabilities), func(name string) bool { return name == "NET_ADMIN" || name == "SYS_RESOURCE" })
		c["securityContext"] = object{
			"runAsUser": 0, "runAsGroup": 0, "allowPrivilegeEscalation": p.Sudo,
			"capabilities": object{"drop": []string{"ALL"}, "add": baseline},
		}
	} else {
		// Anybody can write to an emptyDir, so a guest that is root makes this folder itself: it is on root's PATH.
		mounts = append(mounts, object{"name": "run", "mountPath": wire.RunDir})
		for _, file := range tenant.Furnishings {
			mounts = append(mounts, object{"name": "guest", "mountPath": file, "subPath": path.Base(file), "readOnly": true})
		}
	}
	c["volumeMounts"] = mounts
	return c
}

// container returns what all of a Pod's have in common. They run one at a time, so each has all its resources.
func (d *Driver) container(p plan, name, image string, command []string) object {
	return object{
		"name": name, "image": image, "imagePullPolicy": d.pullPolicy(image), "command": command, "workingDir": "/",
		"resources":                d.resources(p.Resources),
		"terminationMessagePolicy": "FallbackToLogsOnError",
		"securityContext":          object{"allowPrivilegeEscalation": false, "capabilities": object{"drop": []string{"ALL"}}},
	}
}

// resources requests less than the limits, because most sandboxes are idle most of the time.
func (d *Driver) resources(r api.Resources) object {
	cpus, memoryMB, limits := d.opts.CPURequest, d.opts.MemoryRequestMB, object{}
	if r.CPUs != 0 {
		cpus, limits["cpu"] = min(cpus, r.CPUs), millicores(r.CPUs)
	}
	if r.MemoryMB != 0 {
		memoryMB, limits["memory"] = min(memoryMB, r.MemoryMB+guestMB), mebibytes(r.MemoryMB+guestMB)
	}
	if d.opts.ScratchMB != 0 {
		limits["ephemeral-storage"] = mebibytes(d.opts.ScratchMB)
	}
	return object{"limits": limits, "requests": object{"cpu": millicores(cpus), "memory": mebibytes(memoryMB), "ephemeral-storage": "0"}}
}

func millicores(cpus float64) string { return fmt.Sprintf("%.0fm", math.Round(cpus*1000)) }
func mebibytes(n int64) string       { return fmt.Sprintf("%dMi", n) }
