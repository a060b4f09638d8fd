package client

import (
	"io"
	"sync/atomic"
)

// upload is a streamed body, which can be sent again only while none of it has been read. It
// hides the reader's Close from the transport. A nil *upload is no body.
type upload struct {
	r    io.Reader
	read atomic.Bool
	err  atomic.Pointer[error]
}

// streaming gives the request a body that is read as it is sent.
func (r *request) streaming(body io.Reader, contentType string) *request {
	r.upload = &upload{r: body}
	r.header.Set("Content-Type", contentType)
	return r
}

func (u *upload) Read(p []byte) (int, error) {
	u.read.Store(true)
	n, err := u.r.Read(p)
	if err != nil && err != io.EOF {
		u.err.Store(new(err))
	}
	return n, err
}

// WriteTo spares a large body the transport's small buffer.
func (u *upload) WriteTo(w io.Writer) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{u}, make([]byte, 256<<10))
}

func (u *upload) begun() bool { return u != nil && u.read.Load() }

// failure returns the reader's own error, which is no fault of the connection.
func (u *upload) failure() error {
	if u == nil || u.err.Load() == nil {
		return nil
	}
	return *u.err.Load()
}
