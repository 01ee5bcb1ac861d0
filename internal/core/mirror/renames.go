package mirror

import (
	"slices"
	"sync"

	"ringsync/internal/core/dest"
	"ringsync/internal/core/prune"
	"ringsync/internal/core/source"
	"ringsync/internal/model/event"
	"ringsync/internal/model/meta"
	"ringsync/internal/model/plan"
)

// A file that is to be copied may only have been renamed, and then the destination has
// it among its extras. Those are known only once the walk has ended. So such files are
// held back until then, and each is compared with the extras of its size and time.
//
// The old copy of a file that is held back may be wanted too, as when logs rotate. It is
// copied and never renamed, so no name is ever missing, and is replaced only once that is on the disk.
// A log that has grown before it rotated is no copy of any, but is built from the changed blocks of one.

// mostHeldBack bounds the memory that small files take. More of them are simply copied.
const mostHeldBack = 200_000

type renames struct {
	collecting bool // changes only between phases, as do the next four
	takes      bool // extras are to go, so they can be taken
	extras     map[plan.RenameKey]*lookalikes
	wanted     map[plan.RenameKey]int // how many files that are held back have each key
	// forerunners is the old copies that some of those may have grown from.
	forerunners map[place]dest.Entry

	mu       sync.Mutex
	heldBack []heldBack
}

type heldBack struct {
	places []place
	key    plan.RenameKey
	stat   *meta.Stat // kept for the first few, which saves them a fresh look
	old    *meta.Stat // the file that it replaces, if any
}

// lookalikes is the extras that have one key. Each is hashed once at most, however many there are.
type lookalikes struct {
	mu      sync.Mutex
	byName  map[string][]*extra // a file keeps its name when its directory is renamed, so those come first
	unread  []*extra
	guesses int // how many more of those may be read
	bySum   map[plan.Hash][]*extra
}

type extra struct {
	prune.Extra
	copy plan.Copy
	read bool
	// rotates says that it is no extra, but the old copy of a file that has a later turn.
	rotates bool
}

// holdBack sets the task's names aside, with their holds, and reports whether it did.
func (w *worker) holdBack(t *task) bool {
	m, n := &w.run.renames, &t.names[0]
	if !m.collecting || n.old != nil && (n.old.mustBeMarked || n.old.copy.Torn) { // which is the same file, and no renamed one
		return false
	}
	held := heldBack{key: w.renameKey(t)}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.heldBack) >= mostHeldBack && held.key.Size < dest.LargeFile {
		return false
	}
	if len(t.names) == 1 && len(m.heldBack) < mostRequests {
		held.stat = new(t.inode().Stat)
	}
	if n.old != nil && n.old.copy.Inode.Stat.IsFile() && w.run.policy.FindRenames != plan.RenamesOfExtras {
		held.old = new(n.old.copy.Inode.Stat)
	}
	held.places = w.setAside(t)
	m.heldBack = append(m.heldBack, held)
	return true
}

func (w *worker) renameKey(t *task) plan.RenameKey {
	d := t.names[0].at.dir.copy
	traits := d.Traits(false)
	if !traits.Native {
		traits = d.Traits(true)
	}
	return plan.KeyOf(&t.inode().Stat, traits)
}

// syncHeldBack follows the walk.
func (r *run) syncHeldBack(walk source.Walk) {
	m := &r.renames
	m.collecting = false
	if len(m.heldBack) == 0 {
		return
	}
	writer := r.tree.NewWriter()
	defer writer.Close()
	found := r.findLookalikes(writer)
	turns := m.inTurns(r.tree.TakesForerunners())
	m.takes = len(found) > 0 && r.policy.Delete.When.IsAfter() && r.mayDelete()
	if m.takes { // an earlier run may not have flushed them, and they may replace files
		for _, e := range found {
			e.At.PrepareToRename()
		}
		r.tree.FlushAll()
	}
	for turn, files := range turns {
		if turn > 0 {
			r.tree.FlushAll()
		}
		m.heldBack = files
		r.syncTurn(walk)
	}
	m.extras, m.wanted, m.forerunners = nil, nil, nil
	for _, e := range found {
		e.At.Dir.Release()
	}
}

