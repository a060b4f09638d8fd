package policy

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sandlot/sandlot/api"
)

func FuzzAPatternMeansWhatARegularExpressionWould(f *testing.F) {
	f.Add("git * --force*", "git push --force-with-lease")
	f.Add(`a\*?*b\`, `a*éxbb\`)
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(text) || len(pattern) > 200 {
			return
		}
		expression := regexp.MustCompile(`(?s)\\.|.`).ReplaceAllStringFunc(pattern, func(token string) string {
			switch {
			case token == "*":
				return ".*"
			case token == "?":
				return "."
			case token != `\`:
				token = strings.TrimPrefix(token, `\`)
			}
			return regexp.QuoteMeta(token)
		})
		if want := regexp.MustCompile(`(?s)^` + expression + `$`).MatchString(text); glob(pattern, text) != want {
			t.Errorf("%q matches %q: %v, want %v", pattern, text, !want, want)
		}
	})
}

func FuzzADeniedCommandIsFoundBesideAnyScript(f *testing.F) {
	f.Add(`for f in *; do echo "${f%.*}" $((1 + 2)) | sudo -u a tee >(cat); done`)
	f.Add("cat <<EOF\n$(id) `id`\nEOF")
	f.Add(`find . -exec sh -c 'eval "timeout 1 x"' {} + && [[ a =~ b ]]`)
	policies := api.CommandPolicies{Organisation: rules(api.PolicyAllow, "deny", "forbidden *")}
	f.Fuzz(func(t *testing.T, script string) {
		quoted := "'" + strings.ReplaceAll("forbidden\n"+script, "'", `'\''`) + "'"
		for _, req := range []api.CommandRequest{
			{Command: "forbidden\n" + script},
			{Command: "env A=1 bash -ec " + quoted},
			{Argv: []string{"nice", "-n", "1", "/bin/forbidden", script}},
		} {
			if verdict := judge(policies, req); verdict.Action != api.PolicyDeny {
				t.Errorf("%+v gets %+v", req, verdict)
			}
		}
	})
}
