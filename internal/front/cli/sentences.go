package cli

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"ringsync/internal/model/text"
)

// A summary has one line for scripts, which is its Text, and this file has the wording for a terminal.

type sentenced interface{ Sentence() string }

// wordedFor returns a result as the reader of the stream wants it.
func wordedFor(to *stream, r result) string {
	if s, ok := r.(sentenced); ok && to.isTerminal {
		return s.Sentence()
	}
	return r.Text()
}

// clause is a count with the words that follow it: for one, and for any other number.
type clause struct {
	n         int64
	one, many string
}

func (c clause) String() string {
	if c.n == 1 {
		return "1 " + c.one
	}
	return humanize.Comma(c.n) + " " + c.many
}

func filesClause(n int64) clause { return clause{n, "file", "files"} }

// were is a clause such as "3 were deleted".
func were(n int64, what string) clause { return clause{n, "was " + what, "were " + what} }

// listed returns the clauses that count anything, after the lead; or nothing if there are none.
func listed(lead string, clauses ...clause) string {
	var words []string
	for _, c := range clauses {
		if c.n != 0 {
			words = append(words, c.String())
		}
	}
	switch last := len(words) - 1; last {
	case -1:
		return ""
	case 0:
		return lead + words[0]
	default:
		return lead + strings.Join(words[:last], ", ") + " and " + words[last]
	}
}

// amount is the files and bytes of a summary.
func (h summaryHead) amount() string {
	if h.Files == 0 {
		return "no files"
	}
	return filesClause(h.Files).String() + " (" + text.Size(h.Bytes) + ")"
}

// end closes a sentence. Failures get one of their own, so that they are not overlooked.
func (h summaryHead) end() string {
	if h.Failed == 0 {
		return "."
	}
	return ". " + clause{h.Failed, "entry", "entries"}.String() + " failed."
}

func spent(millis int64) string {
	switch took := time.Duration(millis) * time.Millisecond; {
	case took < time.Second:
		return " in " + humanize.Comma(max(millis, 1)) + " ms"
	case took < time.Minute:
		return " in " + humanize.FtoaWithDigits(took.Seconds(), 1) + " s"
	case took < time.Hour:
		return " in " + humanize.Comma(millis/1000/60) + " min " + humanize.Comma(millis/1000%60) + " s"
	}
	return " in " + humanize.Comma(millis/1000/3600) + " h " + humanize.Comma(millis/1000/60%60) + " min"
}

// spentOn adds the speed, if the run was long enough to have one.
func spentOn(bytes, millis int64) string {
	if bytes == 0 || millis < time.Second.Milliseconds() {
		return spent(millis)
	}
	return spent(millis) + ", at " + text.Size(int64(float64(bytes)*1000/float64(millis))) + "/s"
}

// crossed tells of a connection.
func (t traffic) crossed() string {
	if t == (traffic{}) {
		return ""
	}
	return " Sent " + text.Size(t.Sent) + " and received " + text.Size(t.Received) + "."
}

// Sentence returns the summary for a terminal.
func (s syncSummary) Sentence() string {
	amount, current := s.amount(), clause{s.Unchanged, "is up to date", "are up to date"}
	if s.Dest != "" {
		amount += " to " + text.Quote(s.Dest)
	}
	if s.DryRun {
		would := func(n int64, what string) clause { return clause{n, "would be " + what, "would be " + what} }
		return "Would copy " + amount + listed("; ", current, would(s.Replaced, "replaced"), would(s.Moved, "renamed"), would(s.Linked, "linked"),
			would(s.Deleted, "deleted")) + s.end()
	}
	line := "Copied " + amount + spentOn(s.data, s.Millis) + listed("; ", were(s.Unchanged, "up to date"), were(s.Replaced, "replaced"),
		were(s.Moved, "renamed"), were(s.Linked, "linked"), were(s.Deleted, "deleted"), were(s.Verified, "verified"),
		clause{s.Vanished, "vanished", "vanished"}, clause{s.Grown, "grew", "grew"}) + s.end()
	if s.Reused > 0 {
		line += " Reused " + text.Size(s.Reused) + " that was there."
	}
	return line + s.crossed()
}

// Sentence returns the summary for a terminal.
func (s moveSummary) Sentence() string {
	if s.DryRun {
		return "Would move " + s.amount() + listed("; ", clause{s.Renamed, "needs no copy", "need no copy"}, clause{s.Replaced, "would be replaced", "would be replaced"}) + s.end()
	}
	return "Moved " + s.amount() + spentOn(s.data, s.Millis) + listed("; ", were(s.Renamed, "renamed"), were(s.Verified, "read back"), were(s.Replaced, "replaced")) + s.end() + s.crossed()
}

// Sentence returns the summary for a terminal.
func (s verifySummary) Sentence() string {
	findings := listed("; ", clause{s.Differing, "differs", "differ"}, clause{s.Missing, "is missing", "are missing"}, clause{s.Extra, "is extra", "are extra"})
	if findings == "" && s.Failed == 0 {
		findings = "; nothing differs"
	}
	return "Verified " + s.amount() + spentOn(s.data, s.Millis) + findings + s.end() + s.crossed()
}

// Sentence returns the summary for a terminal.
func (s hashSummary) Sentence() string {
	return "Hashed " + s.amount() + " with " + s.Hash + spentOn(s.data, s.Millis) + s.end()
}

// Sentence returns the summary for a terminal.
func (s scanSummary) Sentence() string {
	return "Found " + s.amount() + listed(", with ", clause{s.Dirs, "directory", "directories"}, clause{s.Symlinks, "symlink", "symlinks"},
		clause{s.Special, "special file", "special files"}) + s.end()
}

// Sentence returns the summary for a terminal.
func (s diffSummary) Sentence() string {
	found := "no differences"
	if n := s.differences(); n > 0 {
		found = clause{n, "difference", "differences"}.String() + listed(" (", clause{s.New, "new", "new"}, clause{s.Changed, "changed", "changed"},
			clause{s.Newer, "newer in B", "newer in B"}, clause{s.Extra, "only in B", "only in B"}, clause{s.Metadata, "in metadata", "in metadata"}) + ")"
	}
	line := "Found " + found + spent(s.Millis) + listed("; ", clause{s.Unchanged, "file is alike", "files are alike"}) + s.end()
	if s.Files > 0 {
		line += "\nA " + s.outlook() + "."
	}
	return line
}

// Sentence returns the summary for a terminal.
func (s checkSummary) Sentence() string {
	faults := listed("; ", were(s.Damaged, "damaged"), were(s.Missing, "missing"), were(s.Added, "added"), clause{s.Indexes, "index was bad", "indexes were bad"})
	if faults == "" && s.Failed == 0 {
		faults = "; no damage was found"
	}
	return "Checked " + s.amount() + " of " + clause{s.Snapshots, "snapshot", "snapshots"}.String() + spentOn(s.data, s.Millis) + faults +
		listed("; ", were(s.Mended, "mended"), clause{s.Unproven, "is unproven", "are unproven"}) + s.end()
}

// Sentence returns the summary for a terminal.
func (s pruneSummary) Sentence() string {
	removed := clause{s.Removed, "snapshot", "snapshots"}.String()
	if s.DryRun {
		return "Would remove " + removed + " and keep " + humanize.Comma(s.Kept) + s.end()
	}
	return "Removed " + removed + spent(s.Millis) + ", and kept " + humanize.Comma(s.Kept) + s.end()
}
