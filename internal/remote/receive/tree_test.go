package receive

import (
	"testing"

	"ringsync/internal/remote/protocol"
	"ringsync/internal/tree/filter"
	"ringsync/walk"
)

func TestAListingIsHeldToTheSelection(t *testing.T) {
	rules, list := &filter.Rules{}, &walk.List{Recursive: true}
	if err := rules.Exclude("build/"); err != nil {
		t.Fatal(err)
	}
	if err := list.Add("a/b"); err != nil {
		t.Fatal(err)
	}
	const whole, part, refused = "whole", "part", "refused"
	for _, row := range []struct {
		selection walk.Options
		file, dir string
		names     []string
		subdirs   int
		want      string
	}{
		{walk.Options{}, "", ".", []string{"build"}, 1, whole},
		{walk.Options{Filter: rules}, "", ".", []string{"build"}, 0, whole},
		{walk.Options{Filter: rules}, "", ".", []string{"build"}, 1, refused},
		{walk.Options{List: list}, "", "a", []string{"b"}, 1, part},
		{walk.Options{List: list}, "", "a", []string{"b", "c"}, 1, refused},
		{walk.Options{List: list}, "", "a/b", []string{"c"}, 0, whole},
		{walk.Options{}, "f", ".", []string{"f"}, 0, part},
		{walk.Options{}, "f", ".", []string{"f"}, 1, refused},
		{walk.Options{}, "f", ".", []string{"f", "g"}, 0, refused},
	} {
		p := newPass(&Source{opts: Options{Select: row.selection}, offer: &Offer{Offer: &protocol.Offer{File: row.file}}})
		got := part
		if isWhole, err := p.checkSelected(row.dir, row.names, row.subdirs); err != nil {
			got = refused
		} else if isWhole {
			got = whole
		}
		if got != row.want {
			t.Errorf("%+v: got %s", row, got)
		}
	}
}
