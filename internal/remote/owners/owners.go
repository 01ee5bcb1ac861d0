// Package owners carries users and groups from one machine to another by name.
//
// Names come from /etc/passwd and /etc/group, and any others from getent. Asking the C library
// itself would need a binary that is not static, and so could not be uploaded.
package owners

import (
	"cmp"
	"strconv"
	"sync"

	"github.com/moby/sys/user"

	"ringsync/internal/model/plan"
	"ringsync/internal/remote/protocol"
	"ringsync/internal/remote/wire"
)

type key struct {
	isGroup bool
	id      uint32
}

// accounts returns this machine's. A file that cannot be read has none, and numbers are used.
func accounts() (all []protocol.Owner) {
	users, _ := user.ParsePasswdFile("/etc/passwd")
	for _, u := range users {
		all = append(all, protocol.Owner{ID: uint32(u.Uid), Name: u.Name})
	}
	groups, _ := user.ParseGroupFile("/etc/group")
	for _, g := range groups {
		all = append(all, protocol.Owner{IsGroup: true, ID: uint32(g.Gid), Name: g.Name})
	}
	return all
}

// passThrough replaces each number of a user or a group that the inode has.
func passThrough(inode *plan.Inode, change func(key) uint32) {
	user := func(id uint32) uint32 { return change(key{false, id}) }
	group := func(id uint32) uint32 { return change(key{true, id}) }
	inode.Stat.UID, inode.Stat.GID = user(inode.Stat.UID), group(inode.Stat.GID)
	for i, attr := range inode.Xattrs {
		inode.Xattrs[i] = attr.WithIDs(user, group)
	}
}

// Namer is the sender's half. Any goroutine may use it.
type Namer struct {
	mu      sync.Mutex
	inFiles map[key]string
	seen    map[key]bool
}

// NewNamer reads this machine's names.
func NewNamer() *Namer {
	n := &Namer{inFiles: map[key]string{}, seen: map[key]bool{}}
	for _, account := range accounts() {
		if k := (key{account.IsGroup, account.ID}); n.inFiles[k] == "" {
			n.inFiles[k] = account.Name
		}
	}
	return n
}

// Name sends the names that an inode needs and that have not been sent. A nil Namer sends none.
func (n *Namer) Name(send func(*protocol.Owner), inode *plan.Inode) {
	if n == nil {
		return
	}
	n.mu.Lock() // while sending too, or another goroutine's inode could overtake the name
	defer n.mu.Unlock()
	passThrough(inode, func(k key) uint32 {
		if n.seen[k] || len(n.seen) == protocol.MaxOwners {
			return k.id
		}
		n.seen[k] = true
		name := n.inFiles[k]
		if name == "" {
			account, _ := askSystem(k.isGroup, strconv.FormatUint(uint64(k.id), 10)) // one with no name goes by number
			name = account.Name
		}
		if name != "" {
			send(&protocol.Owner{IsGroup: k.isGroup, ID: k.id, Name: name})
		}
		return k.id
	})
}

// Translator is the receiver's half. It belongs to one goroutine, and its zero value is ready.
type Translator struct {
	local   map[protocol.Owner]uint32 // by an Owner without its ID
	ids     map[key]uint32
	learned int
}

// Learn takes a name of the sender's. Root stays root, and nobody else becomes root.
func (t *Translator) Learn(owner *protocol.Owner) error {
	if t.local == nil {
		t.local, t.ids = map[protocol.Owner]uint32{}, map[key]uint32{}
		for _, account := range accounts() {
			named := protocol.Owner{IsGroup: account.IsGroup, Name: account.Name}
			if _, seen := t.local[named]; !seen {
				t.local[named] = account.ID
			}
		}
	}
	if t.learned++; t.learned > protocol.MaxOwners {
		return wire.Malformed("too many owners")
	}
	named := protocol.Owner{IsGroup: owner.IsGroup, Name: owner.Name}
	id, known := t.local[named]
	if !known && owner.ID != 0 {
		account, err := askByName(owner.IsGroup, owner.Name)
		if err != nil {
			return err
		}
		id, t.local[named] = account.ID, account.ID
	}
	if id != 0 && owner.ID != 0 && id != owner.ID && protocol.IsID(id) {
		t.ids[key{owner.IsGroup, owner.ID}] = id
	}
	return nil
}

// Translate gives an inode this machine's numbers. One whose name is not known here stays as it is.
func (t *Translator) Translate(inode *plan.Inode) {
	if len(t.ids) > 0 {
		passThrough(inode, func(k key) uint32 { return cmp.Or(t.ids[k], k.id) })
	}
}