func (r *run) syncTurn(walk source.Walk) {
	m := &r.renames
	r.crew.inParallel(func() {
		w := r.newWorker(walk)
		defer w.close()
		for some := m.takeHeldBack(); len(some) > 0; some = m.takeHeldBack() {
			for _, held := range some {
				w.resume(held)
			}
		}
		w.Idle()
	})
	r.awaitCommits(walk)
}

func (r *run) findLookalikes(writer *dest.Writer) (found []*extra) {
	m, budget := &r.renames, plan.FreeSearch
	if r.policy.Delete.When.IsAfter() {
		budget = plan.WholeSearch
	}
	m.extras, m.wanted = map[plan.RenameKey]*lookalikes{}, map[plan.RenameKey]int{}
	for _, held := range m.heldBack {
		m.wanted[held.key]++
		budget = budget.Plus(held.key.Size)
	}
	r.pruner.FindExtraFiles(writer, budget, func(file prune.Extra) bool {
		isWanted := m.wanted[plan.KeyOf(&file.Stat, plan.Traits{})] > 0
		if isWanted {
			found = append(found, m.offer(file))
		}
		return isWanted
	})
	return found
}

func (m *renames) offer(file prune.Extra) *extra {
	key := plan.KeyOf(&file.Stat, plan.Traits{})
	group := m.extras[key]
	if group == nil {
		group = &lookalikes{byName: map[string][]*extra{}, bySum: map[plan.Hash][]*extra{}, guesses: plan.MostGuesses(m.wanted[key])}
		m.extras[key] = group
	}
	e := &extra{Extra: file, copy: plan.Copy{Inode: plan.Inode{Stat: file.Stat}}}
	group.unread, group.byName[file.At.Name] = append(group.unread, e), append(group.byName[file.At.Name], e)
	return e
}

// inTurns shares out the files that are held back, and offers the old copies of those that wait. They hold the directories.
func (m *renames) inTurns(withForerunners bool) (turns [][]heldBack) {
	files := make([]plan.Succession, len(m.heldBack))
	for i, held := range m.heldBack {
		if files[i].New = held.key; held.old != nil {
			files[i].Old = plan.KeyOf(held.old, plan.Traits{})
		}
	}
	var grownFrom map[int]int
	if withForerunners {
		grownFrom = plan.Forerunners(files, func(i int) (dir *directory, name string, isRenamed bool) {
			at := m.heldBack[i].places[0]
			return at.dir, at.name, m.extras[files[i].New] != nil
		})
	}
	for i, from := range grownFrom {
		files[i].New = files[from].Old
	}
	turnOf := plan.Turns(files)
	m.forerunners = map[place]dest.Entry{}
	for i, from := range grownFrom {
		if at := m.heldBack[from].places[0]; turnOf[from] > turnOf[i] {
			m.forerunners[m.heldBack[i].places[0]] = dest.Entry{Dir: at.dir.copy, Name: at.name}
		}
	}
	for i, turn := range turnOf {
		for len(turns) <= turn {
			turns = append(turns, nil)
		}
		held := m.heldBack[i]
		if at := held.places[0]; turn > 0 {
			m.offer(prune.Extra{At: dest.Entry{Dir: at.dir.copy, Name: at.name}, Stat: *held.old}).rotates = true
		}
		turns[turn] = append(turns[turn], held)
	}
	return turns
}

// takeHeldBack returns neighbours together, so that their requests can be batched.
func (m *renames) takeHeldBack() []heldBack {
	const most = 64
	m.mu.Lock()
	defer m.mu.Unlock()
	count := min(len(m.heldBack), most)
	if large := slices.IndexFunc(m.heldBack[:count], func(h heldBack) bool { return h.key.Size >= dest.LargeFile }); large >= 0 {
		count = large + 1
	}
	defer func() { m.heldBack = m.heldBack[count:] }()
	return m.heldBack[:count]
}

func (w *worker) resume(held heldBack) {
	t := w.newTask(held.places...)
	switch {
	case w.run.renames.extras[held.key] != nil:
		t.wants = w.factsToRename()
		w.restart(t)
	case held.stat == nil:
		w.restart(t)
	default:
		t.request.Inode.Stat = *held.stat
		w.queue(t, (*worker).look)
	}
	w.advance()
}

