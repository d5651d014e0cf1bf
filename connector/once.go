package connector

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// progress is what a Transactor stores: by lane, the epoch, offset and index of the
// last record that it has.
type progress struct {
	Version int                  `json:"version"`
	Lanes   map[string][3]uint64 `json:"lanes"`
}

func noProgress() progress { return progress{progressVersion, map[string][3]uint64{}} }

const progressVersion = 1

func markOf(it Item) [3]uint64 { return [3]uint64{it.place.Epoch, it.place.Offset, it.place.Index} }

func (p progress) has(it Item) bool {
	last, ok := p.Lanes[it.place.Lane]
	mark := markOf(it)
	return ok && slices.Compare(mark[:], last[:]) <= 0
}

// once is a Sender that passes over what its Transactor has already. A commit whose
// answer is lost is no exception, since a failure is followed by a new claim.
type once struct {
	Transactor
	fence  Fence
	stored progress
	most   int // items in a commit; it closes in on a record that is refused
	bulk   bool
}

// Once returns the Sender that writes each record once.
func Once(env Env, t Transactor) Sender {
	return &once{Transactor: t, fence: Fence{env.Topology + "/" + env.Operator + "/" + env.Incarnation, int64(env.Instance)}, most: unlimited}
}

// OnceInBulk is Once for a Transactor whose commits take long whatever they hold. It is given all
// the records of a write, which the engine keeps to about a megabyte, and not only MaxItems.
func OnceInBulk(env Env, t Transactor) Sender {
	o := Once(env, t).(*once)
	o.bulk = true
	return o
}

const unlimited = 1 << 29

func (o *once) Connect(ctx context.Context) error {
	text, err := o.Claim(ctx, o.fence)
	o.stored = noProgress()
	if err != nil || text == "" {
		return err
	}
	if json.Unmarshal([]byte(text), &o.stored) != nil || o.stored.Version != progressVersion || o.stored.Lanes == nil {
		return Fatal(errors.New("the positions in its database are damaged, or from a newer wlsp2p; upgrade this daemon, or deploy with --fresh"))
	}
	return nil
}

func (o *once) Send(ctx context.Context, items []Item) (int, error) {
	had := o.stored.has(items[0])
	if n := slices.IndexFunc(items, func(it Item) bool { return o.stored.has(it) != had }); n >= 0 {
		items = items[:n]
	}
	if had {
		return len(items), nil
	}
	for {
		items = items[:min(len(items), o.most)]
		next := progress{progressVersion, maps.Clone(o.stored.Lanes)}
		for _, it := range items {
			next.Lanes[it.place.Lane] = markOf(it)
		}
		text, _ := json.Marshal(next) // which has only texts and numbers
		switch err := o.Commit(ctx, o.fence, items, string(text)); {
		case err == nil:
			o.stored, o.most = next, min(2*o.most, unlimited)
			return len(items), nil
		case !IsRejected(err) || len(items) == 1:
			return 0, err
		}
		o.most = len(items) / 2
	}
}
