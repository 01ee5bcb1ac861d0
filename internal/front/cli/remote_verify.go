package cli

import (
	"time"

	"github.com/urfave/cli/v2"

	"ringsync/internal/front/wording"
	"ringsync/internal/model/problem"
	"ringsync/internal/op/compare"
	"ringsync/internal/remote"
	"ringsync/verify"
)

func runFarVerify(c *cli.Context, chosen *selection, e ends, opts verify.Options) error {
	term := chosen.term
	client, err := e.newClient(c, term, 0)
	if err != nil {
		return err
	}
	jobs, done, err := term.beginChanges(c.Context, opts.Jobs) // it starts a process
	if err != nil {
		return err
	}
	defer done()
	task := e.task(c, chosen)
	task.Verify, task.Strict, task.FromDevice, task.Spec.Copying.Jobs = true, opts.Strict, opts.Direct, jobs

	env := remote.Env{Finding: func(f compare.Finding) {
		term.finding(verify.Finding{Kind: verify.Kind(f.Kind), Path: f.Path, Detail: f.Detail, Err: f.Err})
	}}
	env.Job.Select, env.Job.Sink.Failure = opts.Select, term.failure
	env.Job.Sink.Warning = func(p *problem.Problem) { opts.Warn(wording.Sentence(p)) }
	start := time.Now()
	var stopProgress func()
	env.Job.Sink.Meter, stopProgress = term.showProgress(c, "verifying", e, opts.Select)
	result := client.Run(c.Context, task, env)
	stopProgress()
	client.Close()
	if result.Err != nil {
		return remoteOutcome(c, term, result)
	}
	sent, received := client.Bytes()
	return endVerify(c, term, verify.Summary(result.Checked), time.Since(start), traffic{sent, received})
}
