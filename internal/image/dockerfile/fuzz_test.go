package dockerfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

func FuzzADockerfileIsRefusedOrReadTheSameWithAnyLineEnding(f *testing.F) {
	f.Add("ARG V=1\nFROM --platform=linux a:${V:-2} AS b\nENV A=\"$V\" B='c d'\nCOPY --chown=1:1 [\"a\", \"b\"]\nRUN x \\\n # note\n y\nUSER $A")
	f.Add("\ufeff# escape=`\nfrom a\nWORKDIR ${A:?no} `\n/x\nSHELL [\"sh\"]\nCMD x")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse(text)
		if err == nil {
			err = expandAll(file)
		}
		if api.CodeOf(err) == api.CodeInternal {
			t.Fatalf("the file's fault is put down to the server: %v", err)
		}
		if file == nil || strings.Contains(text, "\r") || 2*len(text) > api.MaxDockerfileSize {
			return
		}
		windows, err := Parse(strings.ReplaceAll(text, "\n", "\r\n"))
		if err != nil || !slices.EqualFunc(file.Steps, windows.Steps, func(a, b Instruction) bool { return a.Line == b.Line && a.Text == b.Text }) {
			t.Fatalf("with CRLF it is %+v (%v), and not %+v", windows, err, file)
		}
		for _, in := range file.Steps {
			if !strings.Contains(strings.Split(text, "\n")[in.Line-1], in.Text[:1]) && !strings.ContainsAny(text, "\\`") {
				t.Errorf("%q is said to be on line %d", in.Text, in.Line)
			}
		}
	})
}

func expandAll(file *File) error {
	_, vars, err := file.Base(nil)
	for _, in := range file.Steps {
		switch {
		case err != nil:
		case in.Keyword == Env || in.Keyword == Arg:
			err = in.Declare(vars, vars, nil, nil)
		default:
			_, err = in.Words(vars)
		}
	}
	return err
}

func FuzzAValueIsNeverReadAsSyntax(f *testing.F) {
	f.Add(`a "b" $C ${D:-e} \`)
	f.Add("'\t}")
	f.Fuzz(func(t *testing.T, value string) {
		if value == "" || len(value) > api.MaxStringSize/4 {
			return
		}
		file := parse(t, "FROM a\nCOPY $V \"${V}\" ${NONE:-$V} '$V'")
		words, err := file.Steps[0].Words(map[string]string{"V": value})
		if want := []string{value, value, value, "$V"}; err != nil || !slices.Equal(words, want) {
			t.Errorf("got %q and %v, want %q", words, err, want)
		}
	})
}
