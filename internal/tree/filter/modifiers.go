package filter

import (
	"fmt"
	"strings"

	"ringsync/walk"
)

// sides is a set of the two trees.
type sides uint8

const (
	sending   sides = 1 << iota // the rule chooses entries of the source
	receiving                   // it spares entries of the destination
)

// modifiers narrow a rule.
type modifiers struct {
	sides      sides // with none, both
	negated    bool  // it takes what its pattern does not match
	perishable bool  // it does not count in a directory that is being deleted
	xattr      bool  // it is about the names of extended attributes
}

// add takes one letter. One that names a side is refused if the side is fixed already.
func (m *modifiers) add(letter byte, sideIsFixed bool) error {
	switch {
	case letter == 's' && !sideIsFixed:
		m.sides |= sending
	case letter == 'r' && !sideIsFixed:
		m.sides |= receiving
	case letter == '!':
		m.negated = true
	case letter == 'p':
		m.perishable = true
	case letter == 'x':
		m.xattr = true
	default:
		return badModifier(letter)
	}
	return nil
}

func badModifier(letter byte) error {
	if strings.IndexByte("/w", letter) >= 0 {
		return fmt.Errorf("the filter modifier %c %w", letter, ErrUnsupported)
	}
	return fmt.Errorf("%w: no modifier %q here; a space must follow the rule's name", ErrSyntax, letter)
}

// view is what the rules are being asked about. In the zero value, every rule about entries counts.
type view struct {
	side      sides
	onlySided bool // rules that name no side do not count
	doomed    bool // the directory is being deleted
	xattrs    bool
}

func (v view) reaches(s sides) bool {
	return s == 0 && !v.onlySided || s&v.side != 0 || v.side == 0
}

func (v view) counts(m modifiers) bool {
	return v.reaches(m.sides) && m.xattr == v.xattrs && (!m.perishable || !v.doomed)
}

func (r *Rules) seenAs(v view) *Rules {
	seen := *r
	seen.view = v
	return &seen
}

// Sending returns the rules that choose entries of a source. They read no file above its root.
func (r *Rules) Sending() *Rules { return r.seenAs(view{side: sending}) }

// Receiving returns the rules that spare entries of the destination. They read no file above its root.
func (r *Rules) Receiving(deleteExcluded bool) *Rules {
	return r.seenAs(view{side: receiving, onlySided: deleteExcluded})
}

// WithoutPerishable returns the rules for a directory that is being deleted, and all below it.
func (r *Rules) WithoutPerishable() walk.Filter {
	v := r.view
	v.doomed = true
	return r.seenAs(v)
}

// ForXattrs returns the rules that each side has about the names of extended attributes, or nils if there are none.
func (r *Rules) ForXattrs(deleteExcluded bool) (source, dest *Rules) {
	for _, one := range r.list {
		if one.xattr {
			return r.seenAs(view{side: sending, xattrs: true}), r.seenAs(view{side: receiving, onlySided: deleteExcluded, xattrs: true})
		}
	}
	return nil, nil
}
