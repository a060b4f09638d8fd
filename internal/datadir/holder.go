package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/sandlot/sandlot/internal/buildinfo"
	"github.com/sandlot/sandlot/internal/platform"
)

// recordName is the file in which the lock's holder describes itself. It keeps a lock on it.
const recordName = "server.json"

// Holder is the server that has a data folder.
type Holder struct {
	PID    int    `json:"pid"` // 0 if it is in a pid namespace that this process can't see
	Build  string `json:"build"`
	Shared bool   `json:"shared"` // the command line started it
}

func (d Dir) publish(shared bool) (*os.File, error) {
	f, err := os.OpenFile(d.Path(recordName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	// Written first, so that a locked record is a whole one.
	err = json.NewEncoder(f).Encode(Holder{PID: os.Getpid(), Build: buildinfo.ID(), Shared: shared})
	if err == nil {
		err = lockRecord(f)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Holder returns the other process that has the folder, if there is one. The holder itself must
// not call it: closing any descriptor of a file drops a process's POSIX lock on it.
func (d Dir) Holder() (Holder, bool) {
	f, err := os.Open(d.Path(recordName))
	if err != nil {
		return Holder{}, false
	}
	defer f.Close()
	// Asking before and after reading shows that the record is this holder's and no other's.
	var h Holder
	pid, held := lockOwner(f)
	if !held || json.NewDecoder(f).Decode(&h) != nil {
		return Holder{}, false
	}
	h.PID, held = lockOwner(f)
	return h, held && h.PID == pid
}

// Terminate asks the server to exit, which leaves its sandboxes running. It doesn't wait.
func (h Holder) Terminate() error {
	if h.PID == 0 {
		return errors.New("can't stop a server in another pid namespace")
	}
	if err := platform.Terminate(h.PID); err != nil {
		return fmt.Errorf("stop the server with %v: %w", h, err)
	}
	return nil
}

func (h Holder) String() string {
	if h.PID == 0 {
		return "in another pid namespace"
	}
	return fmt.Sprintf("pid %d", h.PID)
}
