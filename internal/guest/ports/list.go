package ports

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/guest/proc"
	"github.com/sandlot/sandlot/internal/wire"
)

var tables = []string{"/proc/net/tcp", "/proc/net/tcp6"}

// socket is a TCP socket.
type socket struct {
	netip.AddrPort
	remote  netip.AddrPort
	listens bool
	uid     int
	inode   string
}

func list(ctx context.Context, _ wire.None) (found api.Listeners, _ error) {
	sockets, err := listening()
	own, ownErr := ownPorts()
	if err := cmp.Or(err, ownErr); err != nil {
		return found, err
	}
	sockets = slices.DeleteFunc(sockets, func(s socket) bool { return slices.Contains(own, s.Port()) })
	processes, _ := numbersIn("/proc")
	return describe(sockets, holders(ctx, sockets, processes)), nil
}

// describe gathers sockets by port, given their holders.
func describe(sockets []socket, pids map[string]int) (found api.Listeners) {
	slices.SortFunc(sockets, func(a, b socket) int { return cmp.Or(cmp.Compare(a.Port(), b.Port()), a.Addr().Compare(b.Addr())) })
	for _, s := range sockets {
		if n := len(found.Items); n == 0 || found.Items[n-1].Port != int(s.Port()) {
			if found.Truncated = n == api.MaxListeners; found.Truncated {
				break
			}
			found.Items = append(found.Items, api.Listener{Port: int(s.Port()), PID: pids[s.inode], Program: program(pids[s.inode])})
		}
		l := &found.Items[len(found.Items)-1]
		l.Addresses = slices.Compact(append(l.Addresses, s.Addr().String()))
	}
	return found
}

// listening returns every listening socket in the sandbox.
func listening() (sockets []socket, _ error) {
	for _, name := range tables {
		table, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // the kernel lacks the family
		}
		if err != nil {
			return nil, err
		}
		for s := range parseTable(table) {
			if !s.listens {
				break // the kernel puts the listening ones first
			}
			sockets = append(sockets, s)
		}
		table.Close()
	}
	return sockets, nil
}

// parseTable yields the sockets in one of the kernel's tables.
func parseTable(table io.Reader) iter.Seq[socket] {
	const local, remote, state, uid, inode, listen = 1, 2, 3, 7, 9, "0A"
	return func(yield func(socket) bool) {
		lines := bufio.NewScanner(table)
		lines.Scan() // the heading
		for lines.Scan() {
			fields := strings.Fields(lines.Text())
			if len(fields) <= inode {
				return
			}
			s := socket{AddrPort: parseAddress(fields[local]), remote: parseAddress(fields[remote]), listens: fields[state] == listen, inode: fields[inode]}
			if s.uid, _ = strconv.Atoi(fields[uid]); !yield(s) {
				return
			}
		}
	}
}

func parseAddress(text string) netip.AddrPort {
	host, port, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(host)
	for word := range slices.Chunk(raw, 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	addr, _ := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(addr.Unmap(), uint16(number))
}

// ownPorts returns the TCP ports on which this process listens.
func ownPorts() (ports []uint16, _ error) {
	fds, err := numbersIn("/proc/self/fd")
	for _, fd := range fds {
		if listens, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); listens != 1 {
			continue
		}
		switch name, _ := unix.Getsockname(fd); name := name.(type) {
		case *unix.SockaddrInet4:
			ports = append(ports, uint16(name.Port))
		case *unix.SockaddrInet6:
			ports = append(ports, uint16(name.Port))
		}
	}
	return ports, err
}

// holders returns, by inode, the first of the processes that has each socket open.
func holders(ctx context.Context, sockets []socket, processes []int) map[string]int {
	pids := map[string]int{}
	for _, s := range sockets {
		pids[s.inode] = 0
	}
	for left := len(pids); left > 0 && len(processes) > 0 && ctx.Err() == nil; processes = processes[1:] {
		for _, inode := range socketsOf(processes[0]) {
			if pid, wanted := pids[inode]; wanted && pid == 0 {
				pids[inode] = processes[0]
				left--
			}
		}
	}
	return pids
}

// socketsOf also looks as the user, since in a container even root may not see into another's process.
func socketsOf(pid int) (inodes []string) {
	if inodes = visibleSocketsOf(pid); len(inodes) == 0 {
		_ = proc.AsUser(func() error {
			inodes = visibleSocketsOf(pid)
			return nil
		})
	}
	return inodes
}

func visibleSocketsOf(pid int) (inodes []string) {
	fds, _ := numbersIn(fmt.Sprintf("/proc/%d/fd", pid))
	for _, fd := range fds {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
		if inode, ok := strings.CutPrefix(target, "socket:["); ok {
			inodes = append(inodes, strings.TrimSuffix(inode, "]"))
		}
	}
	return inodes
}

func program(pid int) string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	return strings.TrimSpace(string(name))
}

// numbersIn returns the names in a folder that are numbers, lowest first.
func numbersIn(path string) (numbers []int, _ error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(-1)
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}
