package job

import (
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/zeebo/xxh3"

	"ringsync/internal/request"
)

// The record holds no request. These hashes tell it which runs asked for the same.

// hashOfRules is 0 for a selection of everything.
func hashOfRules(s *request.Selection) uint64 {
	if len(s.Rules) == 0 && s.List == nil && s.OwnRules().IsZero() && !s.OneFileSystem && !s.FollowLinks {
		return 0
	}
	return hashOfSelection(s)
}

// hashOfSelection adds the lists, which a Selection leaves out of its encoding.
func hashOfSelection(s *request.Selection) uint64 {
	return join(hashOf(s), hashOf(s.List != nil && s.List.Recursive), hashOf(slices.Sorted(s.List.Paths())), hashOf(s.Rsync.Entries))
}

// hashOfKeeping is equal for two requests that keep the same of each entry.
func hashOfKeeping(req *request.Request, destName string) uint64 {
	return join(hashOf(req.Policy.Keep), hashOf(req.Policy.Override), hashOf(req.Write.Chown), hashOf(req.Write.NumericIDs), hashOf(destName))
}

// scopeOf is equal for two requests that look at the same entries of a destination. One that is passed over is not flushed.
func scopeOf(req *request.Request) uint64 {
	return join(hashOf(req.Sources), hashOfSelection(&req.Select), hashOf(req.Policy.Skip), hashOf(req.Policy.Existing))
}

func join(hashes ...uint64) uint64 { return hashOf(hashes) }

func hashOf[T any](value T) uint64 {
	data, _ := cbor.Marshal(value) // it is part of a request, which is plain data
	return xxh3.Hash(data)
}
