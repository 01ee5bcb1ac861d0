package compare

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"ringsync/internal/content/digest"
	"ringsync/internal/content/manifest"
	"ringsync/internal/model/text"
)

// hashChoice works out which hash the lines of a manifest have.
type hashChoice struct {
	required digest.Set // empty if the caller named none
	// matched and mismatched are each a digest.Set.
	matched, mismatched atomic.Uint32
}

func (h *hashChoice) choose(name string) error {
	if name == "" {
		return nil
	}
	algorithm, err := digest.Parse(name)
	if err != nil {
		return fmt.Errorf("unknown hash %s: %w", text.Quote(name), err)
	}
	h.required = algorithm.Only()
	return nil
}

// narrow returns which of a line's possible hashes are tried.
func (h *hashChoice) narrow(possible digest.Set) (digest.Set, error) {
	switch {
	case h.required != 0 && possible&h.required == 0:
		return 0, fmt.Errorf("its hash is %v, not %v", possible, h.required)
	case h.required != 0:
		return h.required, nil
	}
	return possible, nil
}

func (h *hashChoice) noteMatch(by digest.Set)       { h.matched.Or(uint32(by)) }
func (h *hashChoice) noteMismatch(tried digest.Set) { h.mismatched.Or(uint32(tried)) }

// likely narrows a line's hashes to those that other lines have matched by, if any has.
func (h *hashChoice) likely(possible digest.Set) digest.Set {
	return cmp.Or(possible&digest.Set(h.matched.Load()), possible)
}

// warn comes when all files have been checked.
func (h *hashChoice) warn(name string, opts Options) {
	used := digest.Set(cmp.Or(h.matched.Load(), h.mismatched.Load()))
	if named, ok := manifest.NamedHash(name); ok && used != 0 && !used.Has(named) {
		opts.warn(fmt.Sprintf("the manifest %s is named for %v, but its lines were read as %v", text.Quote(name), named, used))
	}
}
