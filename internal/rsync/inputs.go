package rsync

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"ringsync/internal/filter"
	"ringsync/internal/lines"
	"ringsync/internal/text"
)

// inputs opens the lists that a command line names.
type inputs struct {
	stdin io.Reader // nil once it has been used
	nul   bool
}

func (in *inputs) open(name string) (io.ReadCloser, error) {
	if name != "-" {
		file, err := os.Open(name)
		return file, errors.Unwrap(err) // callers name the path
	}
	if in.stdin == nil {
		return nil, errors.New("standard input can serve only one list")
	}
	defer func() { in.stdin = nil }()
	return io.NopCloser(in.stdin), nil
}

func (in *inputs) read(name string, use func(line string) error) error {
	list, err := in.open(name)
	if err != nil {
		return err
	}
	defer list.Close()
	return lines.ReadList(list, in.nul, use)
}

func (c *command) readRules(in *inputs) (*filter.Rules, error) {
	rules := &filter.Rules{NUL: c.from0}
	for _, rule := range c.rules {
		add := rules.Exclude
		if strings.HasPrefix(rule.name, "include") {
			add = rules.Include
		}
		var err error
		code := exitFileIO
		switch rule.name {
		case "filter":
			err = rules.Add(rule.value, in.open)
		case "include", "exclude":
			code, err = exitUsage, add(rule.value)
		default:
			err = in.read(rule.value, add)
		}
		if err != nil {
			return nil, refusal{fmt.Errorf("--%s %s: %w", rule.name, text.Quote(rule.value), err), code}
		}
	}
	if c.backsUpInPlace() && c.deleting && !c.deleteExcluded {
		literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(*c.suffix)
		return rules, rules.Add("protect *"+literal, nil)
	}
	return rules, nil
}
