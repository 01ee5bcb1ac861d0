package watch

import "ringsync/walk"

// changes is what has to be looked at again.
type changes struct {
	all  bool
	dirs map[string]bool // true if all below is dirty too
}

func (c *changes) none() bool { return !c.all && len(c.dirs) == 0 }

func (c *changes) mark(dir string, below bool) {
	if c.dirs == nil {
		c.dirs = map[string]bool{}
	}
	c.dirs[dir] = c.dirs[dir] || below
}

func (c *changes) add(more changes) {
	c.all = c.all || more.all
	for dir, below := range more.dirs {
		c.mark(dir, below)
	}
}

func (c *changes) list() *walk.List {
	list := &walk.List{}
	for dir, below := range c.dirs {
		list.AddChanged(dir, below)
	}
	return list
}
