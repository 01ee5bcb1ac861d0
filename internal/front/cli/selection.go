package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"ringsync/internal/content/lines"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/text"
	"ringsync/internal/tree/filter"
	"ringsync/internal/tree/mistakes"
	"ringsync/walk"
)

type ruleFlag struct{ name, value string }

func (f ruleFlag) isFile() bool { return strings.HasSuffix(f.name, "-from") }

// readSelection reads the rules and the lists into the request, and refuses or warns of what looks like a mistake.
func (o *options) readSelection(ctx context.Context) error {
	if o.from0 && o.filesFrom == "" && !slices.ContainsFunc(o.rules, ruleFlag.isFile) {
		return errors.New("-0 applies to lists, and none is given")
	}
	chosen, source, dest := &o.req.Select, o.req.Source(), o.req.Dest()
	if o.req.Into { // rules start above the sources, where only the destination has a directory
		source.Path = ""
	}
	operands := mistakes.FindTrees(mistakes.Operand{Path: string(source.Path), IsFar: source.IsFar()}, mistakes.Operand{Path: string(dest.Path), IsFar: dest.IsFar()})
	rules, err := o.readRules(ctx)
	if err != nil {
		return err
	}
	if o.filesFrom != "" {
		chosen.List, err = o.readPaths(ctx, operands)
	}
	if err != nil {
		return err
	}
	warnings, err := chosen.TakeRules(ctx, rules, operands)
	for _, warning := range warnings {
		o.warn(warning)
	}
	return err
}

// readRules returns those that are in force.
func (o *options) readRules(ctx context.Context) ([]mistakes.Rule, error) {
	var rules []mistakes.Rule
	for _, flag := range o.rules {
		origin := "--" + flag.name
		if flag.isFile() {
			origin += " " + text.Quote(flag.value)
		}
		add := func(line string) error {
			switch line {
			case "":
				return nil
			case "!":
				rules = nil
				return nil
			}
			r := mistakes.Rule{Origin: origin, IsFromFile: flag.isFile()}
			r.Pattern, r.Include = filter.ReadTyped(line, strings.HasPrefix(flag.name, "include"))
			rules = append(rules, r)
			return new(filter.Rules).AddPattern(r.Pattern, r.Include)
		}
		var err error
		if flag.isFile() {
			err = o.readList(ctx, origin, flag.value, add)
		} else {
			err = add(flag.value)
		}
		if err != nil {
			return nil, fmt.Errorf("--%s %s: %w", flag.name, text.Quote(flag.value), err)
		}
	}
	return rules, nil
}

func (o *options) readPaths(ctx context.Context, operands mistakes.Trees) (*walk.List, error) {
	const pathsChecked, longList = 100, 100_000
	name := o.filesFrom
	origin := "--files-from " + text.Quote(name)
	list := &walk.List{Recursive: o.recursive}
	count, foreign, warning := 0, 0, ""
	err := o.readList(ctx, origin, name, func(path string) error {
		count++
		mayBeForeign := foreign < pathsChecked && (strings.Contains(path, `\`) || meta.OtherForms(path) != nil)
		if mayBeForeign {
			foreign++
		}
		if warning == "" && (count <= pathsChecked || mayBeForeign || strings.HasSuffix(path, " ")) {
			warning = operands.PathWarning(path)
		}
		if count == longList {
			// The list is now most of the heap, and Go would let as much garbage
			// pile up again. It has no pointers, so collecting more often is cheap.
			debug.SetGCPercent(20)
		}
		return list.Add(path)
	})
	if warning != "" {
		o.warn(origin + ": " + warning)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	return list, nil
}

// readList also warns of a text file under -0, which would be one long entry.
func (o *options) readList(ctx context.Context, origin, name string, use func(entry string) error) error {
	file, err := o.term.in.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	nul := o.from0
	watched := &lines.TextSigns{Reader: file}
	err = lines.ReadList(watched, nul, func(entry string) error { return cmp.Or(ctx.Err(), use(entry)) })
	if nul && watched.LooksLikeText() {
		o.warn(origin + ": this is lines of text, but with -0 every list needs a NUL byte after each entry; leave out -0, or convert it with tr '\\n' '\\0'")
	}
	return err
}
