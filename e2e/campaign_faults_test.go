package e2e

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/internal/testenv"
)

// killPoints are the kinds of moment at which the server is killed, in turn. A step is a condition
// on a sandbox's row.
var killPoints = []struct{ name, step string }{
	{"in a first start", "state = 'starting' AND NOT provisioned"},
	{"in a later start", "state = 'starting' AND provisioned"},
	{"in a pause", "state = 'pausing'"},
	{"in a resume", "state = 'resuming'"},
	{"in a stop", "state = 'stopping' AND intent = 'off'"},
	{"in a delete or purge", "state = 'stopping' AND intent IN ('delete', 'purge')"},
	{name: "at random"},
	{name: "with the disk full"},
}

// strike brings a round of faults for every kill. The last round has no kill, so that a server
// which leaks descriptors is still there to show it.
func (c *campaign) strike(random *rand.Rand) {
	rounds := max(*operations/operationsPerKill, 1)
	for round := 0; round <= rounds && !c.t.Failed(); round++ {
		c.await(random.IntN(10))
		c.killGuest(random)
		if round == rounds || random.IntN(4) == 0 {
			c.withFullDisk(func() {})
		}
		if c.await(operationsPerKill*(round+1) - int(c.done.Load())); round == rounds {
			c.await(*operations / 10)
			return
		}
		point := killPoints[round%len(killPoints)]
		switch {
		case point.step != "":
			c.killInStep(point.step, time.Duration(random.IntN(30))*time.Millisecond)
		case strings.Contains(point.name, "full"):
			c.withFullDisk(c.kill)
		default:
			c.kill()
		}
		c.start()
		c.count("kills of the server", point.name)
	}
}

// killInStep kills the server some time after a sandbox has entered a step. The step can't be
// recorded as done meanwhile, so the kill comes before, amid or after its work, and never too late.
func (c *campaign) killInStep(step string, delay time.Duration) {
	db := value(sql.Open("sqlite", "file:"+filepath.Join(c.Data, "sandlot.db")+"?_pragma=busy_timeout(60000)"))(c.t)
	defer db.Close()
	inStep := "SELECT id FROM sandboxes WHERE " + step
	value(db.Exec(`CREATE TRIGGER hold BEFORE UPDATE ON sandboxes WHEN NEW.state IN ('running', 'paused', 'off') AND OLD.id IN (` +
		inStep + `) BEGIN SELECT RAISE(ABORT, 'held for a kill'); END`))(c.t)
	defer func() { value(db.Exec("DROP TRIGGER hold"))(c.t) }()
	testenv.Eventually(c.t, "a sandbox has "+step, func() bool { return db.QueryRow(inStep).Scan(new(string)) == nil || c.t.Failed() })
	time.Sleep(delay)
	c.kill()
}

// killGuest kills one of the guests, if there is any.
func (c *campaign) killGuest(random *rand.Rand) {
	all := c.list("")
	for _, i := range random.Perm(len(all)) {
		guest, alive := c.guestOf(all[i].InstanceID)
		if !alive {
			continue
		}
		c.note(func() {
			c.wounds[all[i].Name]++
			_ = guest.Kill() // it may have just been stopped
		})
		_ = guest.Release()
		c.count("kills of a guest")
		return
	}
}

// guestOf finds a guest that may be starting or ending. The handle can't come to mean another process.
func (s *server) guestOf(instance string) (_ *os.Process, alive bool) {
	dir := filepath.Join(s.Data, "instances", instance)
	record, _ := os.ReadFile(filepath.Join(dir, "guest"))
	var pid int
	if _, err := fmt.Sscan(string(record), new(string), &pid); err != nil {
		return nil, false
	}
	guest := value(os.FindProcess(pid))(s.t)
	log, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/2")
	return guest, filepath.Dir(log) == dir
}

// withFullDisk leaves no room on the data folder's disk while the agents try to work, and then calls last.
func (c *campaign) withFullDisk(last func()) {
	c.famine.Add(1)
	defer c.famine.Add(1)
	defer func() { must(c.t, resizeDisk(c.Data, ownDiskSize)) }()
	for range 10 { // again, since what is deleted makes room
		var fs unix.Statfs_t
		must(c.t, unix.Statfs(c.Data, &fs))
		_ = resizeDisk(c.Data, (fs.Blocks-fs.Bfree)*uint64(fs.Bsize)) // refused if more has just been written
		time.Sleep(30 * time.Millisecond)
	}
	c.count("fillings of the disk")
	last()
}

const ownDiskSize = 3 << 30

func resizeDisk(dir string, bytes uint64) error {
	return unix.Mount("", dir, "", unix.MS_REMOUNT, fmt.Sprint("size=", bytes))
}

func requireOwnDisk(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can mount a disk to fill")
	}
	probe := t.TempDir()
	if err := unix.Mount("tmpfs", probe, "tmpfs", 0, ""); err != nil {
		testenv.Missing(t, "this machine can't mount a disk to fill: %v", err)
	}
	must(t, unix.Unmount(probe, unix.MNT_DETACH))
}

// newServerOnOwnDisk starts a server whose data folder is a tmpfs.
func newServerOnOwnDisk(t *testing.T, o options) (s *server) {
	t.Cleanup(func() { // after the server's own
		if s != nil {
			_ = unix.Unmount(s.Data, unix.MNT_DETACH)
		}
	})
	s = newServer(t, o)
	s.stop()
	must(t, os.Rename(s.Data, s.Data+".first"))
	must(t, os.Mkdir(s.Data, 0o700))
	must(t, unix.Mount("tmpfs", s.Data, "tmpfs", 0, fmt.Sprint("size=", ownDiskSize)))
	must(t, exec.Command("cp", "-a", s.Data+".first/.", s.Data).Run())
	s.start()
	return s
}
