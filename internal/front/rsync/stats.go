package rsync

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"ringsync/internal/model/event"
	"ringsync/internal/model/plan"

	"github.com/dustin/go-humanize"
)

type totals struct {
	found            event.Census
	created, deleted event.ByKind
	transferredSize  int64
	transferred      atomic.Int64 // the progress line reads it too
}

func (t *totals) count(a event.Action, transferred bool) {
	if a.Change.Basis == plan.NoCopy {
		t.created.Add(a.Type)
	}
	if transferred {
		t.transferred.Add(1)
		t.transferredSize += a.Size
	}
}

func (o *output) number(n int64) string { return amount(n, min(o.human, 1)) }

func (o *output) amount(n int64) string { return amount(n, o.human) }

// amount has commas at the first level, and a unit at the second (1000) and third (1024).
func amount(n int64, human int) string {
	if human == 0 {
		return strconv.FormatInt(n, 10)
	}
	unit := 1000.0
	if human > 2 {
		unit = 1024
	}
	scaled, power := float64(n), 0
	for ; human > 1 && scaled >= unit && power < 5; power++ {
		scaled /= unit
	}
	if power == 0 {
		return humanize.Comma(n)
	}
	return fmt.Sprintf("%.2f%c", scaled, " KMGTP"[power])
}

func (o *output) itemized(counts event.ByKind) string {
	var parts []string
	var sum int64
	for i, label := range [...]string{"reg", "dir", "link", "dev", "special"} {
		if sum += counts[i]; counts[i] > 0 {
			parts = append(parts, label+": "+o.number(counts[i]))
		}
	}
	if sum == 0 {
		return "0"
	}
	return o.number(sum) + " (" + strings.Join(parts, ", ") + ")"
}

// sent stands for the bytes of rsync's protocol, which has no part here: it is the bytes copied.
func (o *output) sent() int64 {
	if o.req.Write.DryRun {
		return 0
	}
	return o.totals.transferredSize
}

func (o *output) statistics() string {
	t := &o.totals
	return fmt.Sprintf(`
Number of files: %s
Number of created files: %s
Number of deleted files: %s
Number of regular files transferred: %s
Total file size: %s bytes
Total transferred file size: %s bytes
Literal data: %s bytes
Matched data: 0 bytes
File list size: 0
File list generation time: 0.000 seconds
File list transfer time: 0.000 seconds
Total bytes sent: %[7]s
Total bytes received: 0`,
		o.itemized(t.found.Entries), o.itemized(t.created), o.itemized(t.deleted), o.number(t.transferred.Load()),
		o.amount(t.found.Bytes), o.amount(t.transferredSize), o.amount(o.sent()))
}

func (o *output) closingLines() string {
	rate := o.amount(int64(float64(o.sent()) / time.Since(o.began).Seconds()))
	if last := rate[len(rate)-1]; last <= '9' {
		rate += ".00"
	}
	lines := fmt.Sprintf("\nsent %s bytes  received 0 bytes  %s bytes/sec\ntotal size is %s  speedup is %.2f",
		o.amount(o.sent()), rate, o.amount(o.totals.found.Bytes), float64(o.totals.found.Bytes)/float64(max(o.sent(), 1)))
	if o.req.Write.DryRun {
		lines += " (DRY RUN)"
	}
	return lines
}
