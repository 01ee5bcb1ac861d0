package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"ringsync/engine"
	"ringsync/internal/core/job"
	"ringsync/internal/model/text"
)

// copying reads the flags that say how bytes are moved.
func copying(c *cli.Context) (job.Copying, error) {
	name, nameErr := engineName(c)
	jobs, jobsErr := number(c, "jobs", 1, maxJobs)
	rate, rateErr := size(c, "bwlimit", 1024)
	opts, tuningErr := tuning(c)
	return job.Copying{
		Engine: name, Tuning: opts, Jobs: int(jobs), Direct: c.Bool("direct"), BytesPerSecond: rate,
		Resume: !c.Bool("no-resume"), WholeFiles: c.Bool("whole-file"), Clone: !opts.NoReflink,
	}, cmp.Or(nameErr, jobsErr, rateErr, tuningErr, conflicts(c, [2]string{"readahead", "direct"}))
}

// engineName also sees to it that no flag is meant for another engine.
func engineName(c *cli.Context) (string, error) {
	name := cmp.Or(c.String("engine"), "auto")
	if !slices.Contains(engine.Names(), name) {
		return "", fmt.Errorf("--engine %s: expected one of %s", text.Quote(name), strings.Join(engine.Names(), ", "))
	}
	for _, flag := range []string{"ring-features", "sqpoll", "iopoll", "trace"} {
		if c.IsSet(flag) && name != "uring" && c.IsSet("engine") {
			return "", fmt.Errorf("--%s needs --engine uring", flag)
		}
		if c.IsSet(flag) {
			name = "uring"
		}
	}
	switch {
	case c.Bool("readahead") && name != "rw" && name != "kernel":
		return "", errors.New("--readahead needs --engine rw or kernel")
	case c.Bool("iopoll") && !c.Bool("direct"):
		return "", errors.New("--iopoll needs --direct")
	}
	return name, nil
}

func tuning(c *cli.Context) (engine.Options, error) {
	depth, depthErr := number(c, "depth", 1, 4096)
	chunk, chunkErr := size(c, "chunk", 1)
	if c.IsSet("chunk") && chunk == 0 {
		chunk = -1 // not the default, which 0 would mean
	}
	opts := engine.Options{Depth: int(depth), Chunk: int(chunk), Readahead: c.Bool("readahead"), NoReflink: c.String("reflink") == "never"}
	if err := cmp.Or(depthErr, chunkErr, ringFeatures(c, &opts)); err != nil {
		return opts, err
	}
	if when := c.String("reflink"); when != "" && when != "auto" && when != "never" {
		return opts, fmt.Errorf("--reflink %s: expected auto or never", text.Quote(when))
	}
	if err := opts.Validate(); err != nil {
		return opts, fmt.Errorf("--%w", err)
	}
	return opts, nil
}

func ringFeatures(c *cli.Context, opts *engine.Options) error {
	if c.IsSet("ring-features") {
		known := map[string]engine.RingFeatures{
			"none": 0, "buffers": engine.RegisteredBuffers, "files": engine.FixedFiles, "taskrun": engine.TaskRun, "workers": engine.WorkerCap,
		}
		for name := range strings.SplitSeq(c.String("ring-features"), ",") {
			feature, ok := known[name]
			if !ok {
				return fmt.Errorf("--ring-features %s: expected buffers, files, taskrun, workers or none", text.Quote(name))
			}
			opts.With |= feature
		}
		opts.Without = ^(opts.With | engine.SQPoll | engine.IOPoll)
	}
	if c.Bool("sqpoll") {
		if opts.With&engine.TaskRun != 0 {
			return errors.New("--sqpoll and the ring feature taskrun contradict each other")
		}
		opts.With |= engine.SQPoll
	}
	if c.Bool("iopoll") {
		opts.With |= engine.IOPoll
	}
	return nil
}
