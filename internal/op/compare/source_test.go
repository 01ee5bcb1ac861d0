package compare_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/core/source"
	"ringsync/internal/op/compare"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/operand"
	"ringsync/verify"
	"ringsync/walk"
)

// makeTrees runs a script in a directory that holds src and dst, and gives all that it made one date.
func makeTrees(t *testing.T, script string) (src, dst string) {
	top := t.TempDir()
	testenv.Run(t, "sh", "-ec", `cd "$0"; umask 022; mkdir src dst`+"\n"+script+"\nfind . -exec touch -h -d @1000000000 {} +", top)
	return top + "/src", top + "/dst"
}

const everyDifference = `
cd src
mkdir -p deep/er gone was-dir dir-mode
for f in same content size missing type mode time deep/er/same deep/er/content gone/file was-dir/file; do echo one >$f; done
ln -s same link; ln -s same target; mkfifo fifo
cp -a . ../dst; cd ../dst
echo two >content; echo two >deep/er/content; echo longer >size
rm -r missing gone type was-dir target
mkdir type extra-dir; touch was-dir extra extra.o; ln -s other target
chmod 600 mode; chmod 700 dir-mode
mkdir kept; touch kept/x.o
cd ..`

// outcome is all that a comparison tells its caller.
type outcome struct {
	lines   []string
	summary compare.Summary
	err     error
}

func (o *outcome) warn(message string) { o.lines = append(o.lines, "warning "+message) }

func (o *outcome) add(f compare.Finding) {
	if f.Err != nil {
		f.Detail = f.Err.Error()
	}
	o.lines = append(o.lines, strings.Join(strings.Fields(fmt.Sprint(f.Kind, " ", f.Path, " ", f.Detail)), " "))
}

// expect takes the beginning of each line.
func (o *outcome) expect(t *testing.T, want ...string) {
	t.Helper()
	slices.Sort(o.lines)
	want = slices.Sorted(slices.Values(want))
	if o.err != nil || !slices.EqualFunc(o.lines, want, strings.HasPrefix) {
		t.Errorf("got %q, %v\nwant %q", o.lines, o.err, want)
	}
}

func withSource(ctx context.Context, t *testing.T, src, dst string, opts compare.Options, wrap func(source.Source) source.Source) *outcome {
	t.Helper()
	pair, err := operand.Resolve(src, dst)
	testenv.Check(t, err)
	opts.Select, err = pair.Narrow(opts.Select)
	testenv.Check(t, err)
	local, err := source.Open(source.Options{Root: pair.SrcDir, Select: opts.Select, Xattrs: true})
	testenv.Check(t, err)
	defer local.Close()
	root, err := fsx.OpenRoot(pair.DstDir)
	testenv.Check(t, err)
	defer func() { testenv.Check(t, unix.Close(root)) }()

	o := &outcome{}
	var files, bytes atomic.Int64
	opts.Warn, opts.Progress = o.warn, func(f, b int64) { files.Add(f); bytes.Add(b) }
	pair.SrcDir = "/never/opened"
	o.summary, o.err = compare.WithSource(ctx, wrap(local), pair, root, opts, o.add)
	if files.Load() != o.summary.Files || bytes.Load() != o.summary.Bytes {
		t.Errorf("progress was %d files and %d bytes, the summary %+v", files.Load(), bytes.Load(), o.summary)
	}
	return o
}

func asItIs(src source.Source) source.Source { return src }

// expectOfAll holds verify.Trees, a prompt source and a late one to the same outcome.
func expectOfAll(t *testing.T, src, dst string, opts compare.Options, want ...string) {
	t.Helper()
	trees := &outcome{}
	opts.Jobs, opts.Warn = 3, trees.warn
	summary, err := verify.Trees(t.Context(), src, dst, verify.Options(opts), func(f verify.Finding) {
		trees.add(compare.Finding{Kind: compare.Kind(f.Kind), Path: f.Path, Detail: f.Detail, Err: f.Err})
	})
	trees.summary, trees.err = compare.Summary(summary), err
	trees.expect(t, want...)
	for _, wrap := range []func(source.Source) source.Source{asItIs, late{}.wrap} {
		got := withSource(t.Context(), t, src, dst, opts, wrap)
		slices.Sort(got.lines)
		if got.err != nil || got.summary != trees.summary || !slices.Equal(got.lines, trees.lines) {
			t.Errorf("WithSource: %+v\nTrees: %+v", got, trees)
		}
	}
}

// late makes a source complete each request only at the second Drain.
type late struct{ learnErr, closeErr error }

func (l late) wrap(src source.Source) source.Source { return lateSource{src, l} }

type lateSource struct {
	source.Source
	late
}

func (s lateSource) Walk() (source.Walk, error) {
	pass, err := s.Source.Walk()
	return lateWalk{pass, s.late}, err
}

type lateWalk struct {
	source.Walk
	late
}

func (w lateWalk) NewReader(ctx context.Context, onCopy func(int)) source.Reader {
	return &lateReader{Reader: w.Walk.NewReader(ctx, onCopy), late: w.late}
}

type lateReader struct {
	source.Reader
	late
	asked, due []*source.Request
}

func (r *lateReader) Learn(request *source.Request) { r.asked = append(r.asked, request) }
func (r *lateReader) Close() error                  { return errors.Join(r.Reader.Close(), r.closeErr) }

