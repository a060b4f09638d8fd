// Sandlot-driver-vercel is the driver module that runs sandboxes on Vercel. See docs/providers.md.
package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/sandlot/sandlot/driver/module"
)

const (
	tokenVariable   = "VERCEL_TOKEN"
	teamVariable    = "VERCEL_TEAM_ID"
	projectVariable = "VERCEL_PROJECT_ID"

	defaultURL = "https://vercel.com/api"
	// hobbyLifetime is the longest session on the smallest plan.
	hobbyLifetime = 45 * time.Minute
)

// options are [modules.vercel.options]. Vercel's own default applies to each that is left out.
type options struct {
	Image  string `json:"image"`
	VCPUs  int    `json:"vcpus"` // each with 2 GiB
	Region string `json:"region"`
}

func main() { module.Main(module.Module[options]{Describe: describe, Connect: connect}) }

func describe(o options) (module.Description, error) {
	if o.VCPUs < 0 {
		return module.Description{}, fmt.Errorf("vcpus must be 1 or more, not %d", o.VCPUs)
	}
	yes := module.Supported()
	return module.Description{
		ID: "vercel", Folder: "/vercel/sandbox/repo", LifetimeMS: hobbyLifetime.Milliseconds(),
		Credentials: []string{tokenVariable, teamVariable, projectVariable},
		Capabilities: module.Capabilities{
			Isolation: yes, CloseNetwork: yes, Stop: yes, Checkpoint: yes,
			Pause:          module.Support{Why: "Vercel doesn't keep a sandbox's memory; stop it instead, which keeps its files"},
			LiveCheckpoint: module.Support{Why: "Vercel's snapshot stops the sandbox"},
		},
	}, nil
}

func connect(_ context.Context, o options, credentials map[string]string) (module.Provider, error) {
	return vercel{options: o, project: credentials[projectVariable], api: module.REST{
		Provider: "Vercel",
		URL:      cmp.Or(os.Getenv("VERCEL_API_URL"), defaultURL),
		Header:   http.Header{"Authorization": {"Bearer " + credentials[tokenVariable]}, "Content-Type": {"application/json"}},
		Query:    url.Values{"teamId": {credentials[teamVariable]}},
	}}, nil
}
