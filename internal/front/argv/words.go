package argv

import (
	"errors"
	"strings"
)

// Quoting is how a command that is given as one string keeps a space or a quote in a word.
type Quoting int

// With either, quotes group words, and the backslash in CORP\ann stays.
const (
	// LikeShell lets a backslash protect a space, a quote or a backslash, except between single quotes.
	LikeShell Quoting = iota
	// LikeRsync has no escapes. Between quotes, that quote doubled stands for itself.
	LikeRsync
)

// Words splits a command into a program and its arguments.
func Words(command string, style Quoting) (words []string, err error) {
	spaces := " \t\r\n"
	if style == LikeRsync {
		spaces = " "
	}
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(command); i++ {
		c := command[i]
		isFollowedBy := func(set string) bool { return i+1 < len(command) && strings.IndexByte(set, command[i+1]) >= 0 }
		switch {
		case quote == 0 && strings.IndexByte(spaces, c) >= 0:
			if inWord {
				words = append(words, string(word))
			}
			word, inWord = nil, false
			continue
		case style == LikeShell && c == '\\' && quote != '\'' && isFollowedBy(spaces+`\'"`),
			style == LikeRsync && c == quote && isFollowedBy(string(quote)):
			i++
			word = append(word, command[i])
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		default:
			word = append(word, c)
		}
		inWord = true
	}
	if inWord {
		words = append(words, string(word))
	}
	if quote != 0 || len(words) == 0 {
		return nil, errors.New("expected a command, with each quote closed")
	}
	return words, nil
}
