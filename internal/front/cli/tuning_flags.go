package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ringsync/engine"
	"ringsync/internal/model/text"
	"ringsync/internal/request"
)

func (o *options) tuning() []*flag {
	c, tuning := &o.req.Copy, &o.req.Copy.Tuning
	// These are about moving bytes from one file to another on the same machine.
	local := func(f *flag) *flag {
		return f.then(func(value string) error {
			if value != "auto" {
				o.localFlag = cmp.Or(o.localFlag, f.name())
			}
			return nil
		})
	}
	ofRing := func(f *flag) *flag { return local(f).then(func(string) error { o.ringFlag = f.name(); return nil }) }
	engines := strings.Join(engine.Names(), ", ")
	return under("Tuning:", syncing,
		local(parsed("engine", "move bytes with `NAME`: "+engines+" (default: auto)", func(name string) error {
			if c.Engine = name; !slices.Contains(engine.Names(), name) {
				return errors.New("expected one of " + engines)
			}
			return nil
		})).in(copying),
		number("jobs j", "work with `N` threads, 1 to 256 (default: twice the processors, 4 to 16; a copy then adjusts it)", &c.Jobs, 1, request.MaxJobs).in(onTwoTrees|inHash|inScan),
		local(number("depth", "keep up to `N` read and write pairs in each ring, 1 to 4096 (default: 64)", &tuning.Depth, 1, 4096)),
		local(size("chunk", "read and write `SIZE` at a time: a multiple of 4K, up to 16M (default: 256K; 2M with --direct)", &tuning.Chunk, 1)).then(func(string) error {
			tuning.Chunk = cmp.Or(tuning.Chunk, -1) // 0 would pass for the default
			return nil
		}),
		local(on("direct", "bypass the page cache with O_DIRECT", &c.Direct)).in(syncing|inMove),
		parsed("reflink", "share blocks with the source where the filesystem can: `WHEN` is auto or never (default: auto)", func(when string) error {
			if tuning.NoReflink = when == "never"; when != "auto" && when != "never" {
				return errors.New("expected auto or never")
			}
			return nil
		}).in(syncing|inSnapshot),
		local(on("readahead", "have the kernel read --depth files ahead of a blocking engine", &tuning.Readahead)).without("direct"),
		ofRing(&flag{names: "ring-features", usage: "use exactly this `LIST`: buffers, files, taskrun, workers, or none (default: buffers,taskrun,workers)", set: o.setRingFeatures}),
		ofRing(do("sqpoll", "let a kernel thread take the ring's requests", func() { tuning.With |= engine.SQPoll })),
		ofRing(do("iopoll", "with --direct, poll the device instead of taking interrupts", func() { tuning.With |= engine.IOPoll })).with("direct"),
		local(on("io-stats", "report what the rings did, and the CPU time and context switches", &o.ioStats)).in(inSync),
		ofRing(on("trace", "print every request, system call and completion of the rings, with its time", &o.trace)).in(inSync),
		local(word("timeline", "draw the requests and system calls of uring or rw in `FILE`, as SVG", &o.timeline)).noting(&tuning.TraceRW).without("dry-run").in(inSync),
		size("bwlimit", "copy, or over SSH send, at most `RATE` a second; a bare number is in KiB, and 0 is no limit", &c.BytesPerSecond, 1024).in(copying),
	)
}

func (o *options) setRingFeatures(list string) error {
	tuning := &o.req.Copy.Tuning
	known := map[string]engine.RingFeatures{
		"none": 0, "buffers": engine.RegisteredBuffers, "files": engine.FixedFiles, "taskrun": engine.TaskRun, "workers": engine.WorkerCap,
	}
	for name := range strings.SplitSeq(list, ",") {
		feature, ok := known[name]
		if !ok {
			return fmt.Errorf("--ring-features %s: expected buffers, files, taskrun, workers or none", text.Quote(name))
		}
		tuning.With |= feature
	}
	tuning.Without = ^(tuning.With | engine.SQPoll | engine.IOPoll)
	return nil
}

// chooseEngine picks the one that the flags need, and sees to it that none is meant for another.
func (o *options) chooseEngine() error {
	c := &o.req.Copy
	if o.ringFlag != "" || o.timeline != "" {
		c.Engine = cmp.Or(c.Engine, "uring")
	}
	switch {
	case o.ringFlag != "" && c.Engine != "uring":
		return fmt.Errorf("--%s needs --engine uring", o.ringFlag)
	case c.Tuning.Readahead && c.Engine != "rw" && c.Engine != "kernel":
		return errors.New("--readahead needs --engine rw or kernel")
	case o.timeline != "" && c.Engine != "uring" && c.Engine != "rw":
		return errors.New("--timeline needs --engine uring or rw")
	case c.Tuning.With&engine.SQPoll != 0 && c.Tuning.With&engine.TaskRun != 0:
		return errors.New("--sqpoll and the ring feature taskrun contradict each other")
	}
	if err := c.Tuning.Validate(); err != nil {
		return fmt.Errorf("--%w", err)
	}
	return nil
}
