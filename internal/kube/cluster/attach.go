package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/coder/websocket"
)

// Feed writes input to the stdin of a running container, and returns once that has hung up.
func (c *Client) Feed(ctx context.Context, pod, container string, input io.Reader) error {
	address := c.url(Pods, url.Values{"container": {container}, "stdin": {"true"}, "stdout": {"true"}}, pod, "attach")
	ws, response, err := websocket.Dial(ctx, address, &websocket.DialOptions{ //nolint:bodyclose // Dial sees to it
		HTTPClient: c.http, Subprotocols: []string{"v5.channel.k8s.io", "v4.channel.k8s.io"},
	})
	if err != nil {
		if response != nil && response.StatusCode != http.StatusSwitchingProtocols {
			return refusal(response)
		}
		return &Error{Message: fmt.Sprintf("attaching to Pod %s: %v", pod, err)}
	}
	defer ws.CloseNow() //nolint:errcheck // there is nothing left to lose
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		_, _ = io.Copy(io.Discard, websocket.NetConn(ctx, ws, websocket.MessageBinary))
	}()

	message := make([]byte, 128<<10) // whose first byte, zero, names stdin
	for {
		n, err := io.ReadAtLeast(input, message[1:], 1)
		if errors.Is(err, io.EOF) {
			<-hungUp
			return nil
		}
		if err == nil {
			err = ws.Write(ctx, websocket.MessageBinary, message[:1+n])
		}
		if err != nil {
			return &Error{Message: fmt.Sprintf("writing to Pod %s: %v", pod, err)}
		}
	}
}
