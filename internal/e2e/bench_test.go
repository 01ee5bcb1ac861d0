package e2e

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"testing"

	"ringsync/internal/bench"
	"ringsync/internal/testenv"
)

func TestBenchOnAUsersTree(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	b := newBox(t)
	const tree = `<b>&'tree`
	b.sh(everything + `; rm fifo; cd ..; mv s "` + tree + `"; mkdir scratch`)
	b.untouched(tree, func() {
		b.sh(`ringsync bench "` + tree + `" --scratch scratch --runs 2 --mode warm,fsync,unchanged,verify --only engines,cp,rsync --json --svg chart > report; rmdir scratch`)
	})

	var report bench.Report
	data, err := os.ReadFile(b.path("report"))
	testenv.Check(t, err)
	testenv.Check(t, json.Unmarshal(data, &report))
	if len(report.Tables) != 4 {
		t.Fatalf("%d tables, want one for each mode", len(report.Tables))
	}
	for _, table := range report.Tables {
		for _, row := range table.Rows {
			if row.Error != "" || row.Min <= 0 || row.Median < row.Min || row.Max < row.Median || row.PeakKiB == 0 || row.Ratio != row.Median/table.Rows[0].Median {
				t.Errorf("%s: %+v", table.Mode, row)
			}
		}
	}

	var chart struct {
		Texts []string `xml:"text"`
	}
	data, err = os.ReadFile(b.path("chart"))
	testenv.Check(t, err)
	testenv.Check(t, xml.Unmarshal(data, &chart))
	output{t, chart.Texts[0]}.has("^" + tree + ", warm: 6 files")
}

func TestBenchCatchesAWrongCopy(t *testing.T) {
	b := newBox(t)
	b.sh(`mkdir s bin; echo a > s/f; printf '#!/bin/sh\nmkdir "$3"\n' > bin/xcp; chmod +x bin/xcp`)
	b.sh("PATH=$PWD/bin:$PATH ringsync bench s --scratch . --runs 1 --mode warm --only xcp").has("xcp failed: its copy is wrong: missing f")
}

func TestBenchSaysWhatColdMeans(t *testing.T) {
	b := newBox(t)
	b.attach("disk", testenv.NewDisk(t, "ext4").Dir)
	b.attach("memory", testenv.NewDisk(t, "tmpfs").Dir)
	b.sh("ringsync bench --scratch disk --runs 1 --mode cold,flush --only rw").has("^Cold: file content evicted", "^chapter, flush: 403 files")
	b.exits(2, "ringsync bench --scratch memory").has("cannot be cold")
	b.exits(2, "ringsync bench --scratch disk --drop-caches").has("needs root")
	b.exits(2, "ringsync bench --scratch disk --workload large").has("MiB free and the benchmark needs")
	b.exits(2, "ringsync bench --scratch disk disk").has("would lie inside")
	b.sh("ls disk/ memory/").lacks("ringsync")
}

func TestBenchCountsSyscalls(t *testing.T) {
	testenv.NeedRing(t)
	testenv.NeedTools(t, "strace")
	newBox(t).sh("ringsync bench --syscalls --scratch .").has(`rw +uring +kernel$`, `pwrite64 +4\d\d +0 +0$`, `io_uring_enter +0 +\d+ +0$`, `metadata( +\d{4}){3}$`)
}
