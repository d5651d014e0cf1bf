package observe

import (
	"context"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
)

// A preview is the few records that the console shows. It costs the same however fast the stream is, since instances skip the rest.
const (
	previewEvery  = 500 * time.Millisecond
	previewBudget = 512  // bytes from each instance, but at least one record
	maxPreviewed  = 2000 // bytes of a record
)

// Preview implements api.Console.
func (o *Observer) Preview(ctx context.Context, name, output string, emit func(api.Glimpse) error) error {
	return o.tap(ctx, name, output, previewBudget, previewEvery, func(s api.Sample) error {
		preview := api.Glimpse{Records: []string{}, Skipped: s.Skipped}
		for _, record := range s.Records {
			text := string(record[:min(len(record), maxPreviewed)])
			if len(record) > maxPreviewed {
				text = strings.ToValidUTF8(text, "") + "…"
			}
			preview.Records = append(preview.Records, text)
		}
		return emit(preview)
	})
}
