package ignore

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"ringsync/internal/test/testenv"
	"ringsync/walk"
)

func git(t *testing.T, dir, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + dir}
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != 1 { // which says that nothing is ignored
		testenv.Check(t, err)
	}
	return string(out)
}

type randomTree struct {
	*testing.T
	random *rand.Rand
}

func (r randomTree) pick(from ...string) string { return from[r.random.IntN(len(from))] }

func (r randomTree) name() string {
	return r.pick("a", "b", "ab", "a.o", "B", "a ", " a", "#a", "!a", "*", "[a", `a\`, "a\r", "é", "-", "]", "1")
}

func (r randomTree) rules() []byte {
	content := r.pick("", "", "\xef\xbb\xbf")
	for range 1 + r.random.IntN(5) {
		content += r.pick("", "", "!") + r.pick("", "", "/")
		for more := true; more; {
			content += r.pick(r.name(), r.name(), "a", "b", "*", "**", "**", "***", "?", "??", "a*", "*.o", "**b", "*a*", "", `a\ `, `a\\`, `\#a`, `\!a`, `\*`,
				"[ab]", "[!a]", "[^a-b]", "[]-]", "[b-a]", "[a/b]", `[\]]`, "[[:upper:][:digit:]]", "[[:bad:]]", "[[:a]", "a[\r]", "[a-]")
			if more = r.random.IntN(3) == 0; more {
				content += "/"
			}
		}
		content += r.pick("", "", "", "/", " ", "  ", "/ ", "\t") + r.pick("\n", "\n", "\r\n")
	}
	return []byte(strings.TrimSuffix(content, r.pick("", "\n")))
}

func (r randomTree) fill(dir string, depth int) {
	testenv.Check(r, os.MkdirAll(dir, 0o755))
	if r.random.IntN(3) > 0 {
		testenv.Check(r, os.WriteFile(dir+"/.gitignore", r.rules(), 0o644))
	}
	for range 5 {
		entry := dir + "/" + r.pick(r.name(), r.name(), "a", "b")
		if _, err := os.Lstat(entry); err == nil {
			continue
		}
		if depth > 0 && r.random.IntN(2) == 0 {
			r.fill(entry, depth-1)
		} else {
			testenv.Check(r, os.WriteFile(entry, nil, 0o644))
		}
	}
}

func selected(t *testing.T, root string, rules walk.Filter) map[string]bool {
	t.Helper()
	paths := map[string]bool{}
	testenv.Check(t, walk.Each(t.Context(), root, walk.Options{Filter: rules}, 1, func(path string, _ *unix.Stat_t, err error) {
		if paths[path] = true; err != nil {
			t.Error(err)
		}
	}))
	return paths
}

func TestAgreesWithGitOnRandomTrees(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Skip(t, "needs git")
	}
	for seed := range uint64(30) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			r, top := randomTree{t, rand.New(rand.NewPCG(seed, 0))}, t.TempDir()
			r.fill(top, 3)
			var all []string
			for path := range selected(t, top, nil) {
				all = append(all, path)
			}
			git(t, top, "", "init", "-q", "--template=")
			testenv.Check(t, os.Mkdir(top+"/.git/info", 0o755))
			testenv.Check(t, os.WriteFile(top+"/.git/info/exclude", r.rules(), 0o644))
			ignored := map[string]bool{}
			fields := strings.Split(git(t, top, strings.Join(all, "\x00"), "check-ignore", "-z", "--stdin", "-v", "-n"), "\x00")
			for ; len(fields) >= 4; fields = fields[4:] { // file, line, pattern, path
				ignored[fields[3]] = fields[2] != "" && fields[2][0] != '!'
			}

			// Each directory that git would enter is also tried as the source.
			for _, root := range append(all, ".") {
				if info, _ := os.Stat(top + "/" + root); !info.IsDir() || ignored[root] {
					continue
				}
				got := selected(t, top+"/"+root, Options{Git: true}.Extend(nil))
				for _, path := range all {
					if rest, _ := filepath.Rel(root, path); filepath.IsLocal(rest) && rest != "." && got[rest] == ignored[path] {
						t.Fatalf("from %q, %q is selected: %v; git ignores it: %v", root, path, got[rest], ignored[path])
					}
				}
			}
		})
	}
}

func TestReadsNothingOutsideItsBounds(t *testing.T) {
	top := t.TempDir()
	for name, content := range map[string]string{
		".git/HEAD": "", ".git/info/exclude": "b", ".gitignore": "a", "in/src/a": "", "in/src/linked/b": "", "in/src/linked/.git": "gitdir: ../../../.git\n",
	} {
		testenv.Check(t, os.MkdirAll(filepath.Dir(top+"/"+name), 0o755))
		testenv.Check(t, os.WriteFile(top+"/"+name, []byte(content), 0o644))
	}
	for within, want := range map[string]bool{"": false, top + "/in": true, top + "/in/src": true} {
		if got := selected(t, top+"/in/src", Options{Git: true, Within: within}.Extend(nil)); got["a"] != want || got["linked/b"] != want {
			t.Errorf("within %q: %v", within, got)
		}
	}
}
