package packaging_test

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestLinksInTheInstalledManualResolve(t *testing.T) {
	dir := t.TempDir() + "/doc"
	testenv.Run(t, "./manual.sh", dir)
	manual, targets, pages := os.DirFS(dir), map[string]bool{}, map[string]string{}
	fenced := regexp.MustCompile("(?ms)^ *```.*?^ *```")
	testenv.Check(t, fs.WalkDir(manual, ".", func(name string, _ fs.DirEntry, err error) error {
		_, _ = os.Stat("../" + name) // or go test, which cannot see what the script reads, would keep an old result
		if targets[name] = true; err != nil || path.Ext(name) != ".md" {
			return err
		}
		content, err := fs.ReadFile(manual, name)
		pages[name] = fenced.ReplaceAllString(string(content), "")
		for anchor := range anchorsIn(pages[name]) {
			targets[name+"#"+anchor] = true
		}
		return err
	}))

	checked, link := 0, regexp.MustCompile(`\]\(([^\s):#]*)(#[^\s)]*)?\)`) // one with a colon leads elsewhere
	for name, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			file := name
			if match[1] != "" {
				file = path.Join(path.Dir(name), match[1])
			}
			if checked++; !targets[file+match[2]] {
				t.Errorf("%s links to %s, which the packages lack", name, file+match[2])
			}
		}
	}
	if checked == 0 || pages["CHANGELOG.md"] == "" {
		t.Errorf("the manual has %d links, or no changelog", checked)
	}

	units, err := filepath.Glob("systemd/*")
	testenv.Check(t, err)
	for _, unit := range units {
		content, err := os.ReadFile(unit)
		testenv.Check(t, err)
		for _, match := range regexp.MustCompile(`/usr/share/doc/ringsync/(\S+)`).FindAllStringSubmatch(string(content), -1) {
			if !targets[match[1]] {
				t.Errorf("%s names %s, which the packages lack", unit, match[0])
			}
		}
	}
}

// anchorsIn spells a page's headings as GitHub does.
func anchorsIn(page string) map[string]bool {
	anchors, dropped := map[string]bool{}, regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		first := strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
		anchor := first
		for n := 1; anchors[anchor]; n++ {
			anchor = first + "-" + strconv.Itoa(n)
		}
		anchors[anchor] = true
	}
	return anchors
}
