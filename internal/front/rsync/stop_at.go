package rsync

import (
	"errors"
	"regexp"
	"strconv"
	"time"
)

// unset is a part of a time that was left out.
const unset = -1

// nextTime returns the first minute after now that fits a date and a time, of which the leading parts may be left out.
func nextTime(spelled string, now time.Time) (time.Time, error) {
	const date, clock = `(?:(?:(\d{2}|\d{4})[-/])?(\d\d?)[-/])?(\d\d?)`, `(\d\d?)?(?::(\d\d?))?`
	parts := regexp.MustCompile(`^(?:` + date + `(?:[Tt]|$))?` + clock + `$`).FindStringSubmatch(spelled)
	if parts == nil || spelled == "" {
		return time.Time{}, errors.New("expected a time such as 2030-12-31T23:59, 12-31, 14:00 or :30")
	}
	number := func(i int) int {
		n, err := strconv.Atoi(parts[i])
		if err != nil {
			return unset
		}
		return n
	}
	year, month, day, hour, minute := number(1), number(2), number(3), number(4), max(number(5), 0)
	if len(parts[1]) == 2 {
		year += now.Year() / 100 * 100
		if year < now.Year() {
			year += 100
		}
	}
	if day != unset {
		hour = max(hour, 0)
	}

	const longestWait = 8 * 366 // days, between two leap days
	fits := func(want, have int) bool { return want == unset || want == have }
	first := time.Date(now.Year(), now.Month(), now.Day(), 12, 0, 0, 0, now.Location())
	if year > now.Year() {
		first = time.Date(year, 1, 1, 12, 0, 0, 0, now.Location())
	}
	for days := 0; days <= longestWait && minute < 60; days++ {
		y, m, d := first.AddDate(0, 0, days).Date()
		for h := 0; h < 24 && fits(year, y) && fits(month, int(m)) && fits(day, d); h++ {
			if at := time.Date(y, m, d, h, minute, 0, 0, now.Location()); fits(hour, h) && at.After(now) {
				return at, nil
			}
		}
	}
	return time.Time{}, errors.New("there is no such time in the future")
}
