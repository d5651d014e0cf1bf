package present

import (
	"encoding/json"
	"time"
	"unicode/utf8"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// Reject turns an entry of a ledger into what users see.
func Reject(e *wire.KeptReject) api.Reject {
	r := e.Reject
	shown := api.Reject{Operator: e.Operator, Time: time.UnixMilli(r.RefusedMs), Error: r.Cause, Record: r.Data, Count: e.Count - e.Taken}
	if r.Unread != nil {
		if shown.Record = record.AppendQuoted(nil, r.Data); !utf8.Valid(r.Data) {
			shown.Base64 = r.Data
		}
	} else if len(r.Data) == 0 {
		shown.Record = nil
	}
	if r.LateFor != nil {
		shown.EventTime, shown.Watermark = time.UnixMilli(r.Time).UTC(), time.UnixMilli(r.LateFor.Time).UTC()
		shown.Error = "it came after its window had closed"
	}
	source := record.Record{Meta: r.Meta}
	if source.CatchUp(); len(source.Meta) > len("{}") {
		shown.Meta = json.RawMessage(source.Meta)
	}
	return shown
}
