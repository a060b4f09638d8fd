package network

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A netlink library would add its initialisers to every start, for the sake of a dozen messages.

var native = binary.NativeEndian

// message is a netlink request. what describes it if it fails.
type message struct {
	what        string
	kind, flags uint16
	body        []byte
	optional    bool // its failure is none of the batch's
}

func attribute(kind uint16, parts ...[]byte) []byte {
	value := slices.Concat(parts...)
	b := native.AppendUint16(native.AppendUint16(nil, uint16(unix.SizeofNlAttr+len(value))), kind)
	return append(append(b, value...), make([]byte, -len(value)&3)...)
}

func nested(kind uint16, parts ...[]byte) []byte { return attribute(kind|unix.NLA_F_NESTED, parts...) }

func text(kind uint16, s string) []byte { return attribute(kind, []byte(s+"\x00")) }

// number is in network order, as nftables has them.
func number(kind uint16, n uint32) []byte {
	return attribute(kind, binary.BigEndian.AppendUint32(nil, n))
}

// exchange sends messages in one write. The kernel has dealt with them all by the time that
// returns, and answers only those that failed.
func exchange(socket int, messages []message) error {
	var batch []byte
	for i, m := range messages {
		batch = native.AppendUint32(batch, uint32(unix.SizeofNlMsghdr+len(m.body)))
		batch = native.AppendUint16(native.AppendUint16(batch, m.kind), m.flags|unix.NLM_F_REQUEST)
		batch = append(native.AppendUint32(native.AppendUint32(batch, uint32(i)), 0), m.body...)
	}
	if _, err := unix.Write(socket, batch); err != nil {
		return err
	}
	for buf := make([]byte, 2048); ; {
		n, _, err := unix.Recvfrom(socket, buf, unix.MSG_DONTWAIT)
		if errors.Is(err, unix.EAGAIN) {
			return nil
		} else if err != nil {
			return err
		}
		replies, err := syscall.ParseNetlinkMessage(buf[:n])
		if err != nil {
			return err
		}
		for _, reply := range replies {
			if m := messages[reply.Header.Seq]; reply.Header.Type == unix.NLMSG_ERROR && !m.optional {
				return fmt.Errorf("%s: %w", m.what, unix.Errno(-int32(native.Uint32(reply.Data))))
			}
		}
	}
}
