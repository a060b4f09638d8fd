package server

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/sandlot/sandlot/internal/config"
	"github.com/sandlot/sandlot/internal/egress"
	"github.com/sandlot/sandlot/internal/netrule"
)

func (s *services) addEgress() error {
	c := s.config.Egress
	hosts, err := c.Pinned()
	if err != nil {
		return err
	}
	s.Egress, err = egress.New(egress.Options{
		DB: s.db, Sandboxes: s.Sandboxes, Log: s.Log,
		Organisation:   c.Policy(),
		Open:           c.AllowPrivate,
		Hosts:          hosts,
		Resolver:       c.Resolver,
		MaxConnections: c.MaxConnections,
		Retention:      time.Duration(c.RetentionMS) * time.Millisecond,
		Proxy:          upstreamProxy(c),
		ProxyNames:     egress.ProxyNames(c.ProxyNames),
	})
	if err != nil {
		return err
	}
	s.Sandboxes.Extend(s.Egress.Extension())
	if !s.driver.Capabilities().NetworkPolicy.OK {
		if netrule.Restricts(c.Policy()) {
			return s.Sandboxes.RequireNetworkPolicy("a network policy under [egress]")
		}
		s.Sandboxes.Extend(s.Egress.Unenforced())
	}
	s.Instructions.DescribeNetwork(s.Egress.Describe)
	s.listening = append(s.listening, func(_ string, own []netip.AddrPort) { s.Egress.Listening(own) })
	s.sweeps = append(s.sweeps, s.Egress.Sweep)
	s.closers = append(s.closers, s.Egress.Close)
	return nil
}

// upstreamProxy chooses one proxy for every port, since a tunnel's protocol isn't known.
func upstreamProxy(c config.Egress) func(hostPort string) *url.URL {
	env := httpproxy.FromEnvironment()
	proxy := cmp.Or(c.Proxy, env.HTTPSProxy, env.HTTPProxy, config.NoProxy)
	if proxy == config.NoProxy {
		return nil
	}
	if !strings.Contains(proxy, "://") {
		proxy = "http://" + proxy
	}
	address, err := url.Parse(proxy)
	if err != nil {
		address = &url.URL{} // which fails each connection, where httpproxy would let them go directly
	}
	exceptions := (&httpproxy.Config{HTTPSProxy: "proxy", NoProxy: env.NoProxy + "," + strings.Join(c.NoProxy, ",")}).ProxyFunc()
	return func(hostPort string) *url.URL {
		if chosen, _ := exceptions(&url.URL{Scheme: "https", Host: hostPort}); chosen == nil {
			return nil
		}
		return address
	}
}
