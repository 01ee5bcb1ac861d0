package flush

import (
	"testing"
	"time"
)

func TestDeviceIsIdleOnlyAfterAWhile(t *testing.T) {
	var watch deviceWatch
	for _, c := range []struct {
		millis       int64
		isBusy, want bool
	}{{0, false, false}, {250, false, false}, {750, false, true}, {1000, true, false}, {1250, false, false}, {2000, false, true}} {
		if got := watch.isIdle(time.UnixMilli(c.millis), c.isBusy); got != c.want {
			t.Errorf("at %d ms: idle is %v", c.millis, got)
		}
	}
}
