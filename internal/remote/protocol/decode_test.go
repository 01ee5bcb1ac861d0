package protocol

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"ringsync/internal/remote/wire"
	"ringsync/internal/test/testenv"
)

// pinned returns a real message of every kind.
func pinned(t testing.TB) (all []Encoded) {
	data, err := os.ReadFile("testdata/messages.txt")
	testenv.Check(t, err)
	for line := range strings.Lines(string(data)) {
		var name, digits string
		_, err := fmt.Sscan(line, &name, &digits)
		testenv.Check(t, err)
		bytes, err := hex.DecodeString(digits)
		testenv.Check(t, err)
		all = append(all, Encoded{kind: bytes[0], body: bytes[1:]})
	}
	return all
}

func TestEveryKindAndSettingIsPinned(t *testing.T) {
	kinds, settings := map[byte]bool{}, map[string]bool{}
	for _, e := range pinned(t) {
		kinds[e.kind] = true
		if m, _ := Decode(e.kind, e.body); e.kind == kindTask {
			for _, s := range m.(*Task).settings() {
				settings[s.name] = settings[s.name] || s.isSet
			}
		}
	}
	for kind := range byte(firstOptional) {
		if m := newMessage(kind); m != nil && (!kinds[kind] || m.kind() != kind) {
			t.Errorf("no %T is pinned as kind %d", m, kind)
		}
	}
	for _, s := range new(Task).settings() {
		if !settings[s.name] {
			t.Errorf("no pinned task has the setting %s", s.name)
		}
	}
}

func TestOnlyOptionalKindsMayBeUnknown(t *testing.T) {
	if _, err := Decode(firstOptional-1, nil); !errors.Is(err, wire.ErrMalformed) {
		t.Error(err)
	}
	if m, err := Decode(firstOptional, []byte("anything")); m != nil || err != nil {
		t.Error(m, err)
	}
}

func TestMessageThatIsCutShortIsRefused(t *testing.T) {
	for _, e := range pinned(t) {
		for length := 0; length < len(e.body) && e.kind != kindContent; length++ { // whose data is whatever remains
			if m, err := Decode(e.kind, e.body[:length]); !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("%d of the %d bytes of a %T: %v", length, len(e.body), m, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, e := range pinned(f) {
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
		if err != nil || m == nil {
			return
		}
		e := Encode(m)
		if again, err := Decode(e.kind, append(e.body, e.rest...)); err != nil || reflect.TypeOf(again) != reflect.TypeOf(m) {
			t.Errorf("%+v was accepted, but cannot be sent on: %v", m, err)
		}
	})
}
