package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func load(t *testing.T, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestAFileChangesOnlyWhatItNames(t *testing.T) {
	t.Setenv("HOME", "/home/ada")
	got, err := load(t, "\ufeff"+strings.ReplaceAll(`data = "state"
[tls]
cert_file = "../cert.pem"
key_file = "/etc/key.pem"
[sandbox]
cpus = 1 # a whole number will do
pids = 0
[host_image]
folders = ["~/.nvm", "tools/"]
`, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Dir(got.File)
	want := Default()
	want.File = got.File
	want.Data = filepath.Join(dir, "state")
	want.TLS = TLS{CertFile: filepath.Join(dir, "../cert.pem"), KeyFile: "/etc/key.pem"}
	want.Sandbox.CPUs, want.Sandbox.PIDs = 1, 0
	want.HostImage.Folders = []string{"/home/ada/.nvm", filepath.Join(dir, "tools")}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestMistakesAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"\n[limits]\nmax_boxes = 1":                 `line 3: unknown key "limits.max_boxes"`,
		"[limit]\nmax_running = 1":                  `line 1: unknown key "limit"`,
		`File = "x"`:                                `unknown key "File"`,
		"[limits]\nmax_running = '5'":               "line 2: limits.max_running: must be a whole number",
		"[limits]\nlog_mb = 1.5":                    "line 2: limits.log_mb: must be a whole number",
		"[sandbox]\nallow_root = 1":                 "line 2: sandbox.allow_root: must be true or false",
		"[host_image]\nfolders = '/opt'":            "line 2: host_image.folders: must be a list",
		"driver = 'a'\ndriver = 'b'":                "line 2",
		"\nlisten = 127.0.0.1:80":                   "line 2",
		"blobs.folder = 's3://x/y'":                 "a URL (s3://…) stands where the path",
		"kubernetes.labels.a.b = 'x'":               "a key with a dot needs quotes",
		"kubernetes.tolerations = ['a']":            "must be a list of tables",
		"[[kubernetes.tolerations]]\nseconds = '3'": "seconds: must be a whole number",
		"[limits]\nmax_running = 0":                 "limits.max_running: must be from 1",
		"[limits]\nlog_mb = 0":                      "limits.log_mb: must be from 1",
		"[sandbox]\nmemory_mb = -1":                 "sandbox.memory_mb: must be from 16",
		"[sandbox]\ncpus = nan":                     "sandbox.cpus: must be from",
		"[sandbox]\npids = 9999999999999":           "sandbox.pids: must be from",
		"[retention]\ntrash_ms = -1":                "retention.trash_ms: must be from 0",
		"[retention]\nevents_ms = 0":                "retention.events_ms: must be from 1",
		"webhooks.allow_private = ['x']":            `webhooks.allow_private: "x" isn't a range`,
		"[log]\nlevel = 'loud'":                     "log.level: must be one of",
		"[tls]\ncert_file = 'c'":                    "set both or neither",
		"[host_image]\nfolders = ['/']":             "host_image.folders",
		"[host_image]\npath = ['/a:/b']":            "host_image.path",
		"driver =\u00a0'native'":                    "line 1: unexpected U+00A0",
		"driver = “native”":                         "line 1: unexpected U+201C",
		"listen = '7263'":                           "listen: must be HOST:PORT",
		"listen = ':70000'":                         "listen: must be HOST:PORT",
		`data = "a\u0000"`:                          "data: must not hold a NUL",
		"database = 'mysql://u:secret@h'":           "database: must be a postgres:// URL",
	} {
		_, err := load(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), FileName) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
