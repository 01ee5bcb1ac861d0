package rsync

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"ringsync/internal/content/lines"
	"ringsync/internal/model/text"
	"ringsync/internal/tree/filter"
)

func (c *command) readRules(in *lines.Inputs) (*filter.Rules, error) {
	rules := &filter.Rules{NUL: c.from0, CVS: filter.CVS{Home: os.Getenv("HOME"), Ignore: os.Getenv("CVSIGNORE")}}
	given := c.rules
	if c.choosing.cvsExclude { // after all others, wherever it was given
		given = append(slices.Clip(given), ruleFlag{"filter", ":C"}, ruleFlag{"filter", "-C"})
	}
	for _, rule := range given {
		add := rules.Exclude
		if strings.HasPrefix(rule.name, "include") {
			add = rules.Include
		}
		var err error
		code := exitFileIO
		switch rule.name {
		case "filter":
			err = rules.Add(rule.value, in.Open)
		case "include", "exclude":
			code, err = exitUsage, add(rule.value)
		default:
			err = in.ReadList(rule.value, c.from0, add)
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
