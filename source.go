package main

import "embed"

// source is the code that runs at either end of a link. Its hash tells whether two binaries can
// work together, whatever their processors and however they were built.
//
//go:embed go.mod engine walk
//go:embed internal/content internal/core internal/model internal/op internal/remote
//go:embed internal/request internal/run internal/sys internal/tree internal/wording
var source embed.FS
