package config

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestAModulesPathsStartAtTheFile(t *testing.T) {
	c, err := load(t, "[modules.empty]\n[modules.acme]\ncommand = ['bin/acme', 'a/b']\ncredentials_file = 'keys'\n[modules.acme.options]\nsize = { cpus = 2 }\n")
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Dir(c.File)
	want := Module{Command: []string{filepath.Join(dir, "bin/acme"), "a/b"}, CredentialsFile: filepath.Join(dir, "keys"),
		Options: map[string]any{"size": map[string]any{"cpus": int64(2)}}}
	if got := c.Modules.Of("acme"); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestMistakesInAModulesSectionAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"[modules.'a/b']":                   `modules."a/b": a name has`,
		"[modules.a]\ntemplate = 'x'":       `unknown key "modules.a.template"`,
		"[modules.a]\ncommand = 'node x'":   "modules.a.command: must be a list",
		"[modules.a]\ncommand = []":         "modules.a.command: must start with a program",
		"[modules.a]\nnetwork = 'none'":     "modules.a.network: must be one of closed, open",
		"[modules.a]\nlifetime_ms = 3600":   "modules.a.lifetime_ms: must be from 360000",
		"[modules.a]\nlifetime_ms = '1h'":   "modules.a.lifetime_ms: must be a whole number",
		"[modules]\ncommand = ['a-module']": "modules.command: must be a table",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
