package e2e

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/bench"
	"ringsync/internal/bench/slowmount"
	"ringsync/internal/test/testenv"
)

func TestBenchOnAUsersTree(t *testing.T) {
	testenv.NeedTools(t, "rsync")
	b := newBox(t).onDisk()
	const tree = `<b>&'tree`
	b.sh(everything + `; rm fifo; cd ..; mv s "` + tree + `"; mkdir scratch`)
	b.untouched(tree, func() {
		b.sh(`ringsync bench "` + tree + `" --scratch scratch --runs 2 --mode warm,update,unchanged,verify --only engines,cp,rsync --json --svg chart > report || { cat report; false; }; rmdir scratch`)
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
			followedByFlush := (table.Mode == bench.Warm || table.Mode == bench.Update) && (row.Group == "peers" && row.Name != "rsync-fsync" || row.Name == "no-fsync")
			if followedByFlush != (row.Unflushed > 0) || followedByFlush != (row.UnflushedRatio > 0) || row.Unflushed > row.Median {
				t.Errorf("%s: wrong unflushed figures in %+v", table.Mode, row)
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

func TestBenchFindsItsProgram(t *testing.T) {
	b := newBox(t)
	b.sh(`mkdir alone bin; cp "$(command -v ringsync)" alone/`)
	b.exits(2, "PATH=$PWD/bin alone/ringsync bench").has("run 'go install ./cmd/ringsync-bench'")
	b.sh("PATH=$PWD/bin alone/ringsync bench --help").has("--workload")
	for _, dir := range []string{"bin", "alone"} { // the one beside ringsync wins
		b.sh(`printf '#!/bin/sh\necho "$0" "$RINGSYNC_PROGRAM" "$@"; exit 7\n' > p; chmod +x p; mv p ` + dir + "/ringsync-bench")
		b.exits(7, "PATH=$PWD/bin alone/ringsync bench tree --runs 2").has("/" + dir + "/ringsync-bench /.*/alone/ringsync --runs=2 -- tree$")
	}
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
	b.sh("ringsync bench --scratch disk --runs 1 --mode cold --only rw").has("^Cold: file content evicted", "^chapter, cold: 403 files")
	b.exits(2, "ringsync bench --scratch memory --mode busy").has("nothing to flush")
	b.exits(2, "ringsync bench --scratch memory").has("cannot be cold")
	b.exits(2, "ringsync bench --scratch disk --drop-caches").has("needs root")
	b.exits(2, "ringsync bench --scratch disk --workload large").has("MiB free and the benchmark needs")
	b.exits(2, "ringsync bench --scratch disk disk").has("would lie inside")
	b.sh("ls disk/ memory/").lacks("ringsync")
}

func TestBenchCountsSyscalls(t *testing.T) {
	testenv.NeedRing(t)
	testenv.NeedTools(t, "strace")
	out := newBox(t).sh("ringsync bench --syscalls --scratch .").has(`rw +uring +kernel$`, `pwrite64 +4\d\d +0 +0$`, `io_uring_enter +0 +\d+ +0$`, `metadata( +\d{4}){3}$`)
	if sum := out.number(`^ *data \+ metadata +(\d+)`); sum != out.number(`^ *data +(\d+)`)+out.number(`^ *metadata +(\d+)`) {
		t.Errorf("data + metadata is %v in\n%s", sum, out.text)
	}
}

func TestBenchCases(t *testing.T) {
	b := newBox(t).onDisk()
	b.sh(`ln -s "$(command -v ringsync)" oldsync
		ringsync bench --scratch . --runs 1 --cases chapter:warm,small-2k:verify,chapter:unchanged --only jobs --also oldsync --svg chart`).
		has(`(?s)^chapter, warm: 403 files.*^small-2k, verify: 2000 files.*^chapter, unchanged: `).count(`MiB\n +seconds`, 3).
		count("making the chapter tree", 1).count(`^  j(1|4|16|64) +\d`, 8).count(`^  /.*/oldsync +\d`, 3)
	b.sh("cat chart").has(">2,000 small files, compared with a copy<", ">403 files of mixed sizes, cached<", ">ringsync -j 64<").count(`<path class="spread"`, 14)

	for flags, message := range map[string]string{
		"--cases small":                       "a colon",
		"--cases small:warm,":                 "a colon",
		"--cases tiny:warm":                   "a colon",
		"--cases small:warm --mode cold":      "contradict",
		"--cases small:warm --workload large": "contradict",
		"--cases small:warm .":                "either DIR or --cases",
		"--delay 5ms":                         "needs a remote mode",
		"--mode remote --delay 2s":            "from 0 to 1s",
		"--mode remote --delay=-1ms":          "from 0 to 1s",
		"--mode remote --only cp":             "no such command",
		"--also chart":                        "path of a program",
		"--mode unchanged-cold":               "needs --drop-caches",
	} {
		b.exits(2, "ringsync bench --scratch . "+flags).has(message)
	}
}

func TestBenchUnchangedCold(t *testing.T) {
	testenv.WillDropCaches(t)
	testenv.NeedTools(t, "fincore")
	b := newBox(t).asRoot()
	b.attach("disk", testenv.NewDisk(t, "ext4").Dir)
	b.attach("memory", testenv.NewDisk(t, "tmpfs").Dir)
	b.sh(`mkdir bin disk/s; echo a > disk/s/f; printf '#!/bin/sh\nfincore -no PAGES "$2f" "$3f" > cached\n' > bin/rsync; chmod +x bin/rsync`)
	const command = "PATH=$PWD/bin:$PATH ringsync bench disk/s --mode unchanged-cold --drop-caches --runs 1 --only rsync --scratch "
	b.sh(command+"disk").has("^Cold: all of the machine's caches", "unchanged-cold: 1 files").lacks("failed")
	b.sh("cat cached").count("^ *0$", 2)
	b.exits(2, command+"memory").has("cannot be cold")
}

func TestBenchOnASlowMount(t *testing.T) {
	b := newBox(t).asSelf()
	b.sh("mkdir bin scratch; mkdir -p s/dir; echo a > s/dir/f; ln s/dir/f s/g; ln -s g s/link")
	const command = "env PATH=$PWD/bin:$PATH ringsync bench s --scratch scratch --mode slow --runs 1 --only xcp"
	program, err := exec.LookPath("ringsync-bench")
	testenv.Check(t, err)
	probe, err := slowmount.New(program, b.path("s"), b.path("probe"))
	if err != nil {
		testenv.Skip(t, err.Error())
	}
	testenv.Check(t, probe.Close())

	mounted := func() bool {
		mounts, err := os.ReadFile("/proc/self/mounts")
		testenv.Check(t, err)
		return strings.Contains(string(mounts), b.path("scratch"))
	}
	expectClean := func() {
		t.Helper()
		if mounted() {
			t.Fatal("the mount is still there")
		}
		b.sh("rmdir scratch; mkdir scratch")
	}
	peer := func(script string) {
		testenv.Check(t, os.WriteFile(b.path("bin/xcp"), fmt.Appendf(nil, "#!/bin/sh -e\n%s\n", script), 0o755))
	}

	peer(`cp -a "$2" "$3"; stat -f -c %T "$3" > type`)
	b.sh(command+"; cat type").has(`^s, slow: 2 files`, `^  ringsync +\d`, `^  xcp +\d`, "^fuse").lacks("failed|could not")
	expectClean()

	b.exits(2, "DENY='EPERM mount' "+command).has("cannot mount a FUSE filesystem")
	expectClean()

	// The peer keeps the mount busy until the signal comes.
	peer(`mkdir "$3"; exec 4> "$3/held"; touch started; exec sleep 60`)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		run := b.start(command)
		await(t, "the peer", func() bool { return os.Remove(b.path("started")) == nil })
		testenv.Check(t, syscall.Kill(-run.Process.Pid, signal))
		_ = run.Wait()
		if signal == syscall.SIGKILL {
			await(t, "the server to unmount", func() bool { return !mounted() })
		} else {
			expectClean()
		}
	}
}
