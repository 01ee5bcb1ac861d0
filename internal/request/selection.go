package request

import (
	"context"
	"fmt"

	"ringsync/internal/model/text"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/ignore"
	"ringsync/internal/tree/mistakes"
	"ringsync/walk"
)

// Selection is the entries that the user has chosen.
type Selection struct {
	Rules []Rule
	// Git and Caches let the source's own .gitignore and CACHEDIR.TAG files make rules.
	Git, Caches bool
	// Markers are names. Of a directory that holds one, all else is left out.
	Markers []string `path:"no"`
	// List, if set, is the only paths that are taken. It may be long, so it crosses ahead of the rest.
	List *walk.List `cbor:"-"`

	OneFileSystem, FollowLinks bool
	// DeleteExcluded keeps the rules from sparing anything in the destination.
	DeleteExcluded bool

	Rsync Rsync
}

// Rule is an include or an exclude. The first that matches decides.
type Rule struct {
	Pattern string `path:"no"`
	Include bool
}

// TakeRules sets the rules as a user has given them, unless one is known to be misspelt.
func (s *Selection) TakeRules(ctx context.Context, given []mistakes.Rule, trees mistakes.Trees) (warnings []string, err error) {
	set := func(rules []mistakes.Rule) {
		s.Rules = nil
		for _, r := range rules {
			s.Rules = append(s.Rules, Rule{Pattern: r.Pattern, Include: r.Include})
		}
	}
	set(given)
	opts, err := s.Compile("")
	if err != nil {
		return nil, err
	}
	verdict, err := trees.Check(ctx, given, opts, !s.OwnRules().IsZero())
	set(verdict.Rules)
	return verdict.Warnings, err
}

// Compile returns the options of a walk. within, if set, is a real path outside which no file of rules is read.
func (s *Selection) Compile(within string) (walk.Options, error) {
	opts := walk.Options{List: s.List, OneFileSystem: s.OneFileSystem, FollowLinks: s.FollowLinks}
	compiled := &filter.Rules{EitherForm: true}
	for _, rule := range s.Rules {
		if err := compiled.AddPattern(rule.Pattern, rule.Include); err != nil {
			return opts, fmt.Errorf("rule %s: %w", text.Quote(rule.Pattern), err)
		}
		opts.Filter = compiled
	}
	own := s.OwnRules()
	own.Within = within
	opts.Filter = own.Extend(opts.Filter)
	return opts, own.Validate()
}

// OwnRules says which of the source's own files make rules.
func (s *Selection) OwnRules() ignore.Options {
	return ignore.Options{Git: s.Git, Caches: s.Caches, Markers: s.Markers}
}
