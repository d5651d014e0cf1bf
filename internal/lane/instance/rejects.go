package instance

import (
	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// reject returns the reject for a call that the instance's stage has refused.
func (i *Instance) reject(call work.Call, cause string) *wire.Reject {
	return &wire.Reject{
		Stage: i.stage.Name, Input: call.Input, Cause: text(cause), Data: call.Data, Time: call.Time, Meta: call.Meta,
		RefusedMs: i.now.UnixMilli(),
	}
}

// setAside puts rejects into the next commit, which must also hold the positions that pass them.
func (h *holder) setAside(rejects ...*wire.Reject) {
	h.rejects, h.rejectBytes = append(h.rejects, rejects...), h.rejectBytes+wire.SizeOf(rejects)
}

// crowded reports whether the next commit has so many rejects that work must wait for it.
func (h *holder) crowded() bool { return h.rejectBytes >= h.Limits.Outbox }

// rejectsOf returns what a stateless stage has refused of a batch's records, given its outputs.
func (s *stateless) rejectsOf(q *queued, inputs []record.Record, outputs []work.Output) (rejects []*wire.Reject) {
	if !s.stage.Op.KeepErrors {
		return nil
	}
	for n := range outputs {
		o := &outputs[n]
		if o.Port != record.ErrorsPort || o.Call >= len(inputs) {
			continue
		}
		in := inputs[o.Call]
		r := s.reject(work.Call{Record: in, Input: q.input}, record.Cause(o.Data))
		r.Lane, r.Epoch, r.Offset, r.Hop = q.Header.Lane, q.Header.Epoch, in.Offset, q.Header.Hop
		if last := len(rejects) - 1; last >= 0 && rejects[last].Offset == r.Offset {
			r.Index = rejects[last].Index + 1
		}
		rejects = append(rejects, r)
	}
	return rejects
}

// rejectsOf returns what a source could not read of a chunk, each with the offset that it is about to get.
func (s *source) rejectsOf(chunk work.Chunk) (rejects []*wire.Reject) {
	if !s.stage.Op.KeepErrors {
		return nil
	}
	unread := chunk.Unread
	for n := range chunk.Records {
		failed := &chunk.Records[n]
		if failed.Port != record.ErrorsPort {
			continue
		}
		r := s.reject(work.Call{Record: record.Record{Time: failed.Time, Meta: failed.Meta}}, record.Cause(failed.Data))
		r.Offset = s.origins[0].Next() + uint64(n)
		if len(unread) > 0 { // else a script has thrown
			u := unread[0]
			if unread = unread[1:]; u.Payload == nil { // its sender has been told
				continue
			}
			r.Data, r.Unread = u.Payload, &wire.Reject_Unread{Cut: u.Cut, Context: u.Context}
		}
		rejects = append(rejects, r)
	}
	return rejects
}
