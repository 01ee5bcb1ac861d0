package request

import (
	"errors"
	"regexp"
	"strconv"
)

// Span is a length of time by the calendar.
type Span struct{ Years, Months, Days, Hours int }

const longestSpan = 999_999 // of each unit

// ParseSpan reads a span as restic writes it, such as 30d or 1y6m. The m is for months.
func ParseSpan(value string) (span Span, err error) {
	const part = `(\d{1,6})([ymdh])`
	bad := errors.New("expected years, months, days or hours, each at most once, such as 30d, 12h or 1y6m")
	if !regexp.MustCompile(`^(` + part + `)+$`).MatchString(value) {
		return span, bad
	}
	fields := map[string]*int{"y": &span.Years, "m": &span.Months, "d": &span.Days, "h": &span.Hours}
	for _, match := range regexp.MustCompile(part).FindAllStringSubmatch(value, -1) {
		field := fields[match[2]]
		if field == nil {
			return Span{}, bad
		}
		*field, _ = strconv.Atoi(match[1])
		delete(fields, match[2])
	}
	return span, nil
}

func (s Span) isInRange() bool {
	return min(s.Years, s.Months, s.Days, s.Hours) >= 0 && max(s.Years, s.Months, s.Days, s.Hours) <= longestSpan
}
