package standin

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/testenv"
)

func boot(t *testing.T, disk Disk) *Box {
	t.Helper()
	box, err := Boot(disk, User{Name: "ada", ID: 1000, Home: "/home/ada"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(box.Stop)
	return box
}

func shell(t *testing.T, box *Box, script string) (output string, status int) {
	t.Helper()
	var out strings.Builder
	status, err := box.Run(t.Context(), Command{Args: []string{"sh"}, Stdin: strings.NewReader(script), Stdout: &out, Stderr: &out})
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), status
}

func TestABoxHasItsOwnUserAndFiles(t *testing.T) {
	Require(t)
	store := NewStore(t)
	disk, err := store.New("")
	if err := errors.Join(err, disk.Write("/srv/given", 0o644, strings.NewReader("given\n"))); err != nil {
		t.Fatal(err)
	}
	box := boot(t, disk)
	out, status := shell(t, box, `whoami; pwd; cat /srv/given; test -w /usr || echo kept >&2; mkdir d; echo made > d/f; chmod 500 d; exit 3`)
	if want := "ada\n/home/ada\ngiven\nkept\n"; out != want || status != 3 {
		t.Errorf("got %q and status %d, want %q and 3", out, status, want)
	}
	copied, err := store.New(disk)
	if err != nil {
		t.Fatal(err)
	}
	shell(t, box, "echo later > d/f")
	if out, _ := shell(t, boot(t, copied), "cat d/f"); out != "made\n" {
		t.Errorf("the copy has %q", out)
	}
}

func TestStoppingABoxEndsItsProcesses(t *testing.T) {
	Require(t)
	box := boot(t, Disk(t.TempDir()))
	r, w := io.Pipe()
	ended := make(chan error)
	go func() {
		_, err := box.Run(t.Context(), Command{Args: []string{"sh", "-c", "setsid sh -c 'echo; exec sleep 1000' & wait"}, Stdout: w})
		ended <- err // which it returns only once the sleep has let go of the output
	}()
	if _, err := r.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	box.Stop()
	if err := <-ended; err == nil {
		t.Error("a command that was killed with its box ended well")
	}
	if _, err := box.Dial(80); err == nil {
		t.Error("a stopped box took a connection")
	}
}

func TestTheFenceKeepsNodeFromOtherHosts(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		testenv.Missing(t, "Node.js isn't installed")
	}
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	url := "http://127.0.0.2:" + strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	node := exec.CommandContext(t.Context(), "node", "--require", "./testdata/loopback.cjs", "-e",
		`fetch(process.argv[1], {signal: AbortSignal.timeout(30000)}).catch(e => console.log(e.cause.message))`, url)
	node.Env = []string{"PATH=" + os.Getenv("PATH")}
	if out, err := node.CombinedOutput(); err == nil || !strings.Contains(string(out), "tried to connect to 127.0.0.2") {
		t.Errorf("node ended with %v: %s", err, out)
	}
}
