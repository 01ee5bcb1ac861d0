package filter

import (
	"io"
	"reflect"
	"strings"
	"testing"
)

func TestRulesSurviveAsLines(t *testing.T) {
	open := func(string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader("- merged\n: inner\n")), nil
	}
	for _, given := range []string{
		"- *.o", "-_two words", "+! */", "hide,p /x/", "P  spaced", "-x user.*", "- new\nline", "-C", ".s list", ".- list", ":C", ":en+r ../.rules", "dir-merge /.rsync-filter",
	} {
		var rules Rules
		if err := rules.Add(given, open); err != nil {
			t.Fatal(err)
		}
		if again, err := FromLines(rules.Lines(), false, CVS{}); err != nil || !reflect.DeepEqual(again, &rules) {
			t.Errorf("%q became %q, which reads otherwise (%v)", given, rules.Lines(), err)
		}
	}
}

func TestLinesMergeNoFile(t *testing.T) {
	if _, err := FromLines([]string{". lines_test.go"}, false, CVS{}); err == nil || !strings.Contains(err.Error(), "unsupported") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyRulesBeforeADirMergeAreCertain(t *testing.T) {
	rules, err := FromLines([]string{"- early", ": .rules", "- late"}, false, CVS{})
	if err != nil {
		t.Fatal(err)
	}
	if certain := rules.BeforeFiles(); !certain.Excludes("early", false) || certain.Excludes("late", false) || certain.ReadsFiles() {
		t.Errorf("got %q", certain.Lines())
	}
}