func (w *worker) factsToRename() plan.Fact {
	return w.run.policy.FactsToCreate(meta.File) | plan.Sum
}

// tryRename reports whether the task has been dealt with, or waits for a fact. If not, it is to be fetched.
func (w *worker) tryRename(t *task) bool {
	r, n, src := w.run, &t.names[0], t.inode()
	if len(r.renames.extras) == 0 || t.renameTried {
		return false
	}
	group := r.renames.extras[w.renameKey(t)]
	if group == nil {
		return false
	}
	if lacking := w.factsToRename() &^ src.Known; lacking != 0 {
		w.learn(t, dest.Entry{}, plan.Need{Source: lacking}, nil, (*worker).create)
		return true
	}
	t.renameTried = true
	if t.extra = w.takeExtra(group, t); t.extra == nil {
		return false
	}

	// The metadata comes first, since the old one may grant more than the new directory should show.
	e, want := t.extra, w.wanted(t)
	if r.policy.Renames(&e.Stat, r.renames.takes && !e.rotates, e.At.Dir.Traits(false)) && e.At.Dir.IsOnMountOf(n.at.dir.copy) {
		w.writer.Learn(e.At, &plan.Facts{Copy: &e.copy}, plan.Xattrs, nil)
		if !e.copy.Unreadable && w.writer.Repair(e.At, &e.copy, want) == nil {
			if stays, err := w.writer.Rename(e.At, w.slot(n)); err == nil {
				w.renamed(t, nil, stays)
				return true
			}
		}
	}
	w.writer.Prepare(&t.file, w.entry(n, 0), want, src.Stat.Size, dest.Earlier{})
	if t.file.FillFrom(e.At, &e.Stat) != nil { // fetching it shows whose fault that is
		t.file.Discard()
		return false
	}
	t.request.Result = source.Result{Size: src.Stat.Size}
	w.fetched(t)
	return true
}

// takeExtra returns one with the source's content that no other task has taken.
func (w *worker) takeExtra(group *lookalikes, t *task) *extra {
	group.mu.Lock()
	defer group.mu.Unlock()
	sum, name := t.inode().Sum, t.names[0].at.name
	read := func(e *extra) {
		if !e.read {
			w.writer.Learn(e.At, &plan.Facts{Copy: &e.copy}, plan.Sum, nil)
		}
		if !e.read && !e.copy.Unreadable && e.Stat.ID != t.inode().Stat.ID {
			group.bySum[e.copy.Inode.Sum] = append(group.bySum[e.copy.Inode.Sum], e)
		}
		e.read = true
	}
	for !w.run.log.Stopped() {
		switch named := group.byName[name]; {
		case len(group.bySum[sum]) > 0:
			e := group.bySum[sum][0]
			group.bySum[sum] = group.bySum[sum][1:]
			return e
		case len(named) > 0:
			read(named[0])
			group.byName[name] = named[1:]
		case len(group.unread) > 0 && group.unread[0].read:
			group.unread = group.unread[1:]
		case len(group.unread) > 0 && group.guesses > 0:
			group.guesses--
			read(group.unread[0])
			group.unread = group.unread[1:]
		default:
			return nil
		}
	}
	return nil
}

// renamed takes the outcome of giving the leader an extra's content. stays says that the extra is still there.
func (w *worker) renamed(t *task, err error, stays bool) {
	if t.extra.rotates { // the directory is not complete, so the flush before the next turn would pass it over
		w.entry(&t.names[0], 0).PrepareToRename()
	} else if err == nil {
		w.run.pruner.NoteRenamed(&t.extra.Extra, len(t.names), stays)
	}
	if err == nil {
		w.run.log.Count(func(s *event.Summary) { s.Moved, s.Reused = s.Moved+1, s.Reused+t.inode().Stat.Size })
	}
	w.published(t, event.Action{Verb: event.Rename, LinkedTo: t.extra.At.Dir.PathOf(t.extra.At.Name)}, err)
}
