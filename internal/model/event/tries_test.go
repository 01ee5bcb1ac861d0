package event

import (
	"reflect"
	"testing"
)

func TestTriesAddUp(t *testing.T) {
	for name, c := range map[string]struct {
		tries []Summary
		want  Summary
	}{
		"a copy is not unchanged later": {[]Summary{{Files: 2, Unchanged: 1, Deleted: 1}, {Files: 1, Unchanged: 6}}, Summary{Files: 3, Unchanged: 4, Deleted: 1}},
		"a partial file was sent":       {[]Summary{{PartialBytes: 5}, {PartialBytes: 2}, {Files: 1, Bytes: 20, Data: 10, Reused: 10}}, Summary{Files: 1, Bytes: 20, Data: 17, Reused: 3}},
		"the word of three removals is lost": {
			[]Summary{{Files: 1, Removing: true, StayingFiles: 9}, {}, {Files: 5, Removing: true, StayingFiles: 1}},
			Summary{Files: 9, Removing: true, StayingFiles: 1},
		},
	} {
		var total Summary
		for _, try := range c.tries {
			total = try.After(&total)
		}
		if !reflect.DeepEqual(total, c.want) {
			t.Errorf("%s: %+v", name, total)
		}
	}
}
