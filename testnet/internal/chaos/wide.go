package chaos

// Where a round has four daemons or more, one more topology spreads a keyed script over all of
// them, and emits so much that its outputs are kept in parcels.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/wlsp2p/wlsp2p/internal/plan"
)

const (
	wideName    = "wide"
	wideNumbers = 1000
	wideKeys    = 50
	widePadding = 4000 // bytes
)

const wideText = `
operators:
  numbers:
    code: |
      export function start(ctx) {
        ctx.state ??= 0;
        setInterval(() => { for (let i = 0; i < 10 && ctx.state < %d; i++) ctx.emit({ k: ctx.state %% %d, n: ctx.state++ }); }, 50);
      }
  pad:
    from: numbers
    key: k
    partitions: 10
    code: 'export default ({ n }, ctx) => ({ n, seen: ctx.state = (ctx.state ?? 0) + 1, pad: "x".repeat(%d) })'
  padded: {from: pad, sink: {type: file, path: padded.jsonl}}
`

func (n Network) wide() bool { return n.Daemons() > plan.GroupSize }

func (r *round) deployWide(ctx context.Context) error {
	path := filepath.Join(r.topology.Dir, wideName+".yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, wideText, wideNumbers, wideKeys, widePadding), 0o600); err != nil {
		return err
	}
	if _, err := r.home.Run(ctx, "deploy", path); err != nil {
		return err
	}
	_, err := r.home.Run(ctx, "scale", wideName+"/pad", fmt.Sprint(r.script.Daemons()))
	return err
}

// wideDelivered returns an error unless the sink has each record once and whole, in its key's order.
func (r *round) wideDelivered() error {
	lines, err := r.topology.Lines("padded")
	if err != nil || len(lines) != wideNumbers {
		return errors.Join(err, fmt.Errorf("%s has written %d of %d records", wideName, len(lines), wideNumbers))
	}
	var seen [wideKeys]int
	for _, line := range lines {
		var got struct {
			N, Seen int
			Pad     string
		}
		err := json.Unmarshal([]byte(line), &got)
		if seen[got.N%wideKeys]++; err != nil || got.Seen != seen[got.N%wideKeys] || got.Seen != got.N/wideKeys+1 || len(got.Pad) != widePadding {
			return fmt.Errorf("%s has written the wrong line %.60s", wideName, line)
		}
	}
	return nil
}
