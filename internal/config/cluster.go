package config

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Cluster is the section [cluster], for servers that share a PostgreSQL database.
type Cluster struct {
	Listen    string `toml:"listen"`    // for the other replicas; empty for a free port on the address that faces the database
	Advertise string `toml:"advertise"` // the host, or host and port, that they dial, where that differs
	LeaseMS   int64  `toml:"lease_ms"`  // how long this server keeps its sandboxes while it is silent
}

func defaultCluster() Cluster { return Cluster{LeaseMS: 10_000} }

func (c Cluster) validate() error {
	var listen error
	if c.Listen != "" {
		listen = address("cluster.listen", c.Listen)
	}
	return errors.Join(listen,
		require(c.Advertise == "" || isDialable(c.Advertise), "cluster.advertise: must be the HOST or HOST:PORT that other replicas can reach, such as 10.0.0.5, not %q", c.Advertise),
		between("cluster.lease_ms", c.LeaseMS, 2_000, 600_000),
	)
}

func isDialable(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	} else if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return false
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return !ip.IsUnspecified()
	}
	return host != "" && strings.Trim(strings.ToLower(host), "abcdefghijklmnopqrstuvwxyz0123456789-._") == ""
}
