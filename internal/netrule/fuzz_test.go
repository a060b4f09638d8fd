package netrule

import (
	"math"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func FuzzEverySpellingOfAHostIsJudgedAlike(f *testing.F) {
	f.Add("*.example.com:443", "A.Example.com.", uint16(443))
	f.Add("10.0.0.0/8:1-80", "::ffff:10.1.2.3", uint16(80))
	f.Add("[2001:db8::/32]:22", "2001:DB8::1%eth0", uint16(22))
	f.Add("*", "0x7f.1", uint16(1))
	f.Fuzz(func(t *testing.T, text, host string, port uint16) {
		target, ok := ParseHost(host)
		if !ok || port == 0 {
			return
		}
		for _, spelling := range []string{target.Host(), strings.ToUpper(target.Host())} {
			if again, _ := ParseHost(spelling); again != target {
				t.Fatalf("%q is %#v, and %q is %#v", host, target, spelling, again)
			}
		}
		target.Port = port
		for _, own := range []string{target.String(), target.Host(), "*"} {
			if policyOf(t, deny(own)).Judge(target).Allowed {
				t.Errorf("denying %s lets %q through", own, host)
			}
		}
		if Validate("", allow(text)) != nil {
			return
		}
		listed := policyOf(t, allow(text)).Judge(target).Allowed
		if policyOf(t, deny(text)).Judge(target).Allowed == listed {
			t.Errorf("allowing and denying %q do the same to %v", text, target)
		}
		if policyOf(t, api.Network{Allow: []string{"*"}, Deny: []string{text}}, allow(text)).Judge(target).Allowed {
			t.Errorf("a narrower level opened %v", target)
		}
	})
}

func FuzzALookupIsAllowedExactlyIfSomePortIs(f *testing.F) {
	f.Add("a.test:80-90", "*.test:80-89", "a.test:90")
	f.Add("*", "*:1-65534", "b.test")
	f.Fuzz(func(t *testing.T, allowed, denied, deniedBelow string) {
		levels := []api.Network{{Allow: []string{allowed}, Deny: []string{denied}}, deny(deniedBelow)}
		if Validate("", levels[0]) != nil || Validate("", levels[1]) != nil {
			return
		}
		policy, want := policyOf(t, levels...), false
		for port := 1; port <= math.MaxUint16 && !want; port++ {
			want = policy.Judge(Target{Name: "a.test", Port: uint16(port)}).Allowed
		}
		if got := policy.JudgeLookup(Target{Name: "a.test"}).Allowed; got != want {
			t.Errorf("the lookup is allowed: %v; a port is: %v", got, want)
		}
	})
}
