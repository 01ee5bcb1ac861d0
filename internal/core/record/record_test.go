package record

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
)

func TestStoredVersion1IsRead(t *testing.T) {
	want := Record{
		Dest: []byte("/backup/caf\xe9"), Root: meta.ID{Dev: 2049, Ino: 12}, RootBorn: meta.Time{Sec: 1700000000, Nsec: 1}, Scope: 1 << 63,
		Start: meta.Time{Sec: 1800000000, Nsec: 2}, End: meta.Time{Sec: 1800000009, Nsec: 3}, Clean: true, FlushedUpTo: meta.Time{Sec: 1800000008, Nsec: 4},
	}
	data, err := os.ReadFile("testdata/version1.record")
	testenv.Check(t, err)
	for _, stored := range [][]byte{data, want.encode(), append(want.encode(), "the end of a longer one"...)} {
		if got := decode(stored); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	for i := range data {
		damaged := slices.Clone(data)
		damaged[i] ^= 1
		if !reflect.DeepEqual(decode(data[:i]), Record{}) || !reflect.DeepEqual(decode(damaged), Record{}) {
			t.Fatalf("a record that is cut or damaged at byte %d was believed", i)
		}
	}
}

// place is a home, and a destination that holds one file.
type place struct {
	*testing.T
	home, dest string
}

func newPlace(t *testing.T) place {
	p := place{t, t.TempDir(), t.TempDir()}
	t.Setenv("HOME", p.home)
	t.Setenv("XDG_STATE_HOME", "")
	p.write("file")
	return p
}

func nowhere(string) bool { return false }

func (p place) write(name string) {
	testenv.Check(p, os.WriteFile(filepath.Join(p.dest, name), nil, 0o600))
}
func (p place) begin() *Run { return Begin(p.dest, 1, nowhere) }
func (p place) dir() string { return filepath.Join(p.home, ".local/state/ringsync") }

func flushed() Outcome { return Outcome{Clean: true, Flushed: true, LastChange: time.Now()} }

func (p place) isOnDisk(r *Run, name string) bool {
	st, err := fsx.Path(filepath.Join(p.dest, name)).Describe()
	testenv.Check(p, err)
	return r.OnDisk(st.Ctime)
}

func TestWhatTheNextRunTrusts(t *testing.T) {
	for name, c := range map[string]struct {
		then func(place)
		want bool
	}{
		"nothing":               {func(place) {}, true},
		"a run with no changes": {func(p place) { p.begin().End(Outcome{Clean: true, Flushed: true}) }, true},
		"a kill":                {func(p place) { p.begin() }, false},
		"a failure":             {func(p place) { p.begin().End(Outcome{Flushed: true, LastChange: time.Now()}) }, false},
		"a run with no flush":   {func(p place) { p.begin().End(Outcome{Clean: true}) }, false},
		"another selection":     {func(p place) { Begin(p.dest, 2, nowhere).End(flushed()) }, false},
		"a lost record":         {func(p place) { testenv.Check(p, os.RemoveAll(p.dir())) }, false},
		"no home":               {func(p place) { p.Setenv("HOME", "") }, false},
		"an open directory":     {func(p place) { testenv.Check(p, os.Chmod(p.dir(), 0o777)) }, false},
		"two runs at once": {func(p place) {
			first, second := p.begin(), p.begin()
			second.End(Outcome{Clean: true})
			first.End(flushed())
		}, false},
		"a clock that went back": {func(p place) {
			fileFor(p.dest, nowhere).update(func(r *Record) *Record { r.End.Sec += 3600; return r })
		}, false},
		"another directory at its path": {func(p place) {
			fileFor(p.dest, nowhere).update(func(r *Record) *Record { r.Root.Ino++; return r })
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			p.begin().End(flushed())
			c.then(p)
			if got := p.begin().OnDisk(meta.Time{Sec: 1, Nsec: 1}); got != c.want {
				t.Errorf("an old entry is on the disk: %v, want %v", got, c.want)
			}
		})
	}
}

func TestAWriteRightAfterTheRunIsNotTrusted(t *testing.T) {
	p := newPlace(t)
	for i := range 10 {
		p.begin().End(flushed())
		p.write(strconv.Itoa(i))
		if p.isOnDisk(p.begin(), strconv.Itoa(i)) {
			t.Fatal("it passed for flushed")
		}
	}
}

func TestRecordsArePrivateAndBounded(t *testing.T) {
	p := newPlace(t)
	p.begin().End(flushed())
	used := string(fileFor(p.dest, nowhere))
	for _, path := range []string{p.dir(), used} {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s is open to others, or %v", path, err)
		}
	}
	for i := range mostRecords {
		old := filepath.Join(p.dir(), strconv.Itoa(i)+suffix)
		testenv.Check(t, os.WriteFile(old, nil, 0o600))
		testenv.Check(t, os.Chtimes(old, time.Time{}, time.Unix(int64(i), 0)))
	}
	Begin(t.TempDir(), 1, nowhere)
	left, _ := os.ReadDir(p.dir())
	if _, err := os.Stat(used); len(left) != keptRecords || err != nil {
		t.Errorf("%d records are left; of one that was just used: %v", len(left), err)
	}
}

func TestNothingIsMadeWhereItDoesNotBelong(t *testing.T) {
	for name, begin := range map[string]func(place){
		"in the trees":   func(p place) { Begin(p.dest, 1, func(string) bool { return true }).End(flushed()) },
		"a missing home": func(p place) { p.Setenv("HOME", p.home+"/gone"); p.begin().End(flushed()) },
		"another's home": func(p place) {
			testenv.NeedRoot(p)
			testenv.Check(p, os.Chown(p.home, 1234, 1234))
			p.begin().End(flushed())
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			begin(p)
			if made, _ := os.ReadDir(p.home); len(made) > 0 {
				t.Errorf("it made %v", made)
			}
		})
	}
}

func TestDisksOfVersion1(t *testing.T) {
	var want Disks
	want.add("/mnt/backup/work", []string{"/mnt/backup"}, []string{"/mnt/\xff"})
	data, err := os.ReadFile("testdata/version1.disks")
	testenv.Check(t, err)
	if got := unframe[Disks](disksHeading, data); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
