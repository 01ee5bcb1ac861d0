package promises

import (
	"encoding/hex"
	"reflect"
	"strings"
	"testing"
	"time"

	"ringsync/internal/op/snapshot"
	"ringsync/internal/remote/protocol"
)

func TestFirstSnapshotMessagesKeepTheirMeaning(t *testing.T) {
	at := func(day int, state snapshot.State) snapshot.Snapshot {
		return snapshot.Snapshot{Time: time.Date(2024, 3, day, 0, 0, 0, 0, time.UTC), State: state}
	}
	for pinned, message := range map[string]protocol.Message{
		"020108736e617073686f740b04683a2f73010203040506": &protocol.Task{Snapshot: snapshot.Options{
			Source: "h:/s", NewSource: true, Keep: snapshot.Keep{Last: 2, Daily: 3, Weekly: 4, Monthly: 5, Yearly: 6},
		}},
		"360100000000000000000000000000000000000000000000000000736e617073686f740014323032342d30332d30335430303a30303a30305a010114323032342d30332d30325430303a30303a30305a01056461696c79": &protocol.Result{Began: true, Snapshot: snapshot.Report{
			Made: at(3, snapshot.Clean), Verdicts: []snapshot.Verdict{{Snapshot: at(2, snapshot.Failed), Reasons: []string{"daily"}}},
		}},
	} {
		if now := hex.EncodeToString(encodeAll(t, []sample{{message: message}})[0]); !strings.HasPrefix(now, pinned) {
			t.Errorf("%s is now sent as %s", pinned, now)
			continue
		}
		then, _ := hex.DecodeString(pinned)
		if got, err := protocol.Decode(then[0], then[1:]); err != nil || !reflect.DeepEqual(got, message) {
			t.Errorf("%v\n got %+v\nwant %+v", err, got, message)
		}
	}
}
