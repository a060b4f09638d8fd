package rule

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func FuzzACoveredPathResolvesBeneathItsRule(f *testing.F) {
	for _, target := range []string{"/repos/a/x", "/repos/a/../b", "/repos/a/%2e%2e%2fb", `/repos/a/..\b`, "/repos/a/%252e%252e/b", "/repos//a", "/repos/%61/x"} {
		f.Add(target)
	}
	f.Fuzz(func(t *testing.T, target string) {
		if !coversPath([]string{"/repos/a"}, target) {
			return
		}
		// Each round is a server that decodes once more than the last.
		for seen, err := target, error(nil); err == nil; {
			decoded, decodeErr := url.PathUnescape(seen)
			if resolved := path.Clean(strings.ReplaceAll(decoded, `\`, "/")); decodeErr == nil && !strings.HasPrefix(resolved+"/", "/repos/a/") {
				t.Fatalf("%q is covered, and may resolve to %q", target, resolved)
			}
			if decoded == seen {
				return
			}
			seen, err = decoded, decodeErr
		}
	})
}

func FuzzACoveredHostIsTheRulesOwn(f *testing.F) {
	for _, host := range []string{"API.example.com.", "a.b.cdn.test:443", "cdn.test", "api.example.com.evil.test", "x/.cdn.test", "[::ffff:192.0.2.1]"} {
		f.Add(host)
	}
	r := api.SecretRule{Hosts: []string{"api.example.com", "*.cdn.test", "192.0.2.1"}}
	f.Fuzz(func(t *testing.T, authority string) {
		if !CoversHost(r, authority, 443) {
			return
		}
		host, _ := SplitHost(authority)
		u, err := url.Parse("https://" + host)
		if err != nil || u.Host != host || host != "api.example.com" && host != "192.0.2.1" && !strings.HasSuffix(host, ".cdn.test") {
			t.Errorf("%q is covered, as %q (%v)", authority, host, err)
		}
	})
}
