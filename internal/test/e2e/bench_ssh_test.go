//go:build sweep

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"ringsync/internal/bench"
	"ringsync/internal/test/testenv"
)

func TestBenchOverSSH(t *testing.T) {
	testenv.NeedSSH(t)
	testenv.NeedTools(t, "rsync")
	b := newBox(t).asSelf() // sshd runs nothing for an account without a shell
	const size = 100_000
	b.sh(fmt.Sprintf(`mkdir -p "s t/dir" "scr atch"; yes | head -c %d > "s t/dir/f"`, size))
	b.sh(`ringsync bench "s t" --scratch "scr atch" --runs 1 --mode remote,remote-unchanged,remote-pull --delay 2ms --json > report || :
		rmdir "scr atch"`) // the rows say more about a failure than the exit code

	var report bench.Report
	data, err := os.ReadFile(b.path("report"))
	testenv.Check(t, err)
	testenv.Check(t, json.Unmarshal(data, &report))
	if len(report.Tables) != 3 {
		t.Fatalf("%d tables, want one for each mode", len(report.Tables))
	}
	for _, table := range report.Tables {
		if len(table.Rows) != 5 || table.DelaySeconds == nil || *table.DelaySeconds != 0.002 {
			t.Fatalf("%+v", table)
		}
		ours := table.Rows[0]
		for _, row := range table.Rows {
			whole := table.Mode != bench.RemoteUnchanged && strings.HasPrefix(row.Command, "rsync -a ")
			if row.Error != "" || row.Min <= 0 || row.WireBytes == 0 || row.WireBytes > 2*size || row.Group == "peers" && whole != (row.WireBytes > size) {
				t.Errorf("%s: %+v", table.Mode, row)
			}
			if ours.Error == "" && row.WireRatio != float64(row.WireBytes)/float64(ours.WireBytes) {
				t.Errorf("%s: the wire ratio of %+v", table.Mode, row)
			}
		}
	}

	b.sh(`mkdir bin; printf '#!/bin/sh\nfor last; do :; done; mkdir "${last#*:}"\n' > bin/rsync; chmod +x bin/rsync`)
	b.sh(`PATH=$PWD/bin:$PATH ringsync bench "s t" --scratch . --runs 1 --mode remote --delay 0 --only rsync`).
		has(`, 0 ms round trip\n.* wire bytes +wire ratio\n  ringsync .* [\d,]+ +1\.000$`, "rsync failed: its copy is wrong: missing dir")
}
