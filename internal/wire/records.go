package wire

import (
	"errors"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

var errMalformed = errors.New("malformed list of records")

// Pack encodes records, whose offsets must not fall.
func Pack(records []record.Record) *Records {
	n := len(records)
	if n == 0 {
		return nil
	}
	size := 0
	for i := range records {
		size += len(records[i].Data)
	}
	p := &Records{
		Data:    make([]byte, 0, size),
		Sizes:   make([]uint32, n),
		Offsets: make([]uint64, n),
		Times:   make([]int64, n),
		Ports:   make([]uint32, n),
		Metas:   make([]uint32, n),
	}
	known := map[string]uint32{}
	intern := func(text string) uint32 {
		i, ok := known[text]
		if !ok {
			i = uint32(len(p.Texts))
			known[text] = i
			p.Texts = append(p.Texts, text)
		}
		return i
	}
	var last record.Record
	for i, r := range records {
		p.Data = append(p.Data, r.Data...)
		p.Sizes[i] = uint32(len(r.Data))
		p.Offsets[i] = r.Offset - last.Offset
		p.Times[i] = r.Time - last.Time
		if i > 0 && r.Port == last.Port && r.Meta == last.Meta {
			p.Ports[i], p.Metas[i] = p.Ports[i-1], p.Metas[i-1]
		} else {
			p.Ports[i], p.Metas[i] = intern(r.Port), intern(r.Meta)
		}
		last = r
	}
	return p
}

// Unpack decodes what Pack encoded. The records share p's data, and their
// offsets do not fall.
func (p *Records) Unpack() ([]record.Record, error) {
	if p == nil {
		return nil, nil
	}
	n := len(p.Sizes)
	if len(p.Offsets) != n || len(p.Times) != n || len(p.Ports) != n || len(p.Metas) != n {
		return nil, errMalformed
	}
	records := make([]record.Record, n)
	data := p.Data
	var last record.Record
	for i, size := range p.Sizes {
		offset := last.Offset + p.Offsets[i]
		if uint64(size) > uint64(len(data)) || offset < last.Offset || max(p.Ports[i], p.Metas[i]) >= uint32(len(p.Texts)) {
			return nil, errMalformed
		}
		last = record.Record{
			Data:   data[:size:size],
			Offset: offset,
			Time:   last.Time + p.Times[i],
			Port:   p.Texts[p.Ports[i]],
			Meta:   p.Texts[p.Metas[i]],
		}
		records[i], data = last, data[size:]
	}
	return records, nil
}
