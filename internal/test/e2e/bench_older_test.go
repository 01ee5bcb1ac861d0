//go:build sweep

package e2e

import (
	"encoding/json"
	"testing"

	"ringsync/internal/bench"
	"ringsync/internal/test/testenv"
)

func TestBenchFromOlderCopies(t *testing.T) {
	testenv.NeedSSH(t)
	testenv.NeedTools(t, "rsync")
	b := parallelBox(t).asSelf() // sshd runs nothing for an account without a shell
	b.sh(`mkdir -p s/dir scratch; head -c 2M /dev/urandom > s/dir/f; chmod 444 s/dir/f; ln -s "$PWD/s/dir/f" s/link; : > s/empty`)
	wireBytes := map[bench.Mode][2]int64{
		bench.RemoteBlocks: {12 * kib, 128 * kib}, bench.RemoteInsert: {1, 64 * kib}, bench.RemoteReplaced: {2 * mib, 3 * mib},
		bench.RemoteDense: {256 * kib, 400 * kib}, bench.RemoteShuffled: {32 * kib, 160 * kib}, bench.RemoteAES: {2 * mib, 3 * mib},
		bench.RemoteRenamed: {1, 64 * kib}, bench.InPlace: {0, 0}, bench.Update: {0, 0},
	}
	for _, mode := range costlyCases("remote-blocks", "remote-insert,remote-dense,remote-shuffled,remote-aes,remote-replaced,remote-renamed,inplace,update") {
		var report bench.Report
		b.untouched("s", func() {
			out := b.sh("ringsync bench s --scratch scratch --runs 1 --delay 0 --only rsync --json 2> /dev/null --mode " + mode)
			testenv.Check(t, json.Unmarshal([]byte(out.text), &report))
		})
		for _, table := range report.Tables {
			ours, theirs, want := table.Rows[0], table.Rows[1], wireBytes[table.Mode]
			if ours.Error != "" || theirs.Error != "" || ours.WireBytes < want[0] || ours.WireBytes > want[1] {
				t.Errorf("%s: %+v", table.Mode, table.Rows)
			}
			if table.Mode == bench.RemoteRenamed && theirs.WireBytes < 2*mib {
				t.Errorf("rsync had no directory to send again: %+v", theirs)
			}
		}
	}
	b.exits(2, "ringsync bench s/dir --scratch scratch --mode remote-renamed").has("no directory to rename")
	b.sh(`rmdir scratch; find "$HOME" -name 'ringsync*'`).lacks("ringsync")
}

func TestBenchSnapshots(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	b := parallelBox(t).onDisk()
	b.sh("mkdir -p scratch s/dir; echo a > s/a; echo b > s/dir/b")
	var report bench.Report
	b.untouched("s", func() {
		out := b.sh("ringsync bench s --scratch scratch --runs 2 --only rsync,rm,as-verify --json --mode snapshot,snapshot-remove,snapshot-check 2> /dev/null")
		testenv.Check(t, json.Unmarshal([]byte(out.text), &report))
	})
	if len(report.Tables) != 3 {
		t.Fatalf("%+v", report)
	}
	for _, table := range report.Tables {
		if len(table.Rows) != 2 || table.Rows[0].Error+table.Rows[1].Error != "" {
			t.Errorf("%s: %+v", table.Mode, table.Rows)
		}
	}
	b.sh(`rmdir scratch; find "$HOME" -name 'ringsync*'`).lacks("ringsync")
}
