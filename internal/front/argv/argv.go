// Package argv splits a command line into flags and operands, as GNU programs
// do. What the flags mean, and which are known, is up to the caller.
package argv

import (
	"strings"
	"unicode/utf8"
)

// Token is one flag, or one operand.
type Token struct {
	Flag     string // with its dashes, such as "-j" or "--jobs"; empty for an operand
	Value    string // the flag's value, or the operand
	HasValue bool   // which tells an empty value from none
}

// Words returns a flag as arguments that Tokens reads back.
func (t Token) Words() []string {
	if t.HasValue {
		return []string{t.Flag, t.Value}
	}
	return []string{t.Flag}
}

// Spell gives a flag's name its dashes: one for a letter, and two for a word.
func Spell(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// Tokens reads args in order. Flags may follow operands, until "--". Letters
// may be joined, as in -vj4. A value is attached, or is the next argument.
func Tokens(args []string, takesValue func(flag string) bool) (tokens []Token) {
	flagsEnded, valueIsNext := false, false
	for _, arg := range args {
		switch {
		case valueIsNext:
			last := &tokens[len(tokens)-1]
			last.Value, last.HasValue = arg, true
		case flagsEnded || len(arg) < 2 || arg[0] != '-':
			tokens = append(tokens, Token{Value: arg, HasValue: true})
		case arg == "--":
			flagsEnded = true
			continue
		case arg[1] == '-':
			flag, value, hasValue := strings.Cut(arg, "=")
			tokens = append(tokens, Token{flag, value, hasValue})
		default:
			tokens = append(tokens, letters(arg[1:], takesValue)...)
		}
		last := tokens[len(tokens)-1]
		valueIsNext = !last.HasValue && takesValue(last.Flag)
	}
	return tokens
}

// letters splits joined flags. The first that takes a value takes what is left.
func letters(joined string, takesValue func(flag string) bool) (tokens []Token) {
	for joined != "" {
		_, size := utf8.DecodeRuneInString(joined)
		flag := "-" + joined[:size]
		joined = joined[size:]
		if takesValue(flag) {
			return append(tokens, Token{flag, strings.TrimPrefix(joined, "="), joined != ""})
		}
		tokens = append(tokens, Token{Flag: flag})
	}
	return tokens
}
