package main

import (
	"bufio"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sandlot/sandlot/client"
)

const module = "github.com/sandlot/sandlot"

// idleConns lets both engines' clients keep the connections of a burst.
const idleConns = 64

// server is a real `sandlot serve` and its admin's client.
type server struct {
	*client.Client
	url, token string
	version    string
	dir        string // temporary; it holds the data folder and the log
	process    *exec.Cmd
}

// startServer starts the binary, or if that is empty, one that it builds.
func startServer(ctx context.Context, binary, settings string) (_ *server, err error) {
	s := &server{}
	if s.dir, err = os.MkdirTemp("", "sandlot-bench-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.stop())
		}
	}()
	if binary == "" {
		if binary, err = build(ctx, s.dir); err != nil {
			return nil, err
		}
	}
	if s.url, err = s.launch(binary, settings); err != nil {
		return nil, fmt.Errorf("starting the server: %w", err)
	}
	token, err := os.ReadFile(filepath.Join(s.dir, "data", "admin.token"))
	if err != nil {
		return nil, err
	}
	s.token = strings.TrimSpace(string(token))
	s.Client, err = client.New(client.Config{
		URL:        s.url,
		Token:      s.token,
		HTTPClient: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: idleConns}},
		RetryFor:   -1, // a lost connection is a failure, not a slow sample
	})
	if err != nil {
		return nil, err
	}
	health, err := s.Health(ctx)
	if err != nil {
		return nil, err
	}
	s.version = "Sandlot " + health.Version
	if info, err := buildinfo.ReadFile(s.process.Path); err == nil {
		s.version += " (" + info.GoVersion + ")"
	}
	return s, nil
}

// build makes sandlot as it is released: static, with sandlot-guest beside it.
func build(ctx context.Context, dir string) (string, error) {
	log.Print("building sandlot")
	cmd := exec.CommandContext(ctx, "go", "build", "-o", dir, module+"/cmd/sandlot", module+"/cmd/sandlot-guest")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOTMPDIR="+dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building sandlot: %w\n%s", err, out)
	}
	return filepath.Join(dir, "sandlot"), nil
}

// launch returns the server's URL once it listens.
func (s *server) launch(binary, settings string) (string, error) {
	logFile, err := os.Create(s.logPath())
	if err != nil {
		return "", err
	}
	defer logFile.Close()
	file := filepath.Join(s.dir, "settings.toml")
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		return "", err
	}
	cmd := exec.Command(binary, "serve", "--config", file, "--data", filepath.Join(s.dir, "data"), "--listen", "127.0.0.1:0")
	cmd.Stderr = logFile
	// Ctrl-C mustn't reach it: sandboxes outlive their server, so it is needed to purge them.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	s.process = cmd
	line, err := bufio.NewReader(stdout).ReadString('\n')
	return strings.TrimSpace(strings.TrimPrefix(line, "Listening on")), err
}

func (s *server) pid() int { return s.process.Process.Pid }

func (s *server) logPath() string { return filepath.Join(s.dir, "server.log") }

// stop ends the server and removes its files. Its sandboxes must have been purged.
func (s *server) stop() (err error) {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGTERM) // Wait says if it had already ended
		if err = s.process.Wait(); err != nil {
			text, _ := os.ReadFile(s.logPath())
			err = fmt.Errorf("the server ended with %w; the end of its log:\n%s", err, text[max(0, len(text)-2000):])
		}
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
