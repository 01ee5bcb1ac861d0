package argv

import (
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for command, want := range map[string][2]string{ // like a shell, and like rsync
		` ssh  -l CORP\ann `: {`ssh|-l|CORP\ann`, `ssh|-l|CORP\ann`},
		`ssh -i my\ key`:     {`ssh|-i|my key`, `ssh|-i|my\|key`},
		`a "b 'c'"d '' #e`:   {`a|b 'c'd||#e`, `a|b 'c'd||#e`},
		`a 'it''s' b\\c`:     {`a|its|b\c`, `a|it's|b\\c`},
		`a 'b\' c\`:          {`a|b\|c\`, `a|b\|c\`},
		`a "b\"c"`:           {`a|b"c`, ``},
		"a\tb":               {"a|b", "a\tb"},
		`a 'b`:               {},
		` `:                  {},
	} {
		for _, style := range []Quoting{LikeShell, LikeRsync} {
			words, err := Words(command, style)
			if got := strings.Join(words, "|"); got != want[style] || (err != nil) != (got == "") {
				t.Errorf("%q in style %d: got %q (%v), want %q", command, style, got, err, want[style])
			}
		}
	}
}
