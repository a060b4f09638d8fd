package host

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandlot/sandlot/driver/module"
	"github.com/sandlot/sandlot/internal/config"
)

const (
	usual = `{"protocol":1,"id":"acme","folder":"/work","credentials":["ACME_KEY"]}`
	key   = "a-key-of-some-length"
)

func TestMain(m *testing.M) {
	if file := os.Getenv("DESCRIPTION_FILE"); file != "" {
		misbehave(file)
		return
	}
	m.Run()
}

// misbehave is a module with a method for each fault.
func misbehave(descriptionFile string) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var req module.Request
		_ = json.Unmarshal(lines.Bytes(), &req)
		result, _ := json.Marshal(seen{PID: os.Getpid(), Env: os.Environ(), Credentials: req.Credentials})
		switch req.Method {
		case module.MethodDescribe:
			result, _ = os.ReadFile(descriptionFile)
		case "crash":
			fmt.Fprintln(os.Stderr, "out of luck with", req.Credentials["ACME_KEY"])
			os.Exit(3)
		case "hang":
			time.Sleep(time.Hour)
		case "ignore":
			continue
		case "chatter":
			fmt.Println("hello there")
		case "echo":
			fmt.Println(lines.Text())
			continue
		case "blab":
			fmt.Println(strings.Repeat("-", 85) + req.Credentials["ACME_KEY"])
		case "flood":
			fmt.Print(strings.Repeat("x", 2*module.MaxMessageBytes))
		case "complain":
			fmt.Printf(`{"id":%d,"error":{"code":"denied","message":"%s is wrong%s"}}`+"\n", req.ID, req.Credentials["ACME_KEY"], strings.Repeat("!", 1<<20))
			continue
		}
		fmt.Printf(`{"id":%d,"result":%s}`+"\n", req.ID, result)
	}
}

type seen struct {
	PID         int
	Env         []string
	Credentials map[string]string
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func start(t *testing.T, descriptionFile string, opts Options) (*Module, error) {
	self, _ := os.Executable()
	opts.Command, opts.Name, opts.Log = []string{self}, "acme", slog.New(slog.NewTextHandler(t.Output(), nil))
	opts.Env = append(opts.Env, "ACME_KEY="+key, "DESCRIPTION_FILE="+descriptionFile)
	m, err := Start(t.Context(), opts)
	if err == nil {
		t.Cleanup(m.Close)
	}
	return m, err
}

func startUsual(t *testing.T, opts Options) (m *Module, descriptionFile string) {
	t.Helper()
	descriptionFile = write(t, filepath.Join(t.TempDir(), "description"), usual)
	m, err := start(t, descriptionFile, opts)
	if err != nil {
		t.Fatal(err)
	}
	return m, descriptionFile
}

func look(t *testing.T, m *Module) (s seen) {
	t.Helper()
	if err := m.Call(t.Context(), "look", nil, &s); err != nil {
		t.Error(err)
	}
	return s
}

func expect(t *testing.T, err error, code module.Code, says string) {
	t.Helper()
	if module.CodeOf(err) != code || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), key) || len(err.Error()) > 2*maxErrorBytes {
		t.Errorf("got %s: %.300v, want %s with %q", module.CodeOf(err), err, code, says)
	}
}

func TestAModuleThatFailsIsStartedAgainOnce(t *testing.T) {
	t.Parallel()
	for method, says := range map[module.Method]string{
		"crash":   "exit status 3: out of luck with $ACME_KEY",
		"chatter": `"hello there", which is no reply`,
		"blab":    `-$ACME_KEY", which is no reply`, // though the line was cut within the key
		"flood":   "a line of more than",
		"hang":    "didn't answer a ping",
	} {
		t.Run(string(method), func(t *testing.T) {
			t.Parallel()
			m, _ := startUsual(t, Options{Patience: 3 * time.Second})
			first := look(t, m).PID
			expect(t, m.Call(t.Context(), method, nil, nil), module.CodeUnavailable, says)
			var callers sync.WaitGroup
			later := make([]int, 8)
			for i := range later {
				callers.Go(func() { later[i] = look(t, m).PID })
			}
			if callers.Wait(); len(slices.Compact(later)) != 1 || later[0] == first {
				t.Errorf("the process %d was followed by %v", first, later)
			}
		})
	}
}

