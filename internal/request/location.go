package request

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"ringsync/internal/model/text"
)

// Location is an operand: a path, with a host if it is on another machine. There, an empty path is the home.
type Location struct {
	Host Host
	Path Path
}

// Local returns the Location of a path on this machine, whatever colons it has.
func Local(path string) Location { return Location{Path: Path(path)} }

// IsFar reports a path on another machine.
func (l Location) IsFar() bool { return l.Host != Host{} }

// String returns the operand as it was typed.
func (l Location) String() string { return l.Host.Spelled + string(l.Path) }

// Host is a machine, and the account on it.
type Host struct {
	User, Name string `path:"no"`
	// Spelled is both as they were typed, with the colon.
	Spelled string `path:"no"`
}

// Parse reads an operand as scp does: a colon that comes before any slash, and
// is not in brackets, ends a host.
func Parse(operand string) (Location, error) {
	colon := hostEnd(operand)
	if colon <= 0 {
		return Local(operand), nil
	}
	host, path := Host{Name: operand[:colon], Spelled: operand[:colon+1]}, operand[colon+1:]
	if at := strings.LastIndexByte(host.Name, '@'); at >= 0 {
		host.User, host.Name = host.Name[:at], host.Name[at+1:]
	}
	if strings.HasPrefix(host.Name, "[") && strings.HasSuffix(host.Name, "]") {
		host.Name = host.Name[1 : len(host.Name)-1]
	}

	const orLocal = "; for a local name, write %s"
	switch quoted, local := text.Quote(operand), text.Quote("./"+operand); {
	case strings.HasPrefix(path, "//") && slices.Contains([]string{"ssh", "scp", "sftp", "rsync", "http", "https", "ftp", "smb", "s3", "file"}, host.Name):
		return Location{}, fmt.Errorf("%s is a URL; write [user@]host:path, and give a port with -e 'ssh -p PORT'", quoted)
	case strings.HasPrefix(path, ":"):
		return Location{}, fmt.Errorf("%s has two colons: rsync's daemon is not supported, and an IPv6 address needs brackets"+orLocal, quoted, local)
	case !isWord(host.Name, "") || host.User != "" && !isWord(host.User, `@\`):
		return Location{}, fmt.Errorf("%s looks remote, but %s is no host"+orLocal, quoted, text.Quote(operand[:colon]), local)
	}
	return Location{host, Path(path)}, nil
}

// MustBeLocal is the refusal of an operand that has a host, where none is possible.
func MustBeLocal(operand string) error {
	return fmt.Errorf("%s looks remote, and must be local here: run this command on that machine, or write %s", text.Quote(operand), text.Quote("./"+operand))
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
