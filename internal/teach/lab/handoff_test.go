package lab

import (
	"strings"
	"testing"
	"time"

	"ringsync/internal/sys/ring"
)

// staleBox answers its first round, and then leaves the answers as they are.
type staleBox struct {
	effort
	used bool
}

func (b *staleBox) exchange(out, in []uint64) error {
	for i := 0; i < len(out) && !b.used; i++ {
		in[i] = answerTo(out[i])
	}
	b.used = true
	return nil
}

func (*staleBox) close() {}

func TestAStaleAnswerIsNotTimed(t *testing.T) {
	err := Lab{Context: t.Context(), Duration: time.Hour}.handOut(&staleBox{}, 8, &latencies{})
	if err == nil || err.Error() != "job 9 got a wrong answer" {
		t.Error(err)
	}
}

func TestMessagesNameTheKernelTheyNeed(t *testing.T) {
	if err := needMessages([]ring.Op{ring.OpNop}); err == nil || !strings.Contains(err.Error(), "Linux 5.18") {
		t.Error(err)
	}
}
