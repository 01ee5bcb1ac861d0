package cli

import (
	"cmp"
	goflag "flag"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/argv"
	"ringsync/internal/model/text"
)

// flag is one row of a command's table. The help, the manual and the completions are made from the same rows.
type flag struct {
	names string // the long one first, without dashes
	usage string // a word in backquotes names its value; without one, it takes none
	group string
	set   func(value string) error

	commands commands
	repeats  bool
	// These name other flags: it needs one of the first, and contradicts each of the second.
	needs, contradicts string

	given bool
}

// commands is a set of operations, one bit for each.
type commands uint

// do is a flag without a value.
func do(names, usage string, act func()) *flag {
	return &flag{names: names, usage: usage, set: func(string) error { act(); return nil }}
}

func on(names, usage string, field *bool) *flag { return do(names, usage, func() { *field = true }) }

// parsed is a flag with a value. Its name and the value are put before an error.
func parsed(names, usage string, parse func(string) error) *flag {
	f := &flag{names: names, usage: usage}
	f.set = func(value string) error {
		if err := parse(value); err != nil {
			return fmt.Errorf("--%s %s: %w", f.name(), text.Quote(value), err)
		}
		return nil
	}
	return f
}

func word[T ~string](names, usage string, field *T) *flag {
	return parsed(names, usage, func(value string) error { *field = T(value); return nil })
}

func words[T ~string](names, usage string, field *[]T) *flag {
	return parsed(names, usage, func(value string) error { *field = append(*field, T(value)); return nil }).repeated()
}

func number[T int | int64](names, usage string, field *T, least, most int64) *flag {
	return parsed(names, usage, func(value string) error {
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil || n < least || n > most {
			return fmt.Errorf("expected a whole number from %d to %d", least, most)
		}
		*field = T(n)
		return nil
	})
}

// size takes a number without a suffix to be in bareUnit.
func size[T int | int64](names, usage string, field *T, bareUnit float64) *flag {
	return parsed(names, usage, func(value string) error {
		n, err := text.ParseSize(value, bareUnit)
		*field = T(math.Ceil(n))
		return err
	})
}

func (f *flag) in(only commands) *flag     { f.commands = only; return f }
func (f *flag) repeated() *flag            { f.repeats = true; return f }
func (f *flag) with(names string) *flag    { f.needs = names; return f }
func (f *flag) without(names string) *flag { f.contradicts = names; return f }

// then adds a step after the flag's own.
func (f *flag) then(next func(value string) error) *flag {
	first := f.set
	f.set = func(value string) error {
		if err := first(value); err != nil {
			return err
		}
		return next(value)
	}
	return f
}

// noting also records that the flag was given.
func (f *flag) noting(given *bool) *flag {
	return f.then(func(string) error { *given = true; return nil })
}

// under puts rows under a heading, and in the usual commands unless they name their own.
func under(heading string, usual commands, rows ...*flag) []*flag {
	for _, f := range rows {
		f.group, f.commands = heading, cmp.Or(f.commands, usual)
	}
	return rows
}

func (f *flag) name() string     { name, _, _ := strings.Cut(f.names, " "); return name }
func (f *flag) takesValue() bool { return strings.Contains(f.usage, "`") }

// These make a row a cli.Flag. The library only holds the rows; readFlags reads the command line.
func (f *flag) Names() []string           { return strings.Fields(f.names) }
func (f *flag) String() string            { return f.usage }
func (f *flag) IsSet() bool               { return f.given }
func (*flag) Apply(*goflag.FlagSet) error { return nil }

func table(rows ...*flag) (flags []cli.Flag) {
	for _, f := range rows {
		flags = append(flags, f)
	}
	return flags
}

// rowsOf leaves out the flag for help, which urfave/cli adds to the command that runs.
func rowsOf(command *cli.Command) (rows []*flag) {
	for _, each := range command.Flags {
		if f, isRow := each.(*flag); isRow {
			rows = append(rows, f)
		}
	}
	return rows
}

// spellings finds a command's flags by their names, with the dashes.
type spellings map[string]*flag

func spellingsOf(command *cli.Command) spellings {
	known := spellings{}
	for _, f := range rowsOf(command) {
		for _, name := range f.Names() {
			known[argv.Spell(name)] = f
		}
	}
	return known
}

func (s spellings) takesValue(name string) bool { return s[name] != nil && s[name].takesValue() }

func helpFlag() *flag { return &flag{names: "help h", usage: "show help"} }

func jsonFlag(term *terminal) *flag { return on("json", "print one JSON object a line", &term.json) }

// setting is a flag as it was given.
type setting struct {
	flag  *flag
	value string
}

// apply sets the fields, in the order of the command line. It goes on after an error, since --json says how that is printed.
func apply(settings []setting) (err error) {
	var given []string
	for _, s := range settings {
		s.flag.given, given = true, append(given, s.flag.name())
		err = cmp.Or(err, s.flag.set(s.value))
	}
	isGiven := func(name string) bool { return slices.Contains(given, name) }
	for _, s := range settings {
		needs, contradicts := strings.Fields(s.flag.needs), strings.Fields(s.flag.contradicts)
		if i := slices.IndexFunc(contradicts, isGiven); i >= 0 {
			err = cmp.Or(err, fmt.Errorf("--%s and --%s contradict each other", s.flag.name(), contradicts[i]))
		}
		if len(needs) > 0 && !slices.ContainsFunc(needs, isGiven) {
			err = cmp.Or(err, fmt.Errorf("--%s needs --%s", s.flag.name(), needs[0]))
		}
	}
	return err
}
