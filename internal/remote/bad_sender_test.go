package remote

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/moby/sys/user"
	"golang.org/x/sys/unix"

	"ringsync/internal/core/source"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/model/text"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
	"ringsync/internal/request"
	"ringsync/internal/test/testenv"
	"ringsync/internal/wording"
	"ringsync/walk"
)

// deleting is a task that deletes with no guard in the way.
func deleting(selection request.Selection) order {
	task := order{Selection: selection}
	task.Policy.Delete = plan.Deletion{When: plan.After, Force: true}
	return task
}

func excluding(patterns ...string) (selection request.Selection) {
	for _, pattern := range patterns {
		selection.Rules = append(selection.Rules, request.Rule{Pattern: pattern})
	}
	return selection
}

func only(paths ...string) request.Selection {
	list := &walk.List{}
	for _, path := range paths {
		_ = list.Add(path)
	}
	return request.Selection{List: list}
}

// expectRefused wants a breach of the protocol that has the words, and no file made or deleted.
func expectRefused(t *testing.T, name string, m mockSender, task order, words string) {
	before := files{"extra": "old"}
	withEachReceiver(t, name, before, func(s *sandbox, receive receiveFrom) {
		s.expectError(receive(m, task), wire.ErrMalformed, words)
		s.expectFiles(before)
	})
}

func expectWalkRefused(t *testing.T, name string, walk messages, words string) {
	expectRefused(t, name, mockSender{walk: walk}, deleting(request.Selection{}), words)
}

// The other tests show something only if the mock is believed when it is honest.
func TestHonestSenderIsBelieved(t *testing.T) {
	withEachReceiver(t, "tree", files{"extra": "old"}, func(s *sandbox, receive receiveFrom) {
		walk := walkOf(listing(1, 0, []string{"dir"}, "a"), listing(2, 1, nil, "b"))
		testenv.Check(s, receive(mockSender{walk: walk}, deleting(request.Selection{})))
		s.expectFiles(files{"a": sent, "dir/b": sent})
	})
}

func TestNameMustBeOneComponent(t *testing.T) {
	for what, name := range map[string]string{
		"empty": "", "dot": ".", "parent": "..", "climbing": "../outside/secret", "slash": "a/b", "absolute": "/", "NUL": "a\x00b",
		"too long": strings.Repeat("n", protocol.MaxName+1),
	} {
		expectWalkRefused(t, "file "+what, walkOf(top(name)), "single component")
		expectWalkRefused(t, "directory "+what, walkOf(listing(1, 0, []string{name}), listing(2, 1, nil, "secret")), "single component")
	}
	expectWalkRefused(t, "in a failure", messages{&protocol.WalkFailure{Path: "../outside", Err: fs.ErrPermission}}, "below the root")
}

func TestNameMayComeOnlyOnce(t *testing.T) {
	parent := listing(1, 0, []string{"dir"})
	expectWalkRefused(t, "two files", walkOf(top("a", "a")), "a name twice")
	expectWalkRefused(t, "in two parts", messages{
		&protocol.Listing{Dir: 1, Head: top().Head, Names: []string{"a"}}, &protocol.Listing{Dir: 1, Names: []string{"a"}, NamesEnd: true},
	}, "a name twice")
	expectWalkRefused(t, "two entries", walkOf(with(top("a", "b"), func(l *protocol.Listing) { l.Entries[1].Position = 0 })), "came twice")
	expectWalkRefused(t, "two listings", walkOf(parent, listing(2, 1, nil), listing(3, 1, nil)), "came twice")
	expectWalkRefused(t, "two roots", messages{top(), &protocol.Leave{Dir: 1}, listing(2, 0, nil)}, "came twice")
}

func TestListingsMustFormATree(t *testing.T) {
	parent := listing(1, 0, []string{"dir"})
	for _, position := range []int64{-1, 1} {
		expectWalkRefused(t, "entry without a name", walkOf(with(top("a"), func(l *protocol.Listing) { l.Entries[0].Position = position })), "not in its listing")
	}
	expectWalkRefused(t, "more subdirectories than names", walkOf(with(top(), func(l *protocol.Listing) { l.Head.Subdirs = 1 })), "cannot be right")
	expectWalkRefused(t, "unknown parent", walkOf(parent, listing(2, 9, nil)), "parent's listing")
	expectWalkRefused(t, "no head", messages{&protocol.Listing{Dir: 1}}, "no open directory")
	expectWalkRefused(t, "entries before names", walkOf(with(top("a"), func(l *protocol.Listing) { l.NamesEnd = false })), "out of order")
	expectWalkRefused(t, "parent left first", messages{parent, listing(2, 1, nil), &protocol.Leave{Dir: 1}}, "left before its end")
	expectWalkRefused(t, "root never left", messages{top(), &protocol.WalkEnds{}}, "ended before")
	expectWalkRefused(t, "no root", messages{&protocol.WalkEnds{}}, "ended before")
}

