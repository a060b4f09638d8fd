package server

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/console"
	"github.com/sandlot/sandlot/internal/oidc"
)

// addConsole puts its door behind that of previews, whose apps may have a /ui/ of their own.
func (s *services) addConsole() error {
	key, err := sealingKey(s.config, s.dir)
	if err != nil {
		return err
	}
	c, o := s.config.Console, s.config.OIDC
	s.SignIns = &auth.SignIns{Auth: s.Auth, Lifetime: time.Duration(c.SessionMS) * time.Millisecond, JoinDomains: o.JoinDomains, JoinWorkspace: o.JoinWorkspace}
	s.sweeps = append(s.sweeps, s.SignIns.Sweep)
	s.doors = append(s.doors, console.New(c.Bundle).Before)
	s.listening = append(s.listening, func(url string, _ []netip.AddrPort) {
		if strings.HasPrefix(url, "unix:") {
			return
		}
		s.SignIns.URL = cmp.Or(c.Origin(), browsable(url))
		if o.Issuer != "" {
			s.SignIns.Provider = oidc.New(oidc.Options{
				Name: o.Name, Issuer: o.Issuer, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scopes: o.Scopes, Claim: o.Claim,
				RedirectURL: s.SignIns.URL + api.SignInPath, Key: key,
			})
		}
	})
	return nil
}

// browsable turns the URL of a server that listens on every address into one that a browser opens.
func browsable(url string) string {
	scheme, host, _ := strings.Cut(url, "://")
	if address, err := netip.ParseAddrPort(host); err == nil && address.Addr().IsUnspecified() {
		return fmt.Sprintf("%s://localhost:%d", scheme, address.Port())
	}
	return url
}

// firstLink returns a sign-in link for the admin's token, or "" if there can be none.
func (s *services) firstLink(ctx context.Context) string {
	if s.SignIns.URL == "" {
		return ""
	}
	var link api.SignInLink
	secret, err := readLine(s.dir.TokenFile())
	if err == nil {
		link, err = s.SignIns.FirstLink(ctx, secret)
	}
	if err != nil {
		s.Log.Warn("there is no sign-in link for the console", "error", err)
		return ""
	}
	return link.URL
}
