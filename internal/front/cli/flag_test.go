package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestRowsNameOnlyFlagsThatExist(t *testing.T) {
	root := rootCommand(testApp())
	known := everySpelling(root)
	for _, command := range slices.Concat(root.Subcommands, root.Command("lab").Subcommands) {
		own := flagSpellings(command)
		if slices.Sort(own); len(slices.Compact(slices.Clone(own))) != len(own) {
			t.Errorf("%s has a flag twice: %q", command.Name, own)
		}
		for _, f := range rowsOf(command) {
			for name := range strings.FieldsSeq(f.needs + " " + f.contradicts) {
				if !slices.Contains(known, "--"+name) {
					t.Errorf("%s --%s names --%s", command.Name, f.name(), name)
				}
			}
		}
	}
}

func TestWatchHasEveryFlagOfSyncThatIsNotForOneRun(t *testing.T) {
	root := rootCommand(testApp())
	lacking := slices.DeleteFunc(rowsOf(root.Command("sync")), func(f *flag) bool { return hasFlag(root.Command("watch"), f.name()) })
	var names []string
	for _, f := range lacking {
		names = append(names, f.name())
	}
	if want := []string{"dry-run", "also", "retries", "io-stats", "trace", "timeline"}; !slices.Equal(names, want) {
		t.Errorf("watch lacks %q, want %q", names, want)
	}
}
