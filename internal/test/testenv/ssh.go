package testenv

import (
	"os"
	"testing"

	"ringsync/internal/bench/sshlab"
)

// NeedSSH skips the test unless OpenSSH's client and server are installed.
func NeedSSH(t testing.TB) {
	t.Helper()
	if _, err := sshlab.Find(); err != nil {
		Skip(t, err.Error())
	}
}

// NewSSH starts a server that lasts as long as the test. Its sessions have a home of their own.
// Only the user who runs the tests can read its key. If the test fails, sshd's messages are logged.
func NewSSH(t testing.TB, opts sshlab.Options) *sshlab.Server {
	t.Helper()
	NeedSSH(t)
	dir, err := os.MkdirTemp("", "sshlab-") // t.TempDir has the test's name in it, which ssh may misread
	Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	opts.Env = append(Home(t, dir+"/home", os.Geteuid()), opts.Env...)
	server, err := sshlab.Start(t.Context(), dir, opts)
	Check(t, err)
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			log, _ := os.ReadFile(server.Log)
			t.Logf("sshd said:\n%s", log)
		}
	})
	return server
}
