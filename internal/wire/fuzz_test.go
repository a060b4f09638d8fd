package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sandlot/sandlot/api"
)

// said is a connection whose other side has said all that it will.
type said struct {
	net.Conn
	from *bytes.Reader
}

func (s said) Read(p []byte) (int, error) { return s.from.Read(p) }

func framed(kind byte, payload string) []byte {
	return append(appendHeader(nil, kind, len(payload)), payload...)
}

func FuzzWhatALyingGuestSendsIsBoundedAndHasAKnownMeaning(f *testing.F) {
	f.Add(slices.Concat(framed(frameData, "ab"), framed(frameData, ""), framed(frameEnd, ""), []byte("more")))
	f.Add(framed(frameMessage, `{"op": "egress.connect", "args": {"host": "a.test"}, "offset": 1, "exit": {"code": 1}}`))
	f.Add(appendHeader(nil, frameMessage, MaxFrameSize+1))
	for _, code := range []string{"not_found", "unauthenticated", "made_up", ""} {
		f.Add(framed(frameError, `{"status": 200, "code": "`+code+`", "detail": "why"}`))
	}
	code, _ := reflect.TypeFor[api.Error]().FieldByName("Code")
	// A client that hears "unauthenticated" gives up its token, which no guest may make it do.
	allowed := slices.DeleteFunc(strings.Split(code.Tag.Get("enum"), ","), func(c string) bool { return c == string(api.CodeUnauthenticated) })

	f.Fuzz(func(t *testing.T, sent []byte) {
		for name, receive := range map[string]func(*Stream) ([]byte, error){
			"a batch":   func(s *Stream) ([]byte, error) { return nil, s.Recv(&Batch{}) },
			"an upcall": func(s *Stream) ([]byte, error) { call, err := s.RecvUpcall(); return call.Args, err },
			"bytes":     func(s *Stream) ([]byte, error) { return s.RecvBytes(nil) },
			"a body":    func(s *Stream) ([]byte, error) { return io.ReadAll(s.BodyReader()) },
		} {
			from := bytes.NewReader(sent)
			got, err := receive(NewStream(said{from: from}))
			taken := sent[:len(sent)-from.Len()]
			problem, isProblem := errors.AsType[*api.Error](err)
			switch {
			case isProblem && (!slices.Contains(allowed, string(problem.Code)) || problem.Status < 400):
				t.Errorf("in place of %s, the API would answer %+v", name, *problem)
			case err != nil && !isProblem && !errors.Is(err, ErrProtocol) && !errors.Is(err, io.ErrUnexpectedEOF):
				t.Errorf("%s failed with %v", name, err)
			case err == nil && len(got) > len(taken)-headerSize:
				t.Errorf("%s has %d bytes, of %d that were read", name, len(got), len(taken))
			case err == nil && name == "a body" && !bytes.HasSuffix(taken, framed(frameEnd, "")):
				t.Errorf("a body was taken for whole at %q", taken)
			}
		}
	})
}
