package cli

import "testing"

func TestSentences(t *testing.T) {
	head := func(files, bytes, failed int64) summaryHead {
		return summaryHead{Files: files, Bytes: bytes, Failed: failed, data: bytes}
	}
	for want, summary := range map[string]sentenced{
		"Copied no files in 1 ms; 402 were up to date.": syncSummary{Unchanged: 402},
		"Copied 1,204 files (3.0 GiB) in 12 s, at 256 MiB/s; 1 was replaced, 2 were deleted and 1 grew. 1 entry failed.": syncSummary{
			summaryHead: head(1204, 3<<30, 1), Millis: 12000, Replaced: 1, Deleted: 2, Grown: 1,
		},
		"Copied 1 file (1.0 GiB) in 2 s, at 4.0 MiB/s.":          syncSummary{summaryHead: summaryHead{Files: 1, Bytes: 1 << 30, data: 8 << 20}, Millis: 2000},
		`Would copy 1 file (5 B) to "a\nb"; 3 would be deleted.`: syncSummary{summaryHead: head(1, 5, 0), DryRun: true, Deleted: 3, Dest: "a\nb"},
		"Moved 2 files (5 B) in 2 min 5 s; 2 were renamed.":      moveSummary{summaryHead: summaryHead{Files: 2, Bytes: 5}, Millis: 125000, Renamed: 2},
		"Verified 2 files (5 B) in 3 ms; nothing differs.":       verifySummary{summaryHead: head(2, 5, 0), Millis: 3},
		"Verified 2 files (5 B) in 3 ms. 2 entries failed.":      verifySummary{summaryHead: head(2, 5, 2), Millis: 3},
		"Verified no files in 1 h 1 min; 1 differs.":             verifySummary{Millis: 3660000, Differing: 1},
		"Found 3 differences (1 new and 2 only in B) in 1 ms.":   diffSummary{New: 1, Extra: 2},
		"Checked no files of 1 snapshot in 1 ms; 1 was missing.": checkSummary{Snapshots: 1, Missing: 1},
		"Would remove 1 snapshot and keep 7.":                    pruneSummary{DryRun: true, Removed: 1, Kept: 7},
		"Found 1 file (5 B), with 2 directories and 1 symlink.":  scanSummary{summaryHead: head(1, 5, 0), Dirs: 2, Symlinks: 1},
		"Hashed 1 file (2.0 MiB) with md5 in 2 s, at 1.0 MiB/s.": hashSummary{summaryHead: head(1, 2<<20, 0), Hash: "md5", Millis: 2000},
	} {
		if got := summary.Sentence(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
