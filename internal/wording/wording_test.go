package wording_test

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"ringsync/internal/model/problem"
	"ringsync/internal/wording"
)

func TestEveryCodeHasASentenceThatIsSafeToPrint(t *testing.T) {
	const hostile = "\x1b[31m{count}"
	for code := problem.None + 1; code < problem.Last; code++ {
		p := &problem.Problem{Code: code, Path: hostile, Other: hostile, Examples: []string{hostile}, Role: problem.Backups, Err: syscall.EIO}
		sentence := strings.ReplaceAll(wording.Sentence(p), "[31m{count}", "")
		if sentence == "" || strings.ContainsAny(sentence, "{\x1b") {
			t.Errorf("code %d: %q", code, sentence)
		}
	}
}

func TestAWordedErrorKeepsItsCodeAndPath(t *testing.T) {
	err := wording.Error(problem.Because(problem.DestFull, &fs.PathError{Op: "write", Path: "d/f", Err: problem.Clobber}))
	entry, ok := errors.AsType[*fs.PathError](err)
	if !ok || entry.Path != "d/f" || !errors.Is(err, problem.DestFull) || !strings.HasPrefix(err.Error(), "write d/f: exists with other content") {
		t.Errorf("got %v", err)
	}
}
