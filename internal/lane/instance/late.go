package instance

// A window sees only the fields that it needs. So that a late record can be kept whole,
// one that is behind its watermark takes its text along in its meta, from a query's
// first step to the one that judges it.

import (
	"strings"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

const (
	originalField = `,"original":`
	maxOriginal   = 48 << 10 // bytes; a meta may have 64 KB
)

func withOriginal(in *record.Record) string {
	if in.Behind() == record.Dawn || len(in.Meta)+len(in.Data) > maxOriginal {
		return in.Meta
	}
	meta := strings.TrimSuffix(in.Meta, "}") + originalField + string(in.Data) + "}"
	if record.Validate([]byte(meta)) != nil { // it is nested as deeply as can be
		return in.Meta
	}
	return meta
}

// cutOriginal undoes withOriginal. The original is empty if there is none.
func cutOriginal(meta string) (rest, original string) {
	if rest, original, found := strings.Cut(meta, originalField); found {
		return rest + "}", strings.TrimSuffix(original, "}")
	}
	return meta, ""
}

// lateRecord returns what the ledger keeps of a call that came too late.
func (k *keyed) lateRecord(call work.Call, watermark int64) *wire.Reject {
	var original string
	if call.Meta, original = cutOriginal(call.Meta); original != "" {
		call.Data = []byte(original)
	}
	r := k.reject(call, "")
	r.LateFor = &wire.Watermark{Known: true, Time: max(call.Behind(), watermark)}
	return r
}
