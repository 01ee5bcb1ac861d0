package protocol

import (
	"errors"
	"io/fs"
	"reflect"
	"runtime"
	"testing"
	"time"

	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
	"ringsync/internal/model/problem"
	"ringsync/internal/op"
	"ringsync/internal/op/compare"
	"ringsync/internal/op/snapshot"
	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
	"ringsync/internal/tree/operand"
)

// fill sets every field that crosses, with strings that are not UTF-8.
func fill(v reflect.Value) {
	switch {
	case v.Kind() == reflect.String:
		v.SetString("a\xff")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1e9, 0).UTC()))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if crosses(field) {
				fill(value)
			}
		}
	}
}

func filled[T any]() *T {
	value := new(T)
	fill(reflect.ValueOf(value).Elem())
	return value
}

func TestEveryFieldCrosses(t *testing.T) {
	for _, sent := range []any{filled[Task](), filled[op.Result](), filled[event.Action](), filled[event.Order](), filled[snapshot.Line](), filled[problem.Problem]()} {
		data, err := encodeWhole(sent)
		testenv.Check(t, err)
		got := reflect.New(reflect.TypeOf(sent).Elem()).Interface()
		if err := decodeWhole(data, got); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("%+v became %+v, %v", sent, got, err)
		}
	}
}

func TestOnlyAFieldThatIsUsedIsRefused(t *testing.T) {
	type item struct{ Old, New int }
	var older struct{ Items []struct{ Old int } }
	for sent, want := range map[item]error{{Old: 1}: nil, {New: 1}: unknownField("Items.New")} {
		data, err := encodeWhole(struct{ Items []item }{[]item{sent}})
		testenv.Check(t, err)
		if err := decodeWhole(data, &older); !errors.Is(err, want) {
			t.Errorf("%+v: got %v, want %v", sent, err, want)
		}
	}
}

// samples returns a sound message of every kind.
func samples() (all []Encoded) {
	file, dir := plan.Inode{Stat: meta.Stat{Mode: uint32(meta.File)}}, plan.Inode{Stat: meta.Stat{Mode: uint32(meta.Directory)}}
	failure, warning := &fs.PathError{Op: "read", Path: "a", Err: problem.Changing}, problem.At(problem.Grew, "a")
	for _, m := range []Message{
		&Manifest{Text: "line"},
		&Paths{Paths: []string{"a"}}, filled[Task](), &Stop{}, &Away{Paths: []string{"a"}}, filled[Sight](), filled[Changed](), filled[Watching](),
		&Offer{Lineage: []operand.Mark{{}}, Root: dir}, &Owner{Name: "ann"}, &WalkBegins{}, &Leave{}, &WalkEnds{},
		&Listing{Head: &Head{Inode: dir}, Names: []string{"a"}, Entries: []Entry{{Inode: file}}}, &WalkFailure{Path: "a", Err: failure},
		&Begin{}, &Content{Data: []byte("a")}, &Reply{Inode: file, Proof: &Proof{}}, &Answer{Inode: &file, Outcomes: []event.Outcome{{Fate: event.SetAside, Aside: "a"}}}, &Reuse{Length: 1}, &AskSums{Count: 1},
		&Walk{}, &Requests{Dir: ".", Items: []Request{{Name: "a"}}}, &Abort{}, &Credit{}, &Query{Path: ".", Orders: []event.Order{{Path: "a"}}}, &Sums{},
		&Action{Action: event.Action{Path: "a", Source: file.Stat}}, &Finding{Finding: compare.Finding{Kind: compare.Extra}},
		&Warning{Problem: *warning}, &Failure{Err: failure}, &Progress{}, &SnapshotLine{Line: snapshot.Line{Recorded: &snapshot.Snapshot{State: snapshot.Clean}}}, &Result{Err: failure},
	} {
		all = append(all, Encode(m))
	}
	return all
}

func TestSamplesAreSound(t *testing.T) {
	for _, e := range samples() {
		if m, err := Decode(e.kind, append(e.body, e.rest...)); err != nil || m.kind() != e.kind {
			t.Errorf("%T: %v", m, err)
		}
	}
	if _, err := Decode(255, nil); !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("an unknown kind: %v", err)
	}
}

func TestMessageThatIsCutShortIsRefused(t *testing.T) {
	for _, e := range samples() {
		for length := 0; length < len(e.body) && e.kind != kindContent; length++ { // whose data is whatever remains
			if m, err := Decode(e.kind, e.body[:length]); !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("%d of the %d bytes of a %T: %v", length, len(e.body), m, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, e := range samples() {
		f.Add(e.kind, e.body)
	}
	f.Fuzz(func(t *testing.T, kind byte, body []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m, err := Decode(kind, body)
		runtime.ReadMemStats(&after)
		const fixed, perByte = 1 << 20, 512 // a list's count may promise an entry for each byte
		if got, most := after.TotalAlloc-before.TotalAlloc, uint64(fixed+perByte*len(body)); got > most {
			t.Errorf("%d bytes were allocated, want at most %d", got, most)
		}
		if err != nil && !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("it failed with %v", err)
		}
		if err != nil {
			return
		}
		e := Encode(m)
		if again, err := Decode(e.kind, append(e.body, e.rest...)); err != nil || reflect.TypeOf(again) != reflect.TypeOf(m) {
			t.Errorf("%+v was accepted, but cannot be sent on: %v", m, err)
		}
	})
}