func TestACallThatIsNeverAnsweredCountsAsAHang(t *testing.T) {
	t.Parallel()
	m, _ := startUsual(t, Options{Patience: 3 * time.Second})
	ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
	defer cancel()
	expect(t, m.Call(ctx, "ignore", nil, nil), module.CodeUnavailable, "didn't answer ignore in time")
	<-m.run.exited
	if cause := context.Cause(m.run.life); !strings.Contains(cause.Error(), "never answered a call of ignore") {
		t.Errorf("it was ended because %v", cause)
	}
	look(t, m)
}

func TestAModuleMayNotComeBackAsAnother(t *testing.T) {
	t.Parallel()
	m, file := startUsual(t, Options{})
	write(t, file, strings.Replace(usual, "/work", "/other", 1))
	_ = m.Call(t.Context(), "crash", nil, nil)
	expect(t, m.Call(t.Context(), "look", nil, nil), module.CodeUnavailable, "restart the server")
}

func TestAModuleGetsItsPresentCredentialsAndNoOthers(t *testing.T) {
	t.Parallel()
	file := write(t, filepath.Join(t.TempDir(), "credentials"), "ACME_REGION=north\n")
	m, _ := startUsual(t, Options{Module: config.Module{CredentialsFile: file}, Env: []string{"SANDLOT_TOKEN=x", "GITHUB_TOKEN=x", "SSH_AUTH_SOCK=x", "ACME_URL=y"}})
	s := look(t, m)
	if len(s.Credentials) != 1 || s.Credentials["ACME_KEY"] != key || !slices.Contains(s.Env, "ACME_URL=y") ||
		!slices.Contains(s.Env, "ACME_REGION=north") || strings.Contains(strings.Join(s.Env, " "), "=x") {
		t.Errorf("it saw %+v", s)
	}
	expect(t, m.Call(t.Context(), "complain", nil, nil), module.CodeDenied, "$ACME_KEY is wrong")
	expect(t, m.CheckStorable("binding", "box?key="+key), module.CodeFailed, "holds a credential")
	expect(t, m.CheckStorable("binding", ""), module.CodeFailed, "0 bytes")

	write(t, file, "ACME_KEY=rotated\n")
	if s := look(t, m); s.Credentials["ACME_KEY"] != "rotated" {
		t.Errorf("after a change it got %v", s.Credentials)
	}
	expect(t, m.CheckStorable("binding", "box?key="+key), module.CodeFailed, "holds a credential")
}

func TestAnEchoConfirmsNothing(t *testing.T) {
	t.Parallel()
	m, _ := startUsual(t, Options{})
	expect(t, m.Call(t.Context(), "echo", nil, nil), module.CodeFailed, "neither a result nor an error")
}

func TestBadDescriptionsAreRefused(t *testing.T) {
	t.Parallel()
	for change, says := range map[string]string{
		`"protocol":2`:                  "speaks version 2",
		`"id":"other"`:                  "declares the id other",
		`"id":"../x"`:                   "its id",
		`"folder":""`:                   "its folder",
		`"folder":"/"`:                  "its folder",
		`"folder":"../up"`:              "its folder",
		`"folder":7`:                    "can't be read",
		`"listen":"7477"`:               "HOST:PORT",
		`"lifetime_ms":1000`:            "its lifetime_ms",
		`"credentials":["A=B"]`:         "names of variables",
		`"credentials":["GIT_ASKPASS"]`: "GIT_ASKPASS",
		`"capabilities":{"close_network":{"ok":true}}`: "without isolation",
	} {
		m, err := start(t, write(t, filepath.Join(t.TempDir(), "description"), strings.TrimSuffix(usual, "}")+","+change+"}"), Options{Env: []string{"GIT_ASKPASS=x"}})
		if err == nil {
			_, err = m.Credentials()
		}
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s gave %v, want %q", change, err, says)
		}
	}
}

func TestModulesAreFoundOnThePath(t *testing.T) {
	first, second, relative := t.TempDir(), t.TempDir(), t.TempDir()
	t.Chdir(relative)
	t.Setenv("PATH", strings.Join([]string{".", first, second, filepath.Join(first, "missing")}, string(os.PathListSeparator)))
	for _, path := range []string{first + "/sandlot-driver-b", second + "/sandlot-driver-b", second + "/sandlot-driver-a", second + "/sandlot-driver-Bad", relative + "/sandlot-driver-c"} {
		write(t, path, "#!/bin/sh\n")
	}
	if path, _ := Find("b"); filepath.Dir(path) != first || !slices.Equal(Installed(), []string{"a", "b"}) {
		t.Errorf("b is %s, among %v", path, Installed())
	}
}
