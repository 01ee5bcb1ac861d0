package protocol

import (
	"ringsync/internal/remote/wire"
	"ringsync/internal/tree/ignore"
)

func codeFound(c *wire.Codec, found *ignore.Found) {
	c.Flags(&found.Repository, &found.Marked, &found.Ignored)
	c.String(&found.Tracked)
	wire.List(c, &found.Files, func(file *ignore.File) {
		c.String(&file.Above)
		c.String(&file.Content)
	})
}

// HeldForRules is what a directory's rules count towards MaxHeld, once they are compiled.
func HeldForRules(found ignore.Found) (bytes int) {
	const growth = 64
	for _, file := range found.Files {
		bytes += HeldFor(file.Above) + growth*len(file.Content)
	}
	return bytes + growth*len(found.Tracked)
}
