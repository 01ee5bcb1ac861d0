package request

import (
	"maps"
	"reflect"
	"slices"
	"testing"
)

// eachString visits every string that a value of the type can hold, with the tags of its own field.
// It reports whether changePaths can get there, which it does only through structs and slices.
func eachString(t reflect.Type, name string, tag reflect.StructTag, reached bool, visit func(name string, t reflect.Type, tag reflect.StructTag, reached bool)) {
	switch t.Kind() {
	case reflect.String, reflect.Interface:
		visit(name, t, tag, reached)
	case reflect.Map:
		eachString(t.Key(), name, tag, false, visit)
		eachString(t.Elem(), name, tag, false, visit)
	case reflect.Slice, reflect.Array, reflect.Pointer:
		if t.Elem().Kind() == reflect.Uint8 {
			visit(name, t, tag, reached)
		}
		eachString(t.Elem(), name, tag, reached && t.Kind() == reflect.Slice, visit)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() && field.Tag.Get("cbor") != "-" { // or it never reaches a server
				eachString(field.Type, name+"."+field.Name, field.Tag, reached, visit)
			}
		}
	}
}

func unchecked(t reflect.Type) (names []string) {
	bases := []Base{OnDestMachine, OnSourceMachine, MountPoint, FromDest, BelowDest}
	eachString(t, "", "", true, func(name string, t reflect.Type, tag reflect.StructTag, reached bool) {
		base, isPath := Base(tag.Get("path")), t == reflect.TypeFor[Path]()
		if isPath && (!reached || !slices.Contains(bases, base)) || !isPath && (base != "no" || t.Kind() == reflect.Interface) {
			names = append(names, name)
		}
	})
	return names
}

func TestEveryStringIsACheckedPathOrDeclaredNone(t *testing.T) {
	for _, name := range unchecked(reflect.TypeFor[Request]()) {
		t.Errorf("Request%s must be a Path in a struct or a slice, or a string with the tag `path:\"no\"`", name)
	}
}

func TestForgottenPathIsNoticed(t *testing.T) {
	type careless struct {
		Checked []Path `path:"from-dest"`
		Word    string `path:"no"`
		Plain   string
		Behind  *Path
		Inner   struct{ Keys map[Path]bool }
		Typo    Path `path:"dest"`
	}
	if got, want := unchecked(reflect.TypeFor[careless]()), []string{".Plain", ".Behind", ".Inner.Keys", ".Typo"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChangePathsGivesEachItsBaseAndLeavesCopiesAlone(t *testing.T) {
	original := Request{
		Sources: []Location{Local("src")}, Dests: []Location{Local("dst")}, Mounts: []Path{"mnt"},
		Write: Writing{LinkDests: []Path{"old"}, Manifest: "sums", Keep: []Path{"log"}, Chown: "ann"},
	}
	changed, found := original, map[Path]Base{}
	err := changed.ChangePaths(func(path Path, base Base) (Path, error) { found[path] = base; return "/" + path, nil })
	want := map[Path]Base{"src": OnSourceMachine, "dst": OnDestMachine, "mnt": MountPoint, "old": FromDest, "sums": OnDestMachine, "log": BelowDest}
	if err != nil || !maps.Equal(found, want) {
		t.Errorf("got %q, %v", found, err)
	}
	if changed.Write.LinkDests[0] != "/old" || original.Write.LinkDests[0] != "old" || changed.Dest().Path != "/dst" || original.Dest().Path != "dst" {
		t.Errorf("%+v became %+v", original, changed)
	}
}
