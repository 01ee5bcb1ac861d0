// Package ssh makes a wire.Link to another machine with the system's ssh, and is
// the far end of that too. It finds a ringsync there or uploads this one, and adds
// channels when one cannot fill a long link.
package ssh

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"ringsync/internal/model/text"
)

// Host is a machine, and the account on it.
type Host struct {
	User, Name string
	// Spelled is both as they were typed, with the colon.
	Spelled string
}

// Split reads an operand as scp does: a colon that comes before any slash, and
// is not in brackets, ends a host. The host is nil for a local path.
func Split(operand string) (host *Host, path string, err error) {
	colon := hostEnd(operand)
	if colon <= 0 {
		return nil, operand, nil
	}
	host, path = &Host{Name: operand[:colon], Spelled: operand[:colon+1]}, operand[colon+1:]
	if at := strings.LastIndexByte(host.Name, '@'); at >= 0 {
		host.User, host.Name = host.Name[:at], host.Name[at+1:]
	}
	if strings.HasPrefix(host.Name, "[") && strings.HasSuffix(host.Name, "]") {
		host.Name = host.Name[1 : len(host.Name)-1]
	}

	const orLocal = "; for a local name, write %s"
	switch quoted, local := text.Quote(operand), text.Quote("./"+operand); {
	case strings.HasPrefix(path, "//") && slices.Contains([]string{"ssh", "scp", "sftp", "rsync", "http", "https", "ftp", "smb", "s3", "file"}, host.Name):
		return nil, "", fmt.Errorf("%s is a URL; write [user@]host:path, and give a port with -e 'ssh -p PORT'", quoted)
	case strings.HasPrefix(path, ":"):
		return nil, "", fmt.Errorf("%s has two colons: rsync's daemon is not supported, and an IPv6 address needs brackets"+orLocal, quoted, local)
	case !isWord(host.Name, "") || host.User != "" && !isWord(host.User, `@\`):
		return nil, "", fmt.Errorf("%s looks remote, but %s is no host"+orLocal, quoted, text.Quote(operand[:colon]), local)
	}
	return host, cmp.Or(path, "."), nil
}

func hostEnd(operand string) int {
	inBrackets := false
	for i := range len(operand) {
		switch c := operand[i]; {
		case c == '/':
			return -1
		case c == '[' && (i == 0 || operand[i-1] == '@'):
			inBrackets = true
		case c == ']':
			inBrackets = false
		case c == ':' && !inBrackets:
			return i
		}
	}
	return -1
}

// isWord is false for what ssh could take for an option, or a shell in its configuration for a command.
func isWord(word, alsoAllowed string) bool {
	return word != "" && word[0] != '-' && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_:%+=,"+alsoAllowed, r)
	})
}
