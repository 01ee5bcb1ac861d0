package plan_test

import (
	"maps"
	"path"
	"testing"

	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

func TestWhichFileHasGrownFromWhich(t *testing.T) {
	type file struct { // sizes are in units of 16 KiB
		name                               string
		oldSize, oldTime, newSize, newTime int64
	}
	for name, c := range map[string]struct {
		files []file
		want  map[int]int
	}{
		"a chain":            {[]file{{"log", 8, 5, 9, 7}, {"log.1", 20, 4, 10, 6}, {"log.2", 30, 3, 20, 4}}, map[int]int{1: 0}},
		"dated":              {[]file{{"a-2026-01-02.log", 0, 0, 9, 6}, {"a.log", 8, 5, 9, 7}}, map[int]int{0: 1}},
		"twice since":        {[]file{{"log", 8, 5, 0, 8}, {"log.1", 20, 4, 9, 7}, {"log.2", 30, 3, 9, 6}}, map[int]int{2: 0}},
		"then compressed":    {[]file{{"log", 8, 5, 0, 7}, {"log.1", 20, 4, 9, 6}, {"log.2.gz", 9, 3, 9, 4}}, map[int]int{1: 0}},
		"it has not grown":   {[]file{{"log", 8, 5, 0, 7}, {"log.1", 0, 0, 9, 6}, {"log.2", 0, 0, 8, 5}}, nil},
		"edited images":      {[]file{{"vm1.img", 8, 5, 8, 7}, {"vm2.img", 8, 4, 8, 6}}, nil},
		"too small":          {[]file{{"log", 1, 5, 0, 7}, {"log.1", 0, 0, 9, 6}}, nil},
		"smaller, and older": {[]file{{"log", 8, 5, 0, 7}, {"log.1", 0, 0, 7, 6}, {"log.2", 0, 0, 9, 4}}, nil},
		"other families":     {[]file{{"log", 8, 5, 0, 7}, {"sub/log.1", 0, 0, 9, 6}, {"mail.1", 0, 0, 9, 6}}, nil},
	} {
		key := func(size, time int64) plan.RenameKey {
			return plan.RenameKey{Size: size << 14, Mtime: meta.Time{Sec: time}}
		}
		var files []plan.Succession
		for _, f := range c.files {
			files = append(files, plan.Succession{New: key(f.newSize, f.newTime), Old: key(f.oldSize, f.oldTime)})
		}
		got := plan.Forerunners(files, func(i int) (string, string, bool) {
			dir, name := path.Split(c.files[i].name)
			return dir, name, false
		})
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
