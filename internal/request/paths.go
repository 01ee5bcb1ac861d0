package request

import "reflect"

// Path is a path as its own machine reads it. Every path in a Request has this
// type, so that a confined server finds them all without a list of the fields.
type Path string

// Base is where a Path starts. Its field gives that in the tag `path`, for all that the field holds.
type Base string

// The bases.
const (
	OnDestMachine   Base = ""           // the working directory of the destination's machine
	OnSourceMachine Base = "source"     // likewise of the source's
	MountPoint      Base = "mount"      // likewise of the machine that checks it; it is never opened
	FromDest        Base = "from-dest"  // the destination, unless the path is absolute
	BelowDest       Base = "below-dest" // a directory of the destination, which the path may not leave
)

// ChangePaths replaces each path that is not empty by what change returns, and stops at an error.
// It copies the lists first, since copies of a Request share them.
func (r *Request) ChangePaths(change func(Path, Base) (Path, error)) error {
	return changePaths(reflect.ValueOf(r).Elem(), OnDestMachine, change)
}

// CheckPaths gives check each path that is not empty, and stops at an error.
func (r Request) CheckPaths(check func(Path, Base) error) error {
	return r.ChangePaths(func(path Path, base Base) (Path, error) { return path, check(path, base) })
}

func changePaths(v reflect.Value, base Base, change func(Path, Base) (Path, error)) (err error) {
	switch {
	case v.IsZero() || !v.CanSet():
	case v.Type() == reflect.TypeFor[Path]():
		var changed Path
		changed, err = change(Path(v.String()), base)
		v.SetString(string(changed))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := 0; i < v.Len() && err == nil; i++ {
			err = changePaths(v.Index(i), base, change)
		}
	case v.Kind() == reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			inner := base
			if tag, tagged := v.Type().Field(i).Tag.Lookup("path"); tagged {
				inner = Base(tag)
			}
			err = changePaths(v.Field(i), inner, change)
		}
	}
	return err
}
