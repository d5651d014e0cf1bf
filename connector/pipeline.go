package connector

// A Pipeline serves a Sender that has many messages under way at once, so that one which
// the server does not take does not make it repeat the others. The zero one is ready.
type Pipeline struct {
	// ahead has the verdicts, by id, on what was already sent behind a record that failed.
	ahead map[string]error
	// stuck says that a record is being tried again. It goes alone until it is through,
	// or each try would repeat all that is behind it.
	stuck bool
}

// Send does what a Sender's does, by a function that sends one or more of the first items
// and returns a verdict on each of those: nil if it is confirmed.
func (p *Pipeline) Send(items []Item, send func([]Item) []error) (int, error) {
	if verdict, ok := p.ahead[items[0].ID]; ok {
		if delete(p.ahead, items[0].ID); verdict != nil {
			return 0, verdict
		}
		return 1, nil
	}
	p.ahead = map[string]error{} // this record has no verdict, so all behind it go again, in order
	if p.stuck {
		items = items[:1]
	}
	verdicts := send(items)
	confirmed, failure := len(verdicts), error(nil)
	for i, verdict := range verdicts {
		if failure == nil && verdict != nil {
			confirmed, failure = i, verdict
		} else if failure != nil && final(verdict) {
			p.ahead[items[i].ID] = verdict
		}
	}
	p.stuck = !final(failure)
	return confirmed, failure
}

func final(verdict error) bool { return verdict == nil || IsRejected(verdict) }