func (r *lateReader) Drain() {
	for _, request := range r.due {
		if request.Result.Err = r.learnErr; r.learnErr != nil {
			request.Done()
		} else {
			r.Reader.Learn(request)
		}
	}
	r.due, r.asked = r.asked, nil
}

func TestEveryDifference(t *testing.T) {
	src, dst := makeTrees(t, everyDifference)
	testenv.Run(t, "touch", dst+"/time")
	want := []string{
		"differs content content", "differs deep/er/content content", "differs size 7 bytes, not 4",
		"differs target link target", "differs type a directory, not a file", "differs was-dir not a directory",
		"missing gone", "missing gone/file", "missing missing", "missing was-dir/file",
	}
	expectOfAll(t, src, dst, compare.Options{}, want...)

	want = append(want, "differs dir-mode ", "differs mode ", "differs time ", "extra extra", "extra extra-dir")
	expectOfAll(t, src, dst, compare.Options{Strict: true}, append(want, "extra extra.o", "extra kept")...)

	rules := &filter.Rules{}
	testenv.Check(t, rules.Exclude("*.o"))
	expectOfAll(t, src, dst, compare.Options{Strict: true, Select: walk.Options{Filter: rules}}, want...)

	list := &walk.List{}
	testenv.Check(t, list.Add("deep/er/content"))
	expectOfAll(t, src, dst, compare.Options{Strict: true, Select: walk.Options{List: list}}, "differs deep/er/content content")
}

func TestBrokenHardLink(t *testing.T) {
	src, dst := makeTrees(t, "echo one | tee src/a dst/a >dst/b; ln src/a src/b")
	withSource(t.Context(), t, src, dst, compare.Options{Strict: true}, asItIs).expect(t, "differs ")
}

func TestXattrs(t *testing.T) {
	src, dst := makeTrees(t, "mkdir src/dir; touch src/file src/same; cp -a src/. dst")
	for _, path := range []string{src + "/dir", src + "/file", src + "/same", dst + "/same"} {
		if err := unix.Setxattr(path, "user.note", []byte("x"), 0); err != nil {
			testenv.Skip(t, "no xattrs: "+err.Error())
		}
	}
	expectOfAll(t, src, dst, compare.Options{})
	expectOfAll(t, src, dst, compare.Options{Strict: true}, "differs dir ", "differs file ")
}

func TestSingleFile(t *testing.T) {
	src, dst := makeTrees(t, "echo one | tee src/a src/b dst/a >dst/renamed; echo two >dst/other")
	for _, strict := range []bool{false, true} {
		opts := compare.Options{Strict: strict}
		expectOfAll(t, src+"/a", dst, opts)
		expectOfAll(t, src+"/a", dst+"/renamed", opts)
		expectOfAll(t, src+"/a", dst+"/other", opts, "differs other content")
		expectOfAll(t, src+"/b", dst, opts, "missing b")
	}
}

func TestWeakProofs(t *testing.T) {
	src, dst := makeTrees(t, "")
	expectOfAll(t, src, dst, compare.Options{}, "failed source ")
	src, dst = makeTrees(t, "echo one >src/a; ln src/a dst/a")
	expectOfAll(t, src, dst, compare.Options{}, "failed 1 of the files")
}

func TestSourceIsNoCopyOfItself(t *testing.T) {
	src, dst := makeTrees(t, "mkdir src/inner; echo one >src/a")
	withSource(t.Context(), t, src, src, compare.Options{}, asItIs).expect(t, "failed check "+src+": it is the source itself")
	withSource(t.Context(), t, src+"/a", src, compare.Options{}, asItIs).expect(t, "failed check "+src+"/a: it is the source itself")
	for place, apart := range map[string]bool{src: false, src + "/inner": false, dst: true} {
		if err := compare.CheckApart(operand.Pair{SrcDir: src, DstDir: place}, src, walk.Options{}); (err == nil) != apart {
			t.Errorf("CheckApart of %s: %v", place, err)
		}
	}
}

func TestRulesAreReadInTheCopy(t *testing.T) {
	src, dst := makeTrees(t, "mkdir -p src/a/b; echo '- *.o' >src/a/rules; cp -a src/. dst; touch dst/x.o dst/a/b/x.o")
	rules := &filter.Rules{}
	testenv.Check(t, rules.Add("dir-merge rules", nil))
	opts := compare.Options{Strict: true, Select: walk.Options{Filter: rules}}
	expectOfAll(t, src, dst, opts, "extra x.o")

	testenv.Check(t, os.WriteFile(filepath.Join(dst, "a/rules"), []byte("no rule\n"), 0o644))
	withSource(t.Context(), t, src, dst, opts, asItIs).expect(t, "differs a/rules", "extra x.o", "failed read the rules in "+dst+"/a")
}

func TestFailuresOfTheSource(t *testing.T) {
	src, dst := makeTrees(t, "mkdir src/dir; echo one >src/dir/a; cp -a src/. dst")
	withSource(t.Context(), t, src, dst, compare.Options{}, late{learnErr: unix.EIO}.wrap).expect(t, "failed read "+src+"/dir/a: input/output error")
	if got := withSource(t.Context(), t, src, dst, compare.Options{}, late{closeErr: fs.ErrClosed}.wrap); !errors.Is(got.err, fs.ErrClosed) {
		t.Errorf("a reader that fails to close gave %+v", got)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if got := withSource(ended, t, src, dst, compare.Options{}, asItIs); !errors.Is(got.err, context.Canceled) || got.lines != nil {
		t.Errorf("a cancelled comparison gave %+v", got)
	}
}
