package promises

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ringsync/internal/test/testenv"
)

func TestJSONFields(t *testing.T) {
	lines := append(declaredFields(t, "doctor"), declaredFields(t, "bench")...)

	dir := t.TempDir()
	testenv.Run(t, "sh", "-ec", `
		cd "$0"
		mkdir -p s/dir old
		echo new >s/file
		echo older >old/file
		echo extra >old/extra
		ln -s "$(printf 'to\377')" "s/$(printf 'link\377')"
		touch -d @1 old old/file`, dir)
	src, old, fresh := dir+"/s", dir+"/old", dir+"/new"
	for _, args := range [][]string{
		{"sync", "-v", src, fresh}, {"sync", "--no-clobber", src, old}, {"verify", "--strict", src, old}, {"scan", src}, {"hash", src, "-o", dir + "/sums"},
		{"diff", src, old}, {"sync", src, old, "--also", fresh}, {"snapshot", src, dir + "/snapshots"}, {"move", fresh, dir + "/moved"},
	} {
		out, _ := run(append(args, "--json")...)
		lines = append(lines, printedFields(t, args[0], out)...)
	}
	expectListed(t, "json.txt", lines)
}

// printedFields names each field in the output, with the type of its line and of its value.
func printedFields(t *testing.T, command, out string) (lines []string) {
	for line := range strings.Lines(out) {
		var object map[string]any
		testenv.Check(t, json.Unmarshal([]byte(line), &object))
		for name, value := range object {
			kind := strings.Replace(fmt.Sprintf("%T", value), "float64", "number", 1)
			lines = append(lines, fmt.Sprintf("%s %s.%s %s", command, object["type"], name, kind))
		}
	}
	return lines
}

var jsonTag = regexp.MustCompile("`json:\"(\\w+)")

// declaredFields reads the source of a command whose output depends on the machine.
func declaredFields(t *testing.T, command string) (lines []string) {
	files, err := filepath.Glob(filepath.Join("..", command, "*.go"))
	testenv.Check(t, err)
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		source, err := os.ReadFile(file)
		testenv.Check(t, err)
		for _, match := range jsonTag.FindAllStringSubmatch(string(source), -1) {
			lines = append(lines, command+" "+match[1])
		}
	}
	return lines
}
