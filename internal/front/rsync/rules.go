package rsync

import (
	"fmt"
	"slices"
	"strings"

	"ringsync/internal/content/lines"
	"ringsync/internal/model/text"
	"ringsync/internal/tree/filter"
)

func (c *command) readRules(in *lines.Inputs) (*filter.Rules, error) {
	rules := &filter.Rules{NUL: c.req.Select.Rsync.NUL, CVS: filter.UsersCVS()}
	given := c.rules
	if c.cvsExclude { // after all others, wherever it was given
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
			err = in.ReadList(rule.value, c.req.Select.Rsync.NUL, add)
		}
		if err != nil {
			return nil, refusal{fmt.Errorf("--%s %s: %w", rule.name, text.Quote(rule.value), err), code}
		}
	}
	if c.backsUpInPlace() && c.deleting && !c.req.Select.DeleteExcluded {
		literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(*c.suffix)
		return rules, rules.Add("protect *"+literal, nil)
	}
	return rules, nil
}
