package e2e

import (
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/cabundle"
	"github.com/sandlot/sandlot/internal/wire"
)

func TestSecretsAddTheAuthorityToAnImagesRootsOrElseTheServers(t *testing.T) {
	needs(t, canTakeImages)
	t.Parallel()
	s := newServer(t)
	s.putSecret("TOKEN", "value", api.LevelUser, "a.test")
	const own = "-----BEGIN CERTIFICATE-----\nthe image's own\n"
	for name, c := range map[string]struct {
		files map[string]string
		roots string
	}{
		"with":    {map[string]string{"etc/ssl/cert.pem": "->real.pem", "etc/ssl/real.pem": own}, own},
		"without": {map[string]string{"etc/ssl/cert.pem": "->/dev/zero"}, cabundle.System()},
	} {
		s.load(imageOf(t, nil, toolsLayer(), tarOfTree(c.files)), name)
		sb := s.create(api.SandboxSettings{Image: name, Secrets: []string{"TOKEN"}})
		authority := s.sh(sb, "cat $NODE_EXTRA_CA_CERTS").Stdout
		bundle := string(s.request("GET", "/v1/sandboxes/"+sb+"/files?path="+wire.TrustBundleFile, "").Body)
		if strings.Count(authority, "BEGIN CERTIFICATE") != 1 || bundle != authority+c.roots {
			t.Errorf("%s roots, the authority is %q and the bundle %.2000q", name, authority, bundle)
		}
	}
}
