package filter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	cvsIgnoreFile = ".cvsignore"
	cvsDefaults   = `RCS SCCS CVS CVS.adm RCSLOG cvslog.* tags TAGS .make.state .nse_depinfo *~ #* .#* ,* _$* *$ *.old *.bak *.BAK
		*.orig *.rej .del-* *.a *.olb *.o *.obj *.so *.exe *.Z *.elc *.ln core .svn/ .git/ .hg/ .bzr/`
)

// CVS is where a user adds to the names that CVS ignores everywhere.
type CVS struct {
	// Home, if set, may hold a file of them.
	Home string
	// Ignore is more of them, parted by white space.
	Ignore string
}

// UsersCVS returns that of this process.
func UsersCVS() CVS { return CVS{Home: os.Getenv("HOME"), Ignore: os.Getenv("CVSIGNORE")} }

// addCVS adds what CVS ignores everywhere. A "!" among those names clears only them.
func (p *parser) addCVS(m modifiers) error {
	var inHome []byte
	if p.cvs.Home != "" {
		var err error
		inHome, err = os.ReadFile(filepath.Join(p.cvs.Home, cvsIgnoreFile))
		// After su, it may be another user's home. That of a service may be /dev/null.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.ENOTDIR) {
			return err
		}
	}
	var own parser
	perishable := m
	perishable.perishable = true
	if err := own.addWords(cvsDefaults, perishable); err != nil {
		return err
	}
	if err := own.addWords(string(inHome)+" "+p.cvs.Ignore, m); err != nil {
		return fmt.Errorf("what CVS ignores: %w", err)
	}
	p.list = append(p.list, own.list...)
	return nil
}

// addWords excludes each word. CVS has no comments, and no other kind of rule.
func (p *parser) addWords(text string, m modifiers) error {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) }) {
		if word == "!" {
			p.list, p.cleared = nil, true
		} else if err := p.addPattern(word, exclude, m); err != nil {
			return err
		}
	}
	return nil
}
