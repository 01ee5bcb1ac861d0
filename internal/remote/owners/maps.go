package owners

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"ringsync/internal/model/plan"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
)

// ErrUnknown marks a name that was not found. Without getent, a directory service may still know it.
var ErrUnknown = errors.New("unknown name")

// ResolveMaps puts the maps of a request into its policy, by this machine's names.
func ResolveMaps(r *request.Request) error {
	var userErr, groupErr error
	resolve := func(given request.IDMap, isGroup bool) (plan.IDMap, error) {
		if given.Flag == "" {
			return nil, nil
		}
		ids, err := parseMap(given.Pairs, isGroup, r.Write.NumericIDs)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text.Quote(given.Flag), err)
		}
		return ids, nil
	}
	r.Policy.Disguise.Owners, userErr = resolve(r.Select.Rsync.Users, false)
	r.Policy.Disguise.Groups, groupErr = resolve(r.Select.Rsync.Groups, true)
	return cmp.Or(userErr, groupErr)
}

// parseMap reads pairs such as "0-99:nobody,ann:bob,*:7". With nameless, no number has a name to match.
func parseMap(list string, isGroup, nameless bool) (parsed plan.IDMap, err error) {
	names := map[uint32]string{}
	for _, account := range slices.Backward(accounts()) { // so that the first name of a number stays
		if account.IsGroup == isGroup && !nameless {
			names[account.ID] = account.Name
		}
	}
	for pair := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(pair, ":")
		if to == "" {
			return nil, fmt.Errorf("%s is not FROM:TO", text.Quote(pair))
		}
		ranges, err := matching(from, names)
		if err != nil {
			return nil, err
		}
		id, err := lookUp(to, isGroup)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnknown, err)
		}
		for _, r := range ranges {
			r.To = *id
			parsed = append(parsed, r)
		}
	}
	return parsed, nil
}

// matching returns the numbers that a number, a range or a pattern of names stands for.
func matching(from string, names map[uint32]string) (ranges plan.IDMap, err error) {
	if from != "" && '0' <= from[0] && from[0] <= '9' {
		return numbered(from)
	}
	pattern := strings.ReplaceAll(from, "[!", "[^")
	takesNameless, err := path.Match(pattern, "")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text.Quote(from), err)
	}
	next := uint64(0)
	addNameless := func(end uint64) {
		if takesNameless && next < end {
			ranges = append(ranges, plan.IDRange{Low: uint32(next), High: uint32(end - 1)})
		}
		next = end + 1
	}
	if from != "*" { // which needs only one range
		for _, id := range slices.Sorted(maps.Keys(names)) {
			addNameless(uint64(id))
			if matches, _ := path.Match(pattern, names[id]); matches {
				ranges = append(ranges, plan.IDRange{Low: id, High: id})
			}
		}
	}
	addNameless(math.MaxUint32 + 1)
	return ranges, nil
}

func numbered(from string) (plan.IDMap, error) {
	first, last, isRange := strings.Cut(from, "-")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.ParseUint(first, 10, 32)
	high, highErr := strconv.ParseUint(last, 10, 32)
	if lowErr != nil || highErr != nil {
		return nil, fmt.Errorf("%s is no number, and no range of numbers", text.Quote(from))
	}
	return plan.IDMap{{Low: uint32(low), High: uint32(high)}}, nil
}
