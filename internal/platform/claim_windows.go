package platform

import (
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/windows"
)

type claim struct {
	file   *os.File
	offset int64
}

// claims are this process's own. Windows says only that a byte is locked, and not by whom.
var claims sync.Map

// Claim locks one byte of a file, until Unclaim or until the file is closed.
func Claim(f *os.File, offset int64) error {
	if _, mine := claims.Load(claim{f, offset}); mine {
		return nil
	}
	for range 20 { // IsClaimed holds the byte for a moment
		locked, err := lockByte(f, offset, windows.LOCKFILE_EXCLUSIVE_LOCK)
		if locked {
			claims.Store(claim{f, offset}, nil)
		}
		if locked || err != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
	return errors.New("another process has claimed it")
}

// Unclaim undoes Claim.
func Unclaim(f *os.File, offset int64) {
	if _, mine := claims.LoadAndDelete(claim{f, offset}); mine {
		unlockByte(f, offset)
	}
}

// IsClaimed reports whether another has claimed the byte.
func IsClaimed(f *os.File, offset int64) bool {
	if _, mine := claims.Load(claim{f, offset}); mine {
		return false
	}
	free, err := lockByte(f, offset, 0)
	if free {
		unlockByte(f, offset)
	}
	return !free && err == nil
}
