package rsync

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ringsync/internal/front/argv"
	"ringsync/internal/model/text"
	"ringsync/internal/sys/fakeroot"
)

var (
	errUnsupported = errors.New("ringsync does not support this; use rsync itself")
	errUnknown     = errors.New("unknown option")
)

// rsyncOnly is the options of rsync that are refused as unsupported, not as unknown.
const rsyncOnly = `4 6 M N address blocking-io cc checksum-choice checksum-seed compress-choice compress-level
compress-threads config confine-root contimeout copy-as copy-devices crtimes daemon delete-missing-args early-input fake-super
iconv ignore-missing-args insecure-links ipv4 ipv6 max-alloc motd munge-links old-args old-d old-dirs only-write-batch
password-file port protocol read-batch remote-option sender server skip-compress sockopts trust-sender write-batch write-devices zc zl`

// parser applies flags to the command that they were made for.
type parser struct {
	flags map[string]*flag // by each name, with its dashes
	given map[*flag]bool
}

func newParser(flags []flag) parser {
	p := parser{flags: map[string]*flag{}, given: map[*flag]bool{}}
	for i := range flags {
		for name := range strings.FieldsSeq(flags[i].names) {
			p.flags[argv.Spell(name)] = &flags[i]
		}
	}
	return p
}

func (p parser) takesValue(flag string) bool {
	return p.flags[flag] != nil && p.flags[flag].value != ""
}

func parse(args []string) (*command, error) {
	c := newCommand()
	if slices.Equal(args, []string{"-h"}) {
		c.help = true
		return c, nil
	}
	p := newParser(c.flags())
	for _, token := range argv.Tokens(args, p.takesValue) {
		if token.Flag == "" {
			c.operands = append(c.operands, token.Value)
		} else if err := p.apply(token); err != nil {
			return nil, err
		}
	}
	if c.help || c.version {
		return c, nil
	}
	if err := fakeroot.Around().Refusal(true); err != nil {
		return nil, refusal{err, exitUnsupported}
	}
	c.settleDefaults()
	if isRemote(c.filesFrom) {
		return nil, needsRsync("the remote list " + text.Quote(c.filesFrom))
	}
	if len(c.operands) > 0 {
		if err := c.readOperands(); err != nil {
			return nil, err
		}
	}
	err := cmp.Or(c.check(), c.resolveOwners(), c.checkWriting())
	c.translate()
	return c, err
}

func unknown(spelled string) error {
	name := strings.TrimPrefix(strings.TrimPrefix(spelled[1:], "-"), "no-")
	if slices.Contains(strings.Fields(rsyncOnly), name) {
		return badFlag(spelled, errUnsupported)
	}
	return badFlag(spelled, errUnknown)
}

func badFlag(spelled string, err error) error {
	code := exitUsage
	if errors.Is(err, errUnsupported) {
		code = exitUnsupported
	}
	return refusal{fmt.Errorf("%s: %w", text.Quote(spelled), err), code}
}

func (p parser) apply(token argv.Token) error {
	spelled, f := token.Flag, p.flags[token.Flag]
	positive, negated := strings.CutPrefix(spelled, "--no-")
	if negated {
		f = p.flags[argv.Spell(positive)]
	}
	switch {
	case f == nil, negated && f.turnOff == nil:
		return unknown(spelled)
	case token.HasValue && (negated || f.value == ""):
		return badFlag(spelled, errors.New("it takes no value"))
	case negated:
		f.turnOff()
		delete(p.given, f)
		return nil
	case f.once && p.given[f]:
		return badFlag(spelled+" given twice", errUnsupported)
	case f.value != "" && !token.HasValue:
		return badFlag(spelled, errors.New("it needs a value"))
	case token.HasValue:
		spelled += "=" + token.Value
	}
	p.given[f] = true
	// An unset shell variable must not turn a list into everything, or a backup into none.
	if token.Value == "" && (f.value == "FILE" || f.names == "backup-dir") {
		return badFlag(spelled, errors.New("the name is empty"))
	}
	if err := f.set(token.Value); err != nil {
		return badFlag(spelled, err)
	}
	return nil
}

func (c *command) settleDefaults() {
	listed := c.filesFrom != ""
	c.recursive.on = c.recursive.or(c.archive && !listed)
	c.req.Select.Rsync.ListOnly = c.req.Select.Rsync.ListOnly || len(c.operands) == 1
	c.dirs.on = c.recursive.on || c.dirs.or(listed || c.req.Select.Rsync.ListOnly)
	c.relative.on = c.relative.or(listed)
	c.backup = c.backup || c.backupDir != ""
	if c.suffix == nil {
		c.suffix = new("~")
		if c.backupDir != "" {
			*c.suffix = ""
		}
	}
	c.deleteWhen = slices.Compact(c.deleteWhen)
}

func (c *command) backsUpInPlace() bool { return c.backup && c.backupDir == "" }

func (c *command) check() error {
	var problem string
	switch {
	case len(c.operands) == 0:
		problem = "expected SRC... DEST; see --help"
	case slices.Contains(c.operands, ""):
		problem = "an operand is an empty string; write . for the current directory"
	case c.filesFrom != "" && len(c.operands) > 2:
		problem = "--files-from takes one source directory"
	case c.deleting && !c.dirs.on:
		problem = "--delete needs --recursive (-r) or --dirs (-d)"
	case len(c.deleteWhen) > 1:
		problem = "only one of --delete-before, --delete-during, --delete-delay and --delete-after may be given"
	case strings.Contains(*c.suffix, "/"):
		problem = "--suffix may not hold a slash"
	case c.backsUpInPlace() && *c.suffix == "":
		problem = "--suffix may be empty only with --backup-dir"
	default:
		return nil
	}
	return refuse(exitUsage, problem)
}
