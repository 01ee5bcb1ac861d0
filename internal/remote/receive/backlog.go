package receive

// HasBacklog reports messages that have arrived, and have yet to be dealt with.
func (s *Source) HasBacklog() bool {
	s.mu.Lock()
	p := s.current
	s.mu.Unlock()
	return p != nil && (p.content.used.Load() > p.content.dealtWith.Load() || p.listing.used.Load() > p.listing.dealtWith.Load())
}
