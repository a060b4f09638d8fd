package main

import (
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/module/moduletest"
	"github.com/sandlot/sandlot/internal/testenv"
)

func TestMain(m *testing.M) { moduletest.Main(m, main) }

// newProvider starts a server with the native driver, whose E2B API stands for the service.
func newProvider(t *testing.T) *moduletest.Server {
	if report, err := moduletest.Sandlot(t, nil, "doctor").CombinedOutput(); err != nil {
		testenv.Missing(t, "this machine can't run sandboxes:\n%s", report)
	}
	return moduletest.Serve(t, "[volumes]\nkind = 'folders'\n[images]\nauto_pull = false\n[limits]\nmin_free_mb = 0\n", nil)
}

func subject(url string, provider *moduletest.Server) moduletest.Subject {
	return moduletest.Subject{Name: "e2b", Env: []string{
		"E2B_API_URL=" + url, "E2B_SANDBOX_URL=" + url, "E2B_DOMAIN=localhost", "E2B_API_KEY=" + api.E2BKey(provider.Token),
	}}
}

func TestOnSandlotsOwnE2BAPI(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	moduletest.Run(t, subject(provider.URL, provider))
}

func TestLive(t *testing.T) {
	t.Parallel()
	moduletest.Run(t, moduletest.Live(t, "e2b"))
}
