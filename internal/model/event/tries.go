package event

// After returns the summary of a run whose last try had s, and whose earlier ones together had earlier.
// Each try looks at every entry, so only what was changed adds up.
func (s Summary) After(earlier *Summary) Summary {
	s.Unchanged = max(s.Unchanged-earlier.Files-earlier.Moved-earlier.Linked, 0)
	// What an earlier try has put in a partial file was sent, and not there already.
	resumed := min(s.Reused, earlier.PartialBytes)
	s.Reused += earlier.Reused - resumed
	s.PartialBytes += earlier.PartialBytes - resumed

	if s.Removing { // what it has not found any more was removed, and the word of that was lost
		s.Files = max(s.Files, earlier.StayingFiles-s.StayingFiles)
		s.Bytes = max(s.Bytes, earlier.StayingBytes-s.StayingBytes)
	} else {
		s.StayingFiles, s.StayingBytes = earlier.StayingFiles, earlier.StayingBytes
	}

	s.Files += earlier.Files
	s.Bytes += earlier.Bytes
	s.Data += earlier.Data + resumed
	s.Replaced += earlier.Replaced
	s.Deleted += earlier.Deleted
	s.Moved += earlier.Moved
	s.Linked += earlier.Linked
	s.Grown += earlier.Grown
	s.Gained += earlier.Gained
	s.Changed = s.Changed || earlier.Changed
	return s
}
