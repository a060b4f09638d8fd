package rest

import (
	"net/http"
	"testing"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
)

func TestSubprotocolsStandInForHeaders(t *testing.T) {
	const offer = "Sec-Websocket-Protocol"
	for _, c := range []struct {
		header http.Header
		want   auth.Credentials
		code   api.Code
	}{
		{header: http.Header{offer: {"sandlot, sandlot.token.YQ", "other,sandlot.workspace.Yg, sandlot.user.Yw"}}, want: auth.Credentials{Secret: "a", Workspace: "b", User: "c"}},
		{header: http.Header{offer: {"sandlot.token.YQ"}, api.HeaderUser: {"u"}}, want: auth.Credentials{Secret: "a", User: "u"}},
		{header: http.Header{offer: {"sandlot.token.YQ"}, "Authorization": {"Bearer t"}}, want: auth.Credentials{Secret: "t"}},
		{header: http.Header{offer: {"sandlot"}}, code: api.CodeUnauthenticated},
		{header: http.Header{offer: {"sandlot.token.YQ=="}}, code: api.CodeInvalid},
		{header: http.Header{offer: {"sandlot.token.YQ, sandlot.usr.Yw"}}, code: api.CodeInvalid},
		{header: http.Header{offer: {"sandlot.token.YQ, sandlot.user."}}, code: api.CodeInvalid},
	} {
		got, err := CredentialsOf(c.header)
		if api.CodeOf(err) != c.code || err == nil && got != c.want {
			t.Errorf("%v gave %+v and %v, want %+v and the code %q", c.header, got, err, c.want, c.code)
		}
	}
}
