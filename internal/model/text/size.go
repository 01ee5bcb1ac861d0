package text

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// ParseSize reads units as rsync does: K and KiB are 1024 bytes, KB is 1000.
// The caller rounds.
func ParseSize(value string, bareUnit float64) (float64, error) {
	parts := regexp.MustCompile(`^(\d+\.?\d*|\.\d+) ?(?:([kmgtp])(ib|b)?|(b))?$`).FindStringSubmatch(strings.ToLower(value))
	if parts == nil {
		return 0, errors.New("expected a size such as 128K, 1MiB or 2g")
	}
	n, err := strconv.ParseFloat(parts[1], 64)
	power := float64(strings.Index(" kmgtp", parts[2]))
	switch {
	case parts[3] == "b":
		n *= math.Pow(1000, power)
	case parts[2] != "":
		n *= math.Pow(1024, power)
	case parts[4] == "":
		n *= bareUnit
	}
	if err != nil || n > 1<<62 {
		return 0, errors.New("too large")
	}
	return n, nil
}

// Size spells a number of bytes for people, as in "1.5 MiB".
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