func TestNothingGoesBelowASymlink(t *testing.T) {
	for name, c := range map[string]struct {
		root  *protocol.Listing
		words string
	}{
		"as the parent":               {top("link"), "parent's listing"},
		"with a directory's name":     {listing(1, 0, []string{"link"}, "link"), "a name twice"},
		"at a directory's position":   {with(top("link"), func(l *protocol.Listing) { l.Head.Subdirs = 1 }), "not in its listing"},
		"as the directory's own type": {with(top("link"), func(l *protocol.Listing) { l.Head.Inode = linkToOutside() }), "described wrongly"},
	} {
		c.root.Entries[0].Inode = linkToOutside()
		withEachReceiver(t, name, nil, func(s *sandbox, receive receiveFrom) {
			s.expectError(receive(mockSender{walk: walkOf(c.root, listing(2, 1, nil, "secret", "new"))}, order{}), wire.ErrMalformed, c.words)
		})
	}
}

func TestSymlinkFromAnEarlierRunIsNotFollowed(t *testing.T) {
	walk := walkOf(listing(1, 0, []string{"dir"}, "file"), listing(2, 1, nil, "secret"))
	links := files{"dir": "-> ../outside", "file": "-> ../outside/secret"}
	withEachReceiver(t, "in the destination", links, func(s *sandbox, receive receiveFrom) {
		task := deleting(request.Selection{})
		task.Policy.Compare.Method = plan.ByContent
		testenv.Check(s, receive(mockSender{walk: walk}, task))
		s.expectFiles(files{"dir/secret": sent, "file": sent})
	})
	withEachReceiver(t, "in a reference", files{"old/dir": "-> ../../outside", "old/file": "-> ../../outside/secret"}, func(s *sandbox, receive receiveFrom) {
		task := order{Dest: "/new"}
		task.Write.LinkDests, task.Policy.Compare.Method = []request.Path{"../old"}, plan.ByContent
		walk := walkOf(listing(1, 0, []string{"dir"}), with(listing(2, 1, nil, "secret"), func(l *protocol.Listing) { l.Entries[0].Inode.Stat.Size = int64(len("secret")) }))
		testenv.Check(s, receive(mockSender{walk: walk}, task))
		s.expectFiles(files{"old/dir": "-> ../../outside", "old/file": "-> ../../outside/secret", "new/dir/secret": sent})
	})
	withEachReceiver(t, "among the backups", files{"backups/dir": "-> ../../outside", "new/dir/secret": "old"}, func(s *sandbox, receive receiveFrom) {
		task := order{Dest: "/new"}
		task.Write.BackupDir = "../backups"
		err := receive(mockSender{walk: walk}, task)
		if got := readFiles(s, s.tree); got["backups/dir/secret"] != "old" && (err == nil || got["new/dir/secret"] != "old") {
			s.Errorf("the old file is lost: %q, %v", got, err)
		}
	})
}

func TestReceiverAppliesTheSelectionAgain(t *testing.T) {
	inDir := walkOf(listing(1, 0, []string{"dir"}), listing(2, 1, nil, "b.key"))
	for name, c := range map[string]struct {
		selection request.Selection
		walk      messages
	}{
		"excluded file":            {excluding("*.key"), walkOf(top("a", "b.key"))},
		"excluded file below":      {excluding("/dir/*.key"), inDir},
		"excluded directory":       {excluding("dir/"), inDir},
		"file not in the list":     {only("a"), walkOf(top("a", "b"))},
		"below a listed directory": {only("dir"), inDir},
	} {
		expectRefused(t, name, mockSender{walk: c.walk}, deleting(c.selection), "not selected")
	}
}

