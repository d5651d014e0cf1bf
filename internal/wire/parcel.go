package wire

import (
	"cmp"
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A ParcelID names a parcel within its topology.
type ParcelID struct{ Instance, Number uint64 }

// Compare orders an instance's parcels as it made them.
func (id ParcelID) Compare(other ParcelID) int {
	return cmp.Or(cmp.Compare(id.Instance, other.Instance), cmp.Compare(id.Number, other.Number))
}

// ID returns the parcel's id.
func (p *Parcel) ID() ParcelID { return ParcelID{p.GetInstance(), p.GetNumber()} }

// ID returns the id of the parcel that r refers to.
func (r *ParcelRef) ID() ParcelID { return ParcelID{r.Instance, r.Number} }

// A stub takes the offset of a record that is in a parcel. Its port still tells the record's own, but no
// operator reads that: a helper passes it on, as it does a watermark's filler.
// Stubs are so alike that they compress to almost nothing.
const (
	stubPrefix = "#parcel "
	stubData   = "null"
)

// Stubs returns a stub for each of the records.
func (p *Records) Stubs() *Records {
	n := len(p.Sizes)
	stubs := &Records{
		Data: []byte(strings.Repeat(stubData, n)), Sizes: make([]uint32, n), Offsets: p.Offsets,
		Times: make([]int64, n), Ports: make([]uint32, n), Metas: make([]uint32, n), Texts: []string{""},
	}
	texts := map[uint32]uint32{}
	for i, port := range p.Ports {
		if texts[port] == 0 {
			texts[port], stubs.Texts = uint32(len(stubs.Texts)), append(stubs.Texts, stubPrefix+p.Texts[port])
		}
		stubs.Sizes[i], stubs.Ports[i] = uint32(len(stubData)), texts[port]
	}
	return stubs
}

// PortOf returns the port of a record or, if it is a stub, of the record that it stands for.
func PortOf(r record.Record) string { return strings.TrimPrefix(r.Port, stubPrefix) }
