package wire

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// ViewActor names the actor in a tab that gets the samples of one view, in one run of its topology.
func ViewActor(incarnation, operator string) string {
	return ViewsActor + "/" + incarnation + "/" + operator
}

// RowState returns a row of a view as the ledger keeps it.
func RowState(row record.Record) []byte { return Encode(Pack([]record.Record{row})) }

// Row reverses RowState.
func (k *KeyState) Row() (record.Record, error) {
	packed := new(Records)
	if err := proto.Unmarshal(k.State, packed); err != nil {
		return record.Record{}, err
	}
	rows, err := packed.Unpack()
	if err != nil || len(rows) != 1 {
		return record.Record{}, errors.New("a row is not one record")
	}
	return rows[0], nil
}

// Suits reports whether p could be the tab that w waits for, once its sensor is allowed.
func (w *WantedSensor) Suits(p *Peer) bool {
	lacks := func(capability string) bool {
		return capability != w.Kind && !slices.Contains(p.Capabilities, capability)
	}
	return (len(w.Allow) == 0 || p.Among(w.Allow)) && (len(w.Each) == 0 || p.Among(w.Each)) && !p.Among(w.Deny) &&
		!slices.ContainsFunc(w.Requires, lacks)
}
