package kube

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/internal/kube/cluster"
)

// pod is what the driver reads of one.
type pod struct {
	cluster.Meta `json:"metadata"`
	Spec         struct{ NodeName string }
	Status       struct {
		Phase, Reason, Message, PodIP            string
		Conditions                               []condition
		InitContainerStatuses, ContainerStatuses []container
	}
}

type condition struct{ Type, Status, Reason, Message string }

type container struct {
	Name, Image string
	State       struct {
		Running             *struct{}
		Waiting, Terminated *struct {
			Reason, Message string
			ExitCode        int
		}
	}
}

func (p pod) instance() string { return p.Labels[labelInstance] }
func (p pod) errand() errand   { return errand(p.Labels[labelErrand]) }

func (p pod) containers() []container {
	return slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
}

func (p pod) container(name string) container {
	for _, c := range p.containers() {
		if c.Name == name {
			return c
		}
	}
	return container{}
}

func (p pod) condition(kind string) condition {
	for _, c := range p.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

// serving reports whether the guest has been started, and has an address.
func (p pod) serving() bool {
	return p.container(mainContainer).State.Running != nil && p.Status.PodIP != "" && !p.ended()
}

// ended reports evidence that nothing runs in the Pod, or ever will. A kubelet sets a final phase
// only once the containers have stopped. Otherwise only the removal of the node, or an operator's
// word that it is out of service, does.
func (p pod) ended() bool {
	return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" || p.Deleting() && p.Spec.NodeName == ""
}

// leaving reports whether the Pod has ended, or is on its way there.
func (p pod) leaving() bool {
	return p.ended() || p.Deleting() || p.container(mainContainer).State.Terminated != nil
}

// stranded reports whether the Pod's node has gone silent. The control plane then takes back the
// Pod's readiness, and nobody that of its containers. Unlike reading the node, this needs no right
// beyond the namespace.
func (p pod) stranded() bool {
	ready := p.condition("Ready")
	return !p.ended() && ready.Status == "False" && ready.Reason == "" && p.condition("ContainersReady").Status == "True"
}

func (p pod) whyStranded() string {
	return fmt.Sprintf("its node %s doesn't answer, so its Pod may still be running; bring the node back, or once it is off for certain, delete it from the cluster", p.Spec.NodeName)
}

// whyLeaving returns the cause of a Pod's end.
func (p pod) whyLeaving() string {
	if p.Status.Reason == "Evicted" {
		return explain("its Pod was evicted", p.Status.Message)
	}
	if c := p.condition("DisruptionTarget"); c.Status == "True" {
		switch c.Reason {
		case "PreemptionByScheduler":
			return explain("its Pod was preempted", c.Message)
		case "DeletionByPodGC":
			return explain(fmt.Sprintf("its node %s was lost", p.Spec.NodeName), c.Message)
		default:
			return explain("its Pod was evicted", c.Message)
		}
	}
	if p.Deleting() {
		return "its Pod was deleted"
	}
	if p.Status.Reason != "" {
		return explain(fmt.Sprintf("node %s ended its Pod (%s)", p.Spec.NodeName, p.Status.Reason), p.Status.Message)
	}
	for _, c := range p.containers() {
		switch end := c.State.Terminated; {
		case end == nil, end.ExitCode == 0 && c.Name != mainContainer:
		case end.Reason == "OOMKilled":
			return "its Pod ran out of memory"
		case c.Name == receiver && (end.Reason == "StartError" || end.ExitCode == 127):
			return explain("its image needs sh, head and chmod to receive the guest, unless kubernetes.guest_image is set", end.Message)
		default:
			return explain(fmt.Sprintf("the container %s of its Pod ended with status %d", c.Name, end.ExitCode), end.Message)
		}
	}
	return "its Pod ended"
}

// whyStuck returns what keeps a container from ever starting, or nothing.
func (p pod) whyStuck() string {
	for _, c := range p.containers() {
		if wait := c.State.Waiting; wait != nil {
			switch wait.Reason {
			case "ErrImagePull", "ImagePullBackOff", "InvalidImageName":
				return explain(fmt.Sprintf("the image %s can't be pulled", c.Image), wait.Message)
			case "ErrImageNeverPull":
				return fmt.Sprintf("the image %s isn't on node %s, and may not be pulled; see kubernetes.registries, kubernetes.image_pull_policy and images.auto_pull", c.Image, p.Spec.NodeName)
			case "CreateContainerConfigError":
				return explain("its Pod's container can't be made", wait.Message)
			}
		}
	}
	return ""
}

// whyPending returns what a new Pod is waiting for.
func (p pod) whyPending() string {
	if c := p.condition("PodScheduled"); c.Status == "False" {
		return explain("its Pod can't be scheduled", c.Message)
	}
	if p.Spec.NodeName == "" {
		return "its Pod is waiting for the scheduler"
	}
	return fmt.Sprintf("node %s is preparing its Pod's volume and images", p.Spec.NodeName)
}

// explain adds the cluster's own words, in one short line: some of them come from the Pod.
func explain(what, message string) string {
	message = strings.Join(strings.Fields(message), " ")
	return strings.TrimSuffix(fmt.Sprintf("%s: %.500s", what, message), ": ")
}
