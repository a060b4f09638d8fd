package mcp

import (
	"hash/fnv"
	"os"

	"github.com/sandlot/sandlot/internal/platform"
)

// FileClaims are claims among the processes of one machine: each is a lock on a byte of one empty
// file, which the kernel frees however its process ends. With a nil file nothing is claimed, and a
// result goes to whichever agent calls first.
type FileClaims struct{ File *os.File }

// Claim is part of Claims.
func (f FileClaims) Claim(task string) { _ = platform.Claim(f.File, byteOf(task)) }

// Release is part of Claims.
func (f FileClaims) Release(task string) { platform.Unclaim(f.File, byteOf(task)) }

// Foreign is part of Claims.
func (f FileClaims) Foreign(task string) bool { return platform.IsClaimed(f.File, byteOf(task)) }

func byteOf(task string) int64 {
	sum := fnv.New64a()
	sum.Write([]byte(task))
	return int64(sum.Sum64() >> 2)
}
