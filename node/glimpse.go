package node

import (
	"context"
	"strings"
	"time"

	"github.com/wlsp2p/wlsp2p/node/api"
)

// A glimpse costs the same however fast the stream is, since instances skip the rest.
const (
	glimpseEvery  = 500 * time.Millisecond
	glimpseBudget = 512  // bytes from each instance, but at least one record
	maxGlimpsed   = 2000 // bytes of a record
)

// Glimpses implements api.Console.
func (n *Node) Glimpses(ctx context.Context, name, output string, emit func(api.Glimpse) error) error {
	return n.tap(ctx, name, output, glimpseBudget, glimpseEvery, func(s api.Sample) error {
		glimpse := api.Glimpse{Records: []string{}, Skipped: s.Skipped}
		for _, record := range s.Records {
			text := string(record[:min(len(record), maxGlimpsed)])
			if len(record) > maxGlimpsed {
				text = strings.ToValidUTF8(text, "") + "…"
			}
			glimpse.Records = append(glimpse.Records, text)
		}
		return emit(glimpse)
	})
}
