package remote

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"ringsync/internal/model/problem"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/test/testenv"
	"ringsync/internal/wording"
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

func TestUnknownFieldIsRefusedByName(t *testing.T) {
	s := newSandbox(t, nil)
	const kindTask = 2
	type fields = map[string]any
	task, err := cbor.Marshal(fields{"Dests": []fields{{"Path": s.tree + "/copy"}}, "Write": fields{"NoFlush": true, "FromTheFuture": 1}})
	testenv.Check(t, err)
	body := wire.Writer(nil)
	body.String(new(string(task)))

	s.expectError(s.refusal(Limits{}, func(conn protocol.Conn) { _ = conn.Link.Send(kindTask, body.Bytes()) }), nil, "Write.FromTheFuture")
	if entries, err := os.ReadDir(s.tree); err != nil || len(entries) > 0 {
		t.Error(entries, err)
	}
}

func TestReadOnlyServerRefusesAPush(t *testing.T) {
	s := newSandbox(t, nil)
	err := s.refusal(Limits{ReadOnly: true}, func(conn protocol.Conn) { sendTask(conn, order{Dest: s.tree}) })
	s.expectError(err, nil, wording.Error(problem.ReadOnly).Error())
	s.expectFiles(nil)
}

func TestJailedServerRefusesEachPathThatLeaves(t *testing.T) {
	for name, set := range map[string]func(*order, string){
		"destination":    func(t *order, path string) { t.Dest = path },
		"verified":       func(t *order, path string) { t.Dest, t.Verify = path, true },
		"source":         func(t *order, path string) { t.Source, t.Pull = path, true },
		"source file":    func(t *order, path string) { t.Source, t.Pull = path+"/secret", true },
		"backups":        func(t *order, path string) { t.Write.BackupDir = request.Path(path) },
		"reference":      func(t *order, path string) { t.Write.LinkDests = []request.Path{request.Path(path)} },
		"manifest":       func(t *order, path string) { t.Write.Manifest = request.Path(path + "/secret") },
		"mount":          func(t *order, path string) { t.Mounts = []request.Path{request.Path(path)} },
		"scratch":        func(t *order, path string) { t.Write.ScratchDir = request.Path(path) },
		"partials":       func(t *order, path string) { t.Write.PartialDir = request.Path(path) },
		"partials below": func(t *order, path string) { t.Write.PartialSubdir = request.Path("../" + path) },
	} {
		t.Run(name, func(t *testing.T) {
			before := files{"link": "-> ../outside"}
			s := newSandbox(t, before)
			limits := Limits{Jail: s.jail()}
			for _, path := range []string{"../outside", "~/../outside", "link", s.base + "/outside"} {
				task := order{Dest: "."}
				set(&task, path)
				s.expectError(s.refusal(limits, func(conn protocol.Conn) { sendTask(conn, task) }), nil, "leads outside")
			}
			s.expectFiles(before)
		})
	}
}

func TestJailedServerFollowsNoLinksForAPull(t *testing.T) {
	s := newSandbox(t, files{"link": "-> ../outside"})
	task := order{Pull: true, Source: ".", Selection: request.Selection{FollowLinks: true}}
	err := s.refusal(Limits{Jail: s.jail()}, func(conn protocol.Conn) { sendTask(conn, task) })
	s.expectError(err, nil, wording.Error(problem.LinksNotFollowed).Error())
}

func TestJailedServerRefusesWhatWouldWriteThroughALinkOrASuffix(t *testing.T) {
	for words, set := range map[string]func(*order){
		wording.Error(problem.LinksNotFollowed).Error(): func(o *order) { o.Policy.KeepDirLinks = true },
		"may not have a slash":                          func(o *order) { o.Write.BackupSuffix = "/../../outside/secret" },
		"none that a server does":                       func(o *order) { o.Op = request.Hash },
	} {
		t.Run("", func(t *testing.T) {
			s, task := newSandbox(t, files{"secret": "-> ../outside"}), order{Dest: "."}
			set(&task)
			s.expectError(s.refusal(Limits{Jail: s.jail()}, func(conn protocol.Conn) { sendTask(conn, task) }), nil, words)
		})
	}
}

func TestListOfPathsMayNotClimb(t *testing.T) {
	s := newSandbox(t, nil)
	err := runServer(t, Limits{}, func(conn protocol.Conn) {
		conn.Send(&protocol.Paths{Paths: []string{"../outside/secret"}})
		conn.Send(&protocol.Task{Listed: true})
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
	s, m := &server{}, &protocol.Paths{}
	for _, name := range numbered(100) {
		m.Paths = append(m.Paths, name+strings.Repeat("/a", 1000))
	}
	var err error
	if got := allocatedBy(func() { err = errors.Join(s.take(m, 0), takeList(&protocol.Task{Listed: true}, s.paths)) }); err == nil && got > 16*s.held {
		t.Errorf("%d bytes were allocated for what counts as %d", got, s.held)
	}
}
