package watch

import "ringsync/walk"

// Changes is what has to be looked at again.
type Changes struct {
	All  bool
	Dirs map[string]bool // true if all below has changed too
}

// None reports that there is nothing to look at.
func (c *Changes) None() bool { return !c.All && len(c.Dirs) == 0 }

func (c *Changes) mark(dir string, below bool) {
	if c.Dirs == nil {
		c.Dirs = map[string]bool{}
	}
	c.Dirs[dir] = c.Dirs[dir] || below
}

// Add takes in more.
func (c *Changes) Add(more Changes) {
	c.All = c.All || more.All
	for dir, below := range more.Dirs {
		c.mark(dir, below)
	}
}

func (c *Changes) list() *walk.List {
	list := &walk.List{}
	for dir, below := range c.Dirs {
		list.AddChanged(dir, below)
	}
	return list
}
