package cli

import (
	"net"
	"os"
)

// tellSystemd says that the server takes requests, if a unit with Type=notify waits to hear it.
func tellSystemd() {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return
	}
	if conn, err := net.Dial("unixgram", socket); err == nil {
		_, _ = conn.Write([]byte("READY=1")) // or else the unit's start times out, and says so
		conn.Close()
	}
}