func TestSenderCannotWidenDeletion(t *testing.T) {
	before := files{"extra": "old", "dir/extra": "old"}
	withEachReceiver(t, "by calling listed directories whole", before, func(s *sandbox, receive receiveFrom) {
		walk := walkOf(listing(1, 0, []string{"dir"}), listing(2, 1, nil, "a"))
		testenv.Check(s, receive(mockSender{walk: walk}, deleting(only("dir/a"))))
		s.expectFiles(files{"extra": "old", "dir/extra": "old", "dir/a": sent})
	})
	t.Run("by making a file of a listed path's parent", func(t *testing.T) { // a client that pushes writes the list itself
		s := newSandbox(t, before)
		s.expectError(s.pull(mockSender{walk: walkOf(top("dir"))}, deleting(only("dir/a"))), wire.ErrMalformed, "")
		s.expectFiles(before)
	})
	withEachReceiver(t, "by making a file of an excluded directory", before, func(s *sandbox, receive receiveFrom) {
		s.expectError(receive(mockSender{walk: walkOf(top("dir"))}, deleting(excluding("dir/", "/extra"))), nil, "")
		s.expectFiles(before)
	})
	withEachReceiver(t, "by leaving out what is excluded", before, func(s *sandbox, receive receiveFrom) {
		testenv.Check(s, receive(mockSender{walk: walkOf(top("a"))}, deleting(excluding("extra"))))
		s.expectFiles(files{"extra": "old", "dir/extra": "old", "a": sent})
	})
	withEachReceiver(t, "by listing nothing", before, func(s *sandbox, receive receiveFrom) {
		task := deleting(request.Selection{})
		task.Policy.Delete.Force = false
		s.expectError(receive(mockSender{walk: walkOf(top())}, task), nil, "--force-delete")
		s.expectFiles(before)
	})
	task := deleting(request.Selection{})
	task.Dest = "/elsewhere"
	expectRefused(t, "by sending a task", mockSender{walk: messages{task.task()}}, order{}, "out of turn")
	expectWalkRefused(t, "by listing names in a skipped mount", walkOf(with(top("a"), func(l *protocol.Listing) { l.Head.Coverage = source.OtherMount })), "cannot be right")
}

func TestSingleFileIsNamedByTheUser(t *testing.T) {
	withEachReceiver(t, "offered under another name", files{".profile": "old"}, func(s *sandbox, receive receiveFrom) {
		testenv.Check(s, receive(mockSender{file: ".profile", walk: walkOf(top(".profile"))}, order{}))
		s.expectFiles(files{".profile": "old", "wanted": sent})
	})
	for name, walk := range map[string]messages{
		"listed under another name": walkOf(top("extra")),
		"listed with another":       walkOf(top("wanted", "extra")),
		"listed as a directory":     walkOf(listing(1, 0, []string{"wanted"}), listing(2, 1, nil, "a")),
	} {
		expectRefused(t, name, mockSender{file: "wanted", walk: walk}, order{}, "the one file")
	}
	expectRefused(t, "offered as a path", mockSender{file: "../outside/secret"}, order{}, "described wrongly")
	withEachReceiver(t, "offered as a directory", files{"copy": "old"}, func(s *sandbox, receive receiveFrom) {
		s.expectError(receive(mockSender{walk: walkOf(top("a"))}, order{Dest: "/copy"}), nil, "the source is not")
		s.expectFiles(files{"copy": "old"})
	})
}

// The next run would follow it, as it does any operand.
func TestDestinationItselfNeverBecomesASymlink(t *testing.T) {
	link := with(top("wanted"), func(l *protocol.Listing) { l.Entries[0].Inode = linkToOutside() })
	expectRefused(t, "by the listing", mockSender{file: "wanted", walk: walkOf(link)}, order{Dest: "/copy"}, "")

	withEachReceiver(t, "by a second look", nil, func(s *sandbox, receive receiveFrom) {
		looks := 0
		m := mockSender{file: "wanted", walk: walkOf(top("wanted")), deliver: func(d delivery) messages {
			if d.reply.Inode = linkToOutside(); looks == 0 {
				d.reply.Err = problem.Changing
			}
			looks++
			return messages{d.reply}
		}}
		s.expectError(receive(m, order{Dest: "/copy"}), nil, "")
		s.expectFiles(nil)
	})
}

func TestOnlyWhatWasAskedForIsAccepted(t *testing.T) {
	for name, change := range map[string]func(delivery) messages{
		"another request":        func(d delivery) messages { return deliver(d.begin.Request + 1).all() },
		"content unannounced":    func(d delivery) messages { return messages{d.content, d.reply} },
		"a reply alone":          func(d delivery) messages { return messages{d.reply} },
		"less than announced":    func(d delivery) messages { d.begin.Size++; d.begin.Data++; return d.all() },
		"another size":           func(d delivery) messages { d.reply.Size++; return d.all() },
		"a piece twice":          func(d delivery) messages { return messages{d.begin, d.content, d.content, d.reply} },
		"starting over for ever": func(d delivery) messages { return messages{d.begin, d.begin, d.begin} },
		"a symlink for a file":   func(d delivery) messages { d.reply.Inode = linkToOutside(); return d.all() },
	} {
		expectRefused(t, name, mockSender{walk: walkOf(top("a")), deliver: change}, deleting(request.Selection{}), "not asked for")
	}
	dryRun := order{}
	dryRun.Write.DryRun = true
	expectRefused(t, "content in a dry run", mockSender{walk: walkOf(top("a")), deliver: delivery.all}, dryRun, "not asked for")
	expectWalkRefused(t, "content without a request", deliver(1).all(), "not asked for")
	expectWalkRefused(t, "an answer", messages{&protocol.Answer{Number: 99}}, "not asked")
	expectWalkRefused(t, "a second offer", messages{new(mockSender).offer()}, "out of turn")
	expectWalkRefused(t, "a second walk", messages{&protocol.WalkBegins{}}, "out of turn")
	expectWalkRefused(t, "a request", messages{&protocol.Requests{Dir: ".", Items: []protocol.Request{{Name: "extra", Open: true, Content: true}}}}, "out of turn")
}

