package datadir

import (
	"encoding/json"
	"io"
	"os"

	"github.com/sandlot/sandlot/internal/platform"
)

// recordByte lies beyond the record, since a lock on Windows keeps others from reading what it covers.
const recordByte = 1 << 20

func lockRecord(f *os.File) error { return platform.Claim(f, recordByte) }

// lockOwner takes the record's word, which is good for as long as its writer keeps the lock.
func lockOwner(f *os.File) (pid int, held bool) {
	var h Holder
	held = platform.IsClaimed(f, recordByte) && json.NewDecoder(io.NewSectionReader(f, 0, recordByte)).Decode(&h) == nil
	return h.PID, held
}
