package protocol

import (
	"bytes"
	"errors"
	"strings"

	"ringsync/internal/content/manifest"
	"ringsync/internal/remote/wire"
)

// Manifest is the next part of one. The client's comes ahead of the task that encloses it.
// The server's comes ahead of its result, in whole lines.
type Manifest struct{ Text string }

// ManifestPart is about how many bytes one of them holds.
const ManifestPart = 128 << 10

// ErrLongManifest refuses one of more than MaxHeld bytes.
var ErrLongManifest = errors.New("a manifest of over 512 MiB cannot cross the connection; keep it on the tree's machine, as host:FILE")

func (*Manifest) kind() byte           { return kindManifest }
func (m *Manifest) code(c *wire.Codec) { c.String(&m.Text) }

// SendLines sends a manifest that the server has made.
func (c Conn) SendLines(lines *manifest.Sorted) error {
	var part bytes.Buffer
	length := 0
	for line := range lines.Lines {
		if length += len(line); length > MaxHeld {
			return ErrLongManifest
		}
		if part.Write(line); part.Len() >= ManifestPart {
			c.Send(&Manifest{part.String()})
			part.Reset()
		}
	}
	c.Send(&Manifest{part.String()})
	return nil
}

// AddTo takes only what a manifest of one tree can hold, so that a server cannot choose what else is saved or printed.
func (m *Manifest) AddTo(lines *manifest.Sorted) error {
	for line := range strings.Lines(m.Text) {
		entry, err := manifest.Parse(strings.TrimSuffix(line, "\n"))
		if entry.Path = strings.TrimPrefix(entry.Path, "./"); err != nil || !IsPath(entry.Path) {
			return wire.Malformed("its manifest has a bad line")
		}
		lines.Add(entry)
	}
	return nil
}