func TestWrongDigestPublishesNothing(t *testing.T) {
	before := files{"a": "old"}
	withEachReceiver(t, "new and replaced", before, func(s *sandbox, receive receiveFrom) {
		m := mockSender{walk: walkOf(listing(1, 0, []string{"dir"}, "a", "b"), listing(2, 1, nil, "c"))}
		m.deliver = func(d delivery) messages { d.content.Data[0]++; return d.all() }
		replacing := order{}
		replacing.Policy.Existing.Overwrite = true
		s.expectError(receive(m, replacing), nil, wording.Error(problem.Garbled).Error())
		s.expectFiles(before)
	})
}

func TestLinkThatEndsInsideAFileChangesNothing(t *testing.T) {
	before := files{"a": "old", "extra": "old"}
	withEachReceiver(t, "before the reply", before, func(s *sandbox, receive receiveFrom) {
		m := mockSender{walk: walkOf(top("a")), hangsUp: true, deliver: func(d delivery) messages { return d.all()[:2] }}
		s.expectError(receive(m, deleting(request.Selection{})), nil, "")
		s.expectFiles(before)
	})
}

func TestTooManyOpenDirectories(t *testing.T) {
	names := numbered(protocol.MaxOpen + 1)
	walk := messages{listing(1, 0, names)}
	for i := range names {
		walk = append(walk, &protocol.Listing{Dir: uint64(2 + i), Head: &protocol.Head{Parent: 1, Position: i, Inode: inode(meta.Directory)}})
	}
	expectWalkRefused(t, "unfinished", walk, "too many are open")
	expectWalkRefused(t, "too long a list", walkOf(top(slices.Repeat([]string{"a"}, wire.MaxItems+1)...)), "list is too long")
}

func numbered(count int) (names []string) {
	for i := range count {
		names = append(names, strconv.Itoa(i))
	}
	return names
}

const hostileWords = "\x1b]0;title\a\r\n\u009b2J\xff"

func expectEscaped(t testing.TB, printed string) {
	t.Helper()
	if !strings.Contains(printed, "title") || !utf8.ValidString(printed) || strings.ContainsFunc(printed, unicode.IsControl) {
		t.Errorf("it would print %q", printed)
	}
}

func TestSendersWordsAreEscaped(t *testing.T) {
	failure := &protocol.WalkFailure{Op: hostileWords, Path: hostileWords, Err: errors.New(hostileWords)}
	for name, m := range map[string]mockSender{
		"in a walk":  {walk: slices.Insert(walkOf(top()), 1, protocol.Message(failure))},
		"in a reply": {walk: walkOf(top(hostileWords)), deliver: func(d delivery) messages { d.reply.Err = failure.Err; return messages{d.reply} }},
	} {
		withEachReceiver(t, name, nil, func(s *sandbox, receive receiveFrom) {
			err := receive(m, order{})
			if s.expectError(err, nil, ""); err != nil {
				expectEscaped(s, text.Error(err))
			}
		})
	}
}

func TestOwnerThatChownWouldIgnoreIsRefused(t *testing.T) {
	expectWalkRefused(t, "user", walkOf(with(top("a"), func(l *protocol.Listing) { l.Entries[0].Inode.Stat.UID = math.MaxUint32 })), "no owner")
	expectWalkRefused(t, "group", walkOf(with(top(), func(l *protocol.Listing) { l.Head.Inode.Stat.GID = math.MaxUint32 })), "no owner")
}

func TestOwnerKeepsItsNumberUnlessItsNameIsKnown(t *testing.T) {
	testenv.NeedRoot(t)
	const far = 54321
	daemon, err := user.LookupUser("daemon")
	testenv.Check(t, err)
	for _, c := range []struct {
		name    string
		numeric bool
		want    int
	}{{"no-such-user", false, far}, {"root", false, far}, {"daemon", false, daemon.Uid}, {"daemon", true, far}} {
		withEachReceiver(t, c.name, nil, func(s *sandbox, receive receiveFrom) {
			m := mockSender{walk: append(messages{&protocol.Owner{ID: far, Name: c.name}}, walkOf(top("a"))...)}
			m.deliver = func(d delivery) messages { d.reply.Inode.Stat.UID = far; return d.all() }
			testenv.Check(s, receive(m, order{NumericIDs: c.numeric}))
			var st unix.Stat_t
			if err := unix.Stat(s.tree+"/a", &st); err != nil || int(st.Uid) != c.want {
				s.Errorf("the owner is %d, want %d: %v", st.Uid, c.want, err)
			}
		})
	}
}
