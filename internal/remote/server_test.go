package remote

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"ringsync/internal/front/wording"
	"ringsync/internal/model/problem"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
	"ringsync/walk"
)

// refusal returns the error in the result of a task, which must not have begun. A push has an honest sender.
func (s *sandbox) refusal(limits Limits, start func(protocol.Conn)) error {
	s.Helper()
	m := mockSender{walk: walkOf(top("secret"))}
	testenv.Check(s, runServer(s, limits, func(conn protocol.Conn) {
		start(conn)
		m.run(conn)
	}))
	if m.result == nil || m.result.Began {
		s.Fatalf("the result is %+v", m.result)
	}
	return m.result.Err
}

func TestUnknownSettingIsRefusedByName(t *testing.T) {
	s := newSandbox(t, nil)
	const kindTask = 2
	dest := wire.Writer(nil)
	dest.String(new(s.tree + "/copy"))
	settings, body := [][2]string{{"dest", string(dest.Bytes())}, {"from-the-future", "x"}}, wire.Writer(nil)
	wire.List(body, &settings, func(one *[2]string) { body.String(&one[0]); body.String(&one[1]) })

	s.expectError(s.refusal(Limits{}, func(conn protocol.Conn) { _ = conn.Link.Send(kindTask, body.Bytes()) }), nil, "--from-the-future")
	if entries, err := os.ReadDir(s.tree); err != nil || len(entries) > 0 {
		t.Error(entries, err)
	}
}

func TestReadOnlyServerRefusesAPush(t *testing.T) {
	s := newSandbox(t, nil)
	err := s.refusal(Limits{ReadOnly: true}, func(conn protocol.Conn) { sendTask(conn, protocol.Task{Dest: s.tree}) })
	s.expectError(err, nil, wording.Error(problem.ReadOnly).Error())
	s.expectFiles(nil)
}

func TestJailedServerRefusesEachPathThatLeaves(t *testing.T) {
	for name, set := range map[string]func(*protocol.Task, string){
		"destination": func(t *protocol.Task, path string) { t.Dest = path },
		"verified":    func(t *protocol.Task, path string) { t.Dest, t.Verify = path, true },
		"source":      func(t *protocol.Task, path string) { t.Source, t.Pull = path, true },
		"source file": func(t *protocol.Task, path string) { t.Source, t.Pull = path+"/secret", true },
		"backups":     func(t *protocol.Task, path string) { t.Spec.Paths.BackupDir = path },
		"snapshot":    func(t *protocol.Task, path string) { t.Spec.Paths.Snapshots = []string{path} },
		"manifest":    func(t *protocol.Task, path string) { t.Spec.Paths.Manifest = path + "/secret" },
		"mount":       func(t *protocol.Task, path string) { t.ServerMounts = []string{path} },
	} {
		t.Run(name, func(t *testing.T) {
			before := files{"link": "-> ../outside"}
			s := newSandbox(t, before)
			limits := Limits{Jail: s.jail()}
			for _, path := range []string{"../outside", "~/../outside", "link", s.base + "/outside"} {
				task := protocol.Task{Dest: "."}
				set(&task, path)
				s.expectError(s.refusal(limits, func(conn protocol.Conn) { sendTask(conn, task) }), nil, "leads outside")
			}
			s.expectFiles(before)
		})
	}
}

func TestJailedServerFollowsNoLinksForAPull(t *testing.T) {
	s := newSandbox(t, files{"link": "-> ../outside"})
	task := protocol.Task{Pull: true, Source: ".", Selection: protocol.Selection{FollowLinks: true}}
	err := s.refusal(Limits{Jail: s.jail()}, func(conn protocol.Conn) { sendTask(conn, task) })
	s.expectError(err, nil, wording.Error(problem.LinksNotFollowed).Error())
}

func TestListOfPathsMayNotClimb(t *testing.T) {
	s := newSandbox(t, nil)
	err := runServer(t, Limits{}, func(conn protocol.Conn) {
		sendTask(conn, protocol.Task{Pull: true, Source: s.tree, Selection: only("../outside/secret")})
	})
	s.expectError(err, wire.ErrMalformed, "bad one")
}

func allocatedBy(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// The limit on a list means little if its paths take far more than they count for.
func TestDeepPathsCountForTheirMemory(t *testing.T) {
	s, m := &server{list: &walk.List{}}, &protocol.Paths{}
	for _, name := range numbered(100) {
		m.Paths = append(m.Paths, name+strings.Repeat("/a", 1000))
	}
	var err error
	if got := allocatedBy(func() { err = s.take(m, 0) }); err == nil && got > 16*s.held {
		t.Errorf("%d bytes were allocated for what counts as %d", got, s.held)
	}
}
