package intercept

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"testing"
	"testing/iotest"
	"time"
)

// recording is a connection that says what it was given, and keeps what it is told.
type recording struct {
	net.Conn
	says io.Reader
	told bytes.Buffer
}

func (r *recording) Read(p []byte) (int, error)    { return r.says.Read(p) }
func (r *recording) Write(p []byte) (int, error)   { return r.told.Write(p) }
func (*recording) SetReadDeadline(time.Time) error { return nil }

func FuzzLookingForAHelloTakesNothingAndSaysNothing(f *testing.F) {
	client := &recording{says: &bytes.Buffer{}}
	_ = tls.Client(client, &tls.Config{ServerName: host, NextProtos: []string{"h2"}, CurvePreferences: []tls.CurveID{tls.X25519}}).Handshake()
	hello := client.told.Bytes()
	f.Add(hello)
	f.Add(hello[:len(hello)/2])
	f.Add(append(bytes.Clone(hello), "early data"...))
	f.Add([]byte("GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, sent []byte) {
		var isWeb []bool
		for _, says := range []io.Reader{bytes.NewReader(sent), iotest.OneByteReader(bytes.NewReader(sent))} {
			conn := &recording{says: says}
			o := overhear(conn)
			<-o.spoke
			found := o.hello()
			isWeb = append(isWeb, found != nil && isHTTPS(found, host))
			if rest, err := io.ReadAll(o); err != nil || !bytes.Equal(rest, sent) || conn.told.Len() > 0 {
				t.Fatalf("%q is left (%v), and the client was told %q", rest, err, conn.told.Bytes())
			}
		}
		if isWeb[0] != isWeb[1] || bytes.Equal(sent, hello) && !isWeb[0] {
			t.Errorf("it is HTTPS at once: %v; byte by byte: %v", isWeb[0], isWeb[1])
		}
	})
}
