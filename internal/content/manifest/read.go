package manifest

import (
	"cmp"
	"fmt"
	"io"
	"regexp"

	"ringsync/internal/content/lines"
)

// longestHeading is how many lines of prose may come ahead of the first entry.
const longestHeading = 100

// entryRemains matches what is left of an entry after damage, which must not pass for a title.
var entryRemains = regexp.MustCompile(`[[:xdigit:]]{16}|  \./|^(MD5|SHA|XXH|BLAKE)[-\w]* ?\(.*\) ?=|[\x00-\x08\x0e-\x1f]`)

// Prose is the lines of a manifest that are meant for people: a heading, and a PGP signature.
type Prose struct{ Count, First int }

func (p *Prose) add(number int) { p.Count, p.First = p.Count+1, cmp.Or(p.First, number) }

// Read passes each entry to use with the number of its line, and likewise the error of
// each bad line after the first entry. Without such an entry, the file is no manifest, and Read fails.
func (p *Parser) Read(r io.Reader, use func(line Line, number int, err error) error) (prose Prose, err error) {
	var hasEntry, inSignature bool
	var firstErr error
	err = lines.ReadDamaged(r, false, func(text string, number int, damage error) error {
		if damage == nil && IsComment(text) {
			return nil
		}
		line, err := p.Parse(text)
		switch err = cmp.Or(damage, err); {
		case err == nil:
			hasEntry, inSignature = true, false
		case text == "-----BEGIN PGP SIGNATURE-----", inSignature && damage == nil:
			inSignature, firstErr = text != "-----END PGP SIGNATURE-----", cmp.Or(firstErr, err)
			prose.add(number)
			return nil
		case hasEntry:
		case damage != nil || entryRemains.MatchString(text) || prose.Count >= longestHeading:
			return err
		default:
			firstErr = cmp.Or(firstErr, err)
			prose.add(number)
			return nil
		}
		return use(line, number, err)
	})
	if err == nil && !hasEntry && firstErr != nil {
		err = fmt.Errorf("line %d: %w", prose.First, firstErr)
	}
	return prose, err
}
