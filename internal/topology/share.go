package topology

// A source that can be divided, as Kafka's can, takes `partitions:`. Each partition is a unit with
// a checkpoint and an instance of its own, and reads a fixed share of what the server has.

// A Share is the part of a divided source that one instance reads. The zero one is all of it.
type Share struct{ Index, Of int }

// Has reports whether the server's nth partition belongs to s.
func (s Share) Has(n int) bool { return s.Of == 0 || n%s.Of == s.Index }

func (op *Operator) divisible() bool { return op.Source != nil && op.Source.Abilities.Divisible }

// divide makes `place.each` spread such a source over its peers, each of which would else read all.
func (op *Operator) divide(r *report) {
	if !op.divisible() || len(op.Place.Each) == 0 {
		return
	}
	if len(op.Place.Allow) > 0 {
		r.at(op, "place.allow", "`each:` and `allow:` both name the peers that share this source; keep one")
	}
	if op.Place.Allow, op.Place.Each, op.lines["place.allow"] = op.Place.Each, nil, op.lines["place.each"]; op.Partitions == 0 {
		op.Partitions = defaultPartitions
	}
	delete(op.lines, "place.each")
}
