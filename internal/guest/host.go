package guest

import (
	"github.com/sandlot/sandlot/internal/guest/ports"
	"github.com/sandlot/sandlot/internal/guest/proc"
)

// NewOnHost is New for a workload that has a proc.Host, and shares the machine's ports.
func NewOnHost(workload *proc.Workload, env map[string]string) *Guest {
	g := New(workload, env)
	g.Handle(ports.HandlersAmong(workload.Descendants))
	return g
}
