package ring

// Message describes a CQE to be posted in another ring, with value as its
// UserData. The sender's ring gets a CQE too, which says whether that worked.
// It needs Linux 5.18.
func Message(toFD int, value uint64) SQE {
	return SQE{Op: OpMsgRing, FD: int32(toFD), Offset: value}
}

// Expect announces messages from other rings, and must come before they are
// popped. They then count as pending, so Submit and Close wait for them.
func (r *Ring) Expect(messages int) { r.answered -= uint32(messages) }
