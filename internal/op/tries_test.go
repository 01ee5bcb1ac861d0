package op

import (
	"errors"
	"strings"
	"testing"

	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/problem"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/tree/operand"
)

type spelledSource struct{ source.Source }

func (spelledSource) Spell(int, string) string { return "far:s" }

func TestRetriedVerifyRefusesOtherDirectories(t *testing.T) {
	src, dst, other := t.TempDir(), t.TempDir(), t.TempDir()
	req := request.Request{Op: request.Verify}
	req.Retry.Run = 1
	try := func(src, dst string) error {
		var env Env
		env.Far, env.Pair.DstDir = &job.Far{Source: spelledSource{}, Root: operand.SignatureOf(fsx.Path(src))}, dst
		env.Sink.Start = func(start event.Start) { req.Retry.Began, req.Retry.Trees = 1, start.Trees }
		return holdToFirstTry(&req, &env)
	}

	if err := errors.Join(try(src, dst), try(src, dst)); err != nil {
		t.Errorf("the same directories: %v", err)
	}
	if err := try(src, other); !errors.Is(err, problem.DestReplaced) {
		t.Errorf("another destination: %v", err)
	}
	if err := try(other, dst); err == nil || !strings.Contains(err.Error(), "source far:s is no longer") {
		t.Errorf("another source: %v", err)
	}
}
