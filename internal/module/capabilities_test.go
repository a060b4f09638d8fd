package module

import (
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/config"
)

func TestAPolicyIsTakenOnOnlyWhereTheProviderClosesTheNetwork(t *testing.T) {
	for _, c := range []struct {
		can             bool
		setting         string
		closed, refused bool
	}{
		{can: true, closed: true},
		{can: true, setting: config.NetworkClosed, closed: true},
		{can: true, setting: config.NetworkOpen},
		{},
		{setting: config.NetworkClosed, refused: true},
	} {
		d := module.Description{ID: "acme", Capabilities: module.Capabilities{CloseNetwork: module.Support{OK: c.can}}}
		settings := config.Module{Network: c.setting}
		policy, refusal := Capabilities(d, settings).NetworkPolicy, checkNetwork(d, settings)
		if termsOf(d, settings).CloseNetwork != c.closed || policy.OK != c.closed || (policy.Why == "") != c.closed || (refusal != nil) != c.refused {
			t.Errorf("%+v gave %+v and %v", c, policy, refusal)
		}
	}
}

func TestAProvidersRefusalIsNotTakenForTheCallers(t *testing.T) {
	for code, want := range map[module.Code]api.Code{
		module.CodeDenied: api.CodeUnavailable, module.CodeNotFound: api.CodeUnavailable, "new": api.CodeUnavailable,
		module.CodeRateLimited: api.CodeExhausted, module.CodeCheckpointUnavailable: api.CodeCheckpointUnavailable,
	} {
		if got := api.CodeOf(explain(module.Errorf(code, "no"))); got != want {
			t.Errorf("%s became %s, want %s", code, got, want)
		}
	}
}
