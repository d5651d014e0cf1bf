package observe

import (
	"context"
	"encoding/json"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
	"github.com/wlsp2p/wlsp2p/node/api"
)

// Record implements api.Tester. It follows until the topology ends.
func (o *Observer) Record(ctx context.Context, name, operator string, emit func(api.Recording) error) error {
	return o.tapRecords(ctx, name, operator, &wire.Tap{Budget: tapBudget, Meta: true}, followEvery, func(records []record.Record, skipped uint64) error {
		recording := api.Recording{Skipped: skipped}
		for _, r := range records {
			recording.Steps = append(recording.Steps, stepOf(r))
		}
		return emit(recording)
	})
}

func stepOf(r record.Record) api.TestStep {
	s := api.TestStep{Record: r.Data, Time: time.UnixMilli(r.Time).UTC().Format(time.RFC3339Nano)}
	r.CatchUp() // a test works out anew which records are late
	var meta map[string]json.RawMessage
	if json.Unmarshal([]byte(r.Meta), &meta) == nil && json.Unmarshal(meta["topic"], &s.Topic) == nil {
		delete(meta, "topic")
	}
	if len(meta) > 0 {
		s.Meta, _ = json.Marshal(meta) // whose values are valid
	}
	return s
}
