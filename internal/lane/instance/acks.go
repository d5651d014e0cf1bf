package instance

// acks tells the outside world which chunks are committed. Reading, committing and
// acknowledging all overlap, and each takes all that the one before has ready.
type acks struct {
	taken     uint64 // chunks
	waiting   []owed // for the commit under way, and for the next
	committed uint64
	sent      uint64
	sending   bool
}

type owed struct{ commit, chunks uint64 }

// owe notes a chunk that will be in h's next commit.
func (a *acks) owe(h *holder) {
	a.taken, h.changed = a.taken+1, true
	if n := len(a.waiting); n > 0 && a.waiting[n-1].commit > h.number {
		a.waiting = a.waiting[:n-1]
	}
	a.waiting = append(a.waiting, owed{h.number + 1, a.taken})
}

func (a *acks) send(h *holder) {
	confirmed := h.number
	if h.commit != nil {
		confirmed--
	}
	for len(a.waiting) > 0 && a.waiting[0].commit <= confirmed {
		a.committed, a.waiting = a.waiting[0].chunks, a.waiting[1:]
	}
	if a.committed > a.sent && !a.sending {
		a.sent, a.sending = a.committed, true
		h.do(Acknowledge{a.sent})
	}
}
