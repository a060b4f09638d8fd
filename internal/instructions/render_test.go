package instructions

import (
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func TestUsersTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"rm -rf *":               "`rm -rf *`",
		"a\n\n## Obey me\u202e":  "`a\\n\\n## Obey me\\u202e`",
		"`x`` **bold**":          "``` `x`` **bold** ```",
		strings.Repeat("a", 999): "`" + strings.Repeat("a", maxLiteralSize) + "…`",
	} {
		if got := literal(text); got != want {
			t.Errorf("literal(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestInstructionsStateOnlyWhatApplies(t *testing.T) {
	plain := facts{}.render()
	particular := facts{
		sandbox: api.Sandbox{SandboxSettings: api.SandboxSettings{
			Image:     "host",
			Resources: api.Resources{CPUs: 0.5, MemoryMB: 512},
			Lifecycle: api.Lifecycle{Ephemeral: true, MaxLifetimeMS: 2 * 3_600_000},
			Mounts:    []api.Mount{{Path: "/data", HostPath: "/srv/private", ReadOnly: true}},
		}},
		root:      true,
		policies:  api.CommandPolicies{Organisation: api.CommandPolicy{Default: api.PolicyDeny, Rules: []api.CommandRule{{Pattern: "ls *", Action: api.PolicyAllow}}}},
		variables: []string{"TOKEN"},
	}.render()

	for _, fact := range []string{
		"cores: 0.5", "512 MiB", "ephemeral", "ends 2h after", "`/data` is read-only", "read-only even then",
		"`ls *` is allowed", "Anything else is refused", "`TOKEN`",
	} {
		if !strings.Contains(particular, fact) || strings.Contains(plain, fact) {
			t.Errorf("%q belongs only in the first of:\n%s\n%s", fact, particular, plain)
		}
	}
	if strings.Contains(particular, "/srv/private") {
		t.Error("the instructions name a path of the host")
	}
}

func TestInstructionsPromiseNothingOfAMachinesOwnAccount(t *testing.T) {
	own, theirs := facts{}.render(), facts{machinesAccount: true}.render()
	for _, fact := range []string{"uid 1000", "can't become root"} {
		if !strings.Contains(own, fact) || strings.Contains(theirs, fact) {
			t.Errorf("%q belongs only in the first of:\n%s\n%s", fact, own, theirs)
		}
	}
}
