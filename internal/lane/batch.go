// Package lane moves records from origins to consumers: in order, each once,
// and in bounded memory, over a network that loses, repeats and reorders.
//
// An Outbox is the sending side of an instance and an Inbox the receiving
// side. Between them, stateless hops only Forward what they computed. Nothing
// here reads a clock or touches the network: time is passed in, and mail is
// handed to a Post.
package lane

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Post takes mail to be sent.
type Post func(to wire.Address, body any)

// A Batch is a wire.Batch with its records unpacked. Instances on one peer
// pass it as it is, so neither part is changed once it is sent.
type Batch struct {
	Header  *wire.Batch
	Records []record.Record
}

// Pack returns b as it travels between peers.
func (b Batch) Pack() *wire.Batch {
	packed := proto.CloneOf(b.Header)
	packed.Records = wire.Pack(b.Records)
	return packed
}

// Split cuts b before offset at, which must lie inside it.
func (b Batch) Split(at uint64) (before, after Batch) {
	n := Before(b.Records, at)
	before = Batch{proto.CloneOf(b.Header), b.Records[:n:n]}
	after = Batch{proto.CloneOf(b.Header), b.Records[n:]}
	before.Header.To, before.Header.End, before.Header.Watermark = at, false, nil
	after.Header.From = at
	before.Header.Rejects, after.Header.Rejects = splitRejects(b.Header.Rejects, at)
	before.Header.Retries, after.Header.Retries = splitRejects(b.Header.Retries, at)
	return before, after
}

func splitRejects(rejects []*wire.Reject, at uint64) (before, after []*wire.Reject) {
	n, _ := slices.BinarySearchFunc(rejects, at, func(r *wire.Reject, at uint64) int { return cmp.Compare(r.Offset, at) })
	return rejects[:n:n], rejects[n:]
}

// WithRejects returns b with more rejects, each of which has its offset.
func (b Batch) WithRejects(rejects []*wire.Reject) Batch {
	if len(rejects) > 0 {
		b.Header = proto.CloneOf(b.Header)
		b.Header.Rejects = append(b.Header.Rejects, rejects...)
		slices.SortStableFunc(b.Header.Rejects, func(a, b *wire.Reject) int { return cmp.Compare(a.Offset, b.Offset) })
	}
	return b
}

// Before counts the records with offsets below at.
func Before(records []record.Record, at uint64) int {
	n, _ := slices.BinarySearchFunc(records, at, func(r record.Record, at uint64) int { return cmp.Compare(r.Offset, at) })
	return n
}

// Admit returns the hop that a batch from peer is for, if the plan agrees that
// its sender is there and comes just before stage on that route.
func Admit(p *plan.Placement, stage *plan.Stage, peer string, b *wire.Batch) (plan.Hop, bool) {
	lane, ok := p.Lane(b.Lane)
	if !ok || b.Hop >= uint32(len(lane.Origin.Hops)) {
		return plan.Hop{}, false
	}
	hop, before := lane.Origin.Hops[b.Hop], lane.Origin
	if hop.Parent >= 0 {
		before = lane.Origin.Hops[hop.Parent].Stage
	}
	stray := func(r *wire.Reject) bool { return !RefusedBefore(lane.Origin, int(b.Hop), r) }
	return hop, hop.Stage == stage && p.Named(b.Sender, peer).GetStage() == before.Name && !slices.ContainsFunc(b.Rejects, stray)
}

// RefusedBefore reports whether r is from a hop that lies on the way to another of an origin's.
func RefusedBefore(origin *plan.Stage, hop int, r *wire.Reject) bool {
	if r.Hop >= uint32(hop) {
		return false
	}
	at := origin.Hops[r.Hop]
	return hop < at.End && at.Stage.Name == r.Stage && at.Input == r.Input
}

// Forward sends a stateless hop's output for the range of b to the hops behind it.
func Forward(p *plan.Placement, sender uint64, b Batch, post Post) {
	lane, _ := p.Lane(b.Header.Lane)
	for _, h := range lane.Origin.Children(int(b.Header.Hop)) {
		header := proto.CloneOf(b.Header)
		header.Hop, header.Sender = uint32(h), sender
		deliver(p, lane.Origin.Hops[h], Batch{header, b.Records}, post)
	}
}

// deliver sends a hop its share of b. Every instance of a consumer gets a
// batch, even an empty one, since its position must pass the range.
func deliver(p *plan.Placement, hop plan.Hop, b Batch, post Post) {
	if b.Header.Tentative != 0 {
		post = onlyTo(p.Instance(b.Header.Sender).GetPeer(), post)
	}
	b.Records = onPort(b.Records, hop.Port)
	if hop.Stage.Kind == plan.Discard {
		b.Records = nil
	}
	if len(b.Header.Retries) > 0 {
		b = landRetries(hop, b)
	}
	if !hop.Stage.Consumer() {
		// Via has passed through other hands, which may want these records.
		if clone := p.Instance(b.Header.Via[b.Header.Hop]); clone.GetStage() == hop.Stage.Name {
			post(p.Address(clone), b)
		}
		return
	}
	instances := p.Active(hop.Stage)
	if only := b.Header.Only; len(only) > 0 {
		instances = slices.DeleteFunc(slices.Clone(instances), func(in *wire.Instance) bool { return !slices.Contains(only, in.Id) })
	}
	if len(instances) == 1 && len(instances[0].Partitions) == hop.Stage.Partitions {
		post(p.Address(instances[0]), b)
		return
	}
	holders := make([]uint64, hop.Stage.Partitions)
	for _, in := range instances {
		for _, partition := range in.Partitions {
			holders[partition] = in.Id
		}
	}
	shares := map[uint64][]record.Record{}
	if len(instances) > 0 {
		keyer := record.NewKeyer(hop.Stage.Op.KeyPath())
		for _, r := range b.Records {
			id := holders[record.Partition(string(keyer.Key(r.Data)), len(holders))]
			shares[id] = append(shares[id], r)
		}
	}
	for _, in := range instances {
		post(p.Address(in), Batch{b.Header, shares[in.Id]})
	}
}

// onPort returns the records that left on port, without copying if all did.
func onPort(records []record.Record, port string) []record.Record {
	if port == plan.AnyPort {
		return records
	}
	n := 0
	for n < len(records) && records[n].Port == port {
		n++
	}
	kept := records[:n:n]
	for _, r := range records[n:] {
		if r.Port == port {
			kept = append(kept, r)
		}
	}
	return kept
}
