package move

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"ringsync/internal/core/job"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/trail"
	"ringsync/internal/request"
	"ringsync/internal/sys/fsx"
	"ringsync/internal/test/testenv"
	"ringsync/internal/tree/operand"
)

type spelling struct{ source.Source }

func (spelling) Spell(_ int, path string) string { return path }

// halves is a move whose copies have been made, and whose orders cross a link that the test controls.
type halves struct {
	*mover
	t        *testing.T
	src, dst string
	far      *Source
	failures []error
}

func newHalves(t *testing.T, files int, req request.Request) *halves {
	h := &halves{mover: &mover{}, t: t, src: t.TempDir(), dst: t.TempDir()}
	for i := range files {
		name := strconv.Itoa(i)
		testenv.Check(t, errors.Join(os.WriteFile(filepath.Join(h.src, name), nil, 0o600), os.WriteFile(filepath.Join(h.dst, name), nil, 0o600)))
		src, srcErr := fsx.Path(filepath.Join(h.src, name)).Describe()
		dst, dstErr := fsx.Path(filepath.Join(h.dst, name)).Describe()
		testenv.Check(t, errors.Join(srcErr, dstErr))
		h.arrived = append(h.arrived, newArrival(&event.Arrival{Path: new(trail.Follower).To(name), Stat: src, CopyMtime: dst.Mtime}))
	}
	var srcErr, dstErr error
	h.far, srcErr = OpenSource(&req, operand.Pair{SrcDir: h.src})
	h.dest, dstErr = os.Open(h.dst)
	testenv.Check(t, errors.Join(srcErr, dstErr))
	h.env.Sink.Failure = func(err error) { h.failures = append(h.failures, err) }
	return h
}

// run returns the names that are left in the source. before is given each batch, and may cut the link.
func (h *halves) run(before func([]event.Order) error) (left []string) {
	h.env.Far = &job.Far{Source: spelling{}, Obey: func(orders []event.Order) ([]event.Outcome, error) {
		if err := before(orders); err != nil {
			return nil, err
		}
		return h.far.Obey(h.t.Context(), orders), nil
	}}
	h.removeArrived(h.t.Context())
	h.far.Close()
	h.close()
	entries, err := os.ReadDir(h.src)
	testenv.Check(h.t, err)
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	return left
}

func putInDoubt(orders []event.Order) {
	for i := range orders {
		orders[i].WasThere, orders[i].OnNative = true, false
	}
}

func TestCopyThatGoesAfterTheFirstRemovalKeepsItsSource(t *testing.T) {
	h := newHalves(t, mostOrders+1, request.Request{})
	left := h.run(func([]event.Order) error { return os.RemoveAll(filepath.Join(h.dst, "0")) }) // which is the last in turn
	if !slices.Equal(left, []string{"0"}) || len(h.failures) != 1 || !errors.Is(h.failures[0], errCopyGone) {
		t.Fatalf("left %q, with %v", left, h.failures)
	}
}

func TestEntriesInDoubtGoAFewAtATime(t *testing.T) {
	const files = 2*mostAside + 1
	h := newHalves(t, files, request.Request{})
	left := h.run(func(orders []event.Order) error { putInDoubt(orders); return nil })
	if len(left) > 0 || len(h.failures) > 0 || h.summary.Files != files {
		t.Fatalf("moved %d and left %q, with %v", h.summary.Files, left, h.failures)
	}
}

func TestLostLinkLeavesNothingAside(t *testing.T) {
	h, lost := newHalves(t, 2, request.Request{}), errors.New("lost")
	left := h.run(func(orders []event.Order) error {
		if putInDoubt(orders); orders[0].Step == event.Discard {
			return lost
		}
		return nil
	})
	if !slices.Equal(left, []string{"0", "1"}) || !slices.Equal(h.failures, []error{lost}) {
		t.Fatalf("left %q, with %v", left, h.failures)
	}
}

func TestSourceOfADryRunRemovesNothingWhateverItIsOrdered(t *testing.T) {
	h := newHalves(t, 1, request.Request{Write: request.Writing{DryRun: true}})
	if left := h.run(func([]event.Order) error { return nil }); len(left) != 1 || len(h.failures) != 1 || !errors.Is(h.failures[0], errNotAsked) {
		t.Fatalf("left %q, with %v", left, h.failures)
	}
}
