package module

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestAModuleTakesOptionsAndFollowsItsCredentials(t *testing.T) {
	type options struct {
		Image, Region string
	}
	var connected []string
	m := Module[options]{
		Defaults: options{Image: "base", Region: "north"},
		Describe: func(options) (Description, error) { return Description{ID: "acme", Credentials: []string{"KEY"}}, nil },
		Connect: func(_ context.Context, o options, credentials map[string]string) (Provider, error) {
			connected = append(connected, o.Image+" "+o.Region+" "+credentials["KEY"])
			f, _ := newFake()
			return f, nil
		},
	}
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	ended := make(chan error)
	go func() { ended <- Serve(m, in, out) }()
	decoder := json.NewDecoder(replies)
	for _, c := range [][2]string{
		{`"method":"list","params":{}`, "has to come first"},
		{`"method":"describe","params":{"installation":"i","options":{"imag":"x"}}`, `unknown field \"imag\"`},
		{`"method":"describe","params":{"installation":"i","options":{"image":"big"}}`, `"protocol":1`},
		{`"method":"list","params":{}`, `"code":"denied","message":"KEY isn't set"`},
		{`"method":"list","params":{},"credentials":{"KEY":"old"}`, `"machines":[]`},
		{`"method":"pause","params":{},"credentials":{"KEY":"old"}`, `"code":"unsupported"`},
		{`"method":"list","params":{},"credentials":{"KEY":"new"}`, `"machines":[]`},
	} {
		var reply json.RawMessage
		_, _ = io.WriteString(requests, `{"id":1,`+c[0]+"}\n")
		if err := decoder.Decode(&reply); err != nil || !strings.Contains(string(reply), c[1]) {
			t.Errorf("%s gave %s and %v, want %s", c[0], reply, err, c[1])
		}
	}
	requests.Close()
	if err := <-ended; err != nil || !slices.Equal(connected, []string{"big north old", "big north new"}) {
		t.Errorf("it ended with %v, having connected as %q", err, connected)
	}
}
