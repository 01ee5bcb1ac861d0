// Package loopback holds what the two echo servers have in common.
package loopback

import (
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

// Listen returns a socket that listens on 127.0.0.1, and prints its address.
// Port 0 means any free port.
func Listen(port string) (int, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return -1, fmt.Errorf("the port must be a number from 0 to 65535, not %q", port)
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return -1, fmt.Errorf("socket: %w", err)
	}
	// Without this, the port stays taken for a minute after the server ends.
	if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1); err != nil {
		return -1, fmt.Errorf("setsockopt: %w", err)
	}
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(number)}); err != nil {
		return -1, fmt.Errorf("bind to port %d: %w", number, err)
	}
	if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
		return -1, fmt.Errorf("listen: %w", err)
	}
	bound, err := unix.Getsockname(fd)
	if err != nil {
		return -1, fmt.Errorf("getsockname: %w", err)
	}
	addr := bound.(*unix.SockaddrInet4)
	fmt.Printf("listening on %d.%d.%d.%d:%d\n", addr.Addr[0], addr.Addr[1], addr.Addr[2], addr.Addr[3], addr.Port)
	return fd, nil
}
