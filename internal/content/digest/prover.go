package digest

import (
	"context"

	"ringsync/internal/model/meta"
	"ringsync/internal/sys/fsx"
)

// Prover hashes files by Proof. It reads one that has many names only once, unless it changes.
type Prover struct {
	reader Reader
	known  map[version]Sum
}

type version struct {
	id           meta.ID
	size         int64
	mtime, ctime meta.Time
}

// NewProver returns one for a single goroutine. Close must follow.
func NewProver() *Prover { return &Prover{reader: Reader{Hash: Proof}, known: map[version]Sum{}} }

// Close frees the buffers.
func (p *Prover) Close() { p.reader.Close() }

// Prove returns the hash of a regular file.
func (p *Prover) Prove(ctx context.Context, file fsx.Ref) (Sum, error) {
	st, err := file.Describe()
	key := version{st.ID, st.Size, st.Mtime, st.Ctime}
	if sum, isKnown := p.known[key]; isKnown || err != nil {
		return sum, err
	}
	sum, _, err := p.reader.Named(ctx, file, false)
	if err == nil && st.Links > 1 {
		p.known[key] = sum
	}
	return sum, err
}
