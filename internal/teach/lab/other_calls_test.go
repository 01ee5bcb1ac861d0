package lab

import (
	"strings"
	"testing"
)

func TestCallsAreCountedOnceBetweenReports(t *testing.T) {
	const trace = `7 mmap(0, 0x1000) = 0x7f00
7 --- SIGUSR1 {si_signo=SIGUSR1} ---
8 futex(0x10, 0x80 <unfinished ...>
9 nanosleep(0x20, 0) = 0
8 <... futex resumed>) = 0
`
	if calls, err := callsBetweenReports(strings.NewReader(trace + "7 --- SIGUSR1 {} ---\n7 munmap(0x7f00) = 0\n")); calls != 2 || err != nil {
		t.Error(calls, err)
	}
	if _, err := callsBetweenReports(strings.NewReader(trace)); err == nil {
		t.Error("half a trace was counted")
	}
}
