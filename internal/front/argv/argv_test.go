package argv

import (
	"slices"
	"strings"
	"testing"
)

func TestTokens(t *testing.T) {
	takesValue := func(flag string) bool { return flag == "-j" || flag == "--jobs" }
	bare := func(flag string) Token { return Token{Flag: flag} }
	valued := func(flag, value string) Token { return Token{flag, value, true} }
	operand := func(value string) Token { return valued("", value) }
	for line, want := range map[string][]Token{
		"a -v b":        {operand("a"), bare("-v"), operand("b")},
		"- -- -v --":    {operand("-"), operand("-v"), operand("--")},
		"-- a":          {operand("a")},
		"-nvj4":         {bare("-n"), bare("-v"), valued("-j", "4")},
		"-vj 4 a":       {bare("-v"), valued("-j", "4"), operand("a")},
		"-j=4":          {valued("-j", "4")},
		"-j= a":         {valued("-j", ""), operand("a")},
		"-jv":           {valued("-j", "v")},
		"-év":           {bare("-é"), bare("-v")},
		"--jobs=a=b":    {valued("--jobs", "a=b")},
		"--jobs= a":     {valued("--jobs", ""), operand("a")},
		"--jobs -- -v":  {valued("--jobs", "--"), bare("-v")},
		"--jobs --jobs": {valued("--jobs", "--jobs")},
		"a --jobs":      {operand("a"), bare("--jobs")},
		"--quiet=no a":  {valued("--quiet", "no"), operand("a")},
		"--j 4":         {bare("--j"), operand("4")},
	} {
		if got := Tokens(strings.Fields(line), takesValue); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", line, got, want)
		}
	}
}
