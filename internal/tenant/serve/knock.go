package serve

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"
)

const knockTimeout = 2 * time.Second

var errShutOut = errors.New("no connection was made")

// knock takes no name, so that neither a mistake nor a failed lookup passes for a closed network.
func knock(address string) error {
	if _, err := netip.ParseAddrPort(address); err != nil {
		return err
	}
	conn, err := net.DialTimeout("tcp", address, knockTimeout)
	if err != nil {
		return fmt.Errorf("%w: %w", errShutOut, err)
	}
	return conn.Close()
}
