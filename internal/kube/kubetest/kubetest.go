// Package kubetest gives tests the cluster of `scripts/lab/lab run --kube`, and never another.
package kubetest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// Require skips a test outside the lab.
func Require(t testing.TB) {
	t.Helper()
	if stateDir() == "" {
		t.Skip("it needs the cluster of `scripts/lab/lab run --kube`")
	}
	if _, err := share(); err != nil {
		t.Fatal(err)
	}
}

func stateDir() string { return os.Getenv("LAB_KUBE") }

// share says that this process uses the cluster, until it ends.
var share = sync.OnceValues(func() (*os.File, error) {
	lock, err := os.Create(filepath.Join(stateDir(), "tests.lock"))
	if err != nil {
		return nil, err
	}
	return lock, unix.Flock(int(lock.Fd()), unix.LOCK_SH)
})

// Alone has a test that isn't parallel wait until no other package's tests use the cluster.
func Alone(t testing.TB) {
	t.Helper()
	Require(t)
	lock, _ := share()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Flock(int(lock.Fd()), unix.LOCK_SH) })
}

// Run runs kubectl, helm or lab-cluster as the cluster's admin, and returns what it prints.
func Run(t testing.TB, argv ...string) string {
	t.Helper()
	return Pipe(t, "", argv...)
}

// Pipe is Run with input.
func Pipe(t testing.TB, input string, argv ...string) string {
	t.Helper()
	Require(t)
	output, err := Try(input, argv...)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// Try is Pipe for a command that may fail.
func Try(input string, argv ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command(argv[0], argv[1:]...)
	command.Env = append(os.Environ(), "KUBECONFIG="+AdminConfig(), "HELM_CACHE_HOME="+filepath.Join(stateDir(), "helm"))
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}

// AdminConfig returns the path of a kubeconfig that may do anything.
func AdminConfig() string { return filepath.Join(stateDir(), "kubeconfig") }

// Chart returns the folder of the Helm chart.
func Chart(t testing.TB) string {
	t.Helper()
	return filepath.Join(filepath.Dir(Run(t, "go", "env", "GOMOD")), "deploy", "helm")
}
