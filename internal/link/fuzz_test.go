package link

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/wire"
)

// muxed is a frame of the multiplexer that carries one message.
func muxed(flags uint16, stream uint32, message string) []byte {
	payload := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(message))), message...)
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16([]byte{0, 0}, flags), stream)
	return append(binary.BigEndian.AppendUint32(header, uint32(len(payload))), payload...)
}

func FuzzACallEndsWhateverALyingGuestSays(f *testing.F) {
	const opens, accepts, resets = 1, 2, 8
	upcall := muxed(opens, 2, `{"op": "egress.lookup", "socket": 7}`)
	f.Add(muxed(accepts, 1, `{"proxy": "x"}`))
	f.Add(slices.Concat(upcall, upcall, muxed(resets, 1, "")))
	f.Add(slices.Concat(muxed(opens, 1, "{}"), muxed(0, 99, "[")))
	f.Fuzz(func(t *testing.T, sent []byte) {
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			s := wire.NewStream(theirs)
			_ = s.Recv(&wire.Hello{})
			_ = s.Send(wire.Welcome{Version: wire.Version, Features: []wire.Op{wire.OpEgressMode}})
			_, _ = theirs.Read(make([]byte, 1)) // the call has begun
			go io.Copy(io.Discard, theirs)      //nolint:errcheck // it ends with the connection
			_, _ = theirs.Write(sent)
		}()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		l := check(New(ctx, ours, 1))
		defer l.Close()
		l.Handle(wire.OpLookUp, func(_ context.Context, call Upcall) error { return call.Send([]wire.Record{}) })

		err := l.Call(ctx, wire.OpEgressMode, wire.None{}, &wire.EgressMode{})
		if _, isProblem := errors.AsType[*api.Error](err); err != nil && !isProblem {
			t.Errorf("the call failed with the bare error %v", err)
		}
		select {
		case <-l.Closed():
		case <-ctx.Done():
			t.Error("the guest has hung up, and the call or the link hasn't ended")
		}
	})
}
