package chaos

// Beside the workload runs a live topology that refuses some of its records. Retries
// strike it while it still refuses them, and at the end it is mended.

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wlsp2p/wlsp2p/node/api"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

const (
	pickyName    = "picky"
	pickyNumbers = 700
)

// Its stateless stage has two consumers, of which one refuses records too.
const pickyText = `
operators:
  numbers:
    code: |
      export function start(ctx) {
        ctx.state ??= 0;
        setInterval(() => { for (let i = 0; i < 10 && ctx.state < %d; i++) ctx.emit({ n: ctx.state++ }); }, 50);
      }
  sevens:
    from: numbers
    params: &params {mended: %t}
    code: 'export default ({ n }, ctx) => { if (n %% 7 === 0 && !ctx.params.mended) throw new Error("7"); return { n } }'
  fives:
    from: sevens
    key: n
    params: *params
    code: 'export default ({ n }, ctx) => { if (n %% 5 === 0 && !ctx.params.mended) throw new Error("5"); return { n } }'
  first: {from: sevens, sink: {type: file, path: first.jsonl}}
  second: {from: fives, sink: {type: file, path: second.jsonl}}
`

func (r *round) deployPicky(ctx context.Context, mended bool) error {
	path := filepath.Join(r.topology.Dir, pickyName+".yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, pickyText, pickyNumbers, mended), 0o600); err != nil {
		return err
	}
	_, err := r.home.Run(ctx, "deploy", path)
	return err
}

// mendPicky checks that each refused record is kept once, and reaches each sink once after a retry.
func (r *round) mendPicky(ctx context.Context) error {
	const refused = pickyNumbers/7 + pickyNumbers/5 - pickyNumbers/35
	if _, err := r.home.AwaitStatus(ctx, pickyName, func(s api.Status) error {
		if s.State != api.Running || s.Rejects != refused || s.Operators["second"].In != pickyNumbers-refused {
			return fmt.Errorf("%s is %s with %d rejects and %d results, and should have %d and %d",
				pickyName, s.State, s.Rejects, s.Operators["second"].In, refused, pickyNumbers-refused)
		}
		return nil
	}); err != nil {
		return err
	}
	var want []string
	for n := range pickyNumbers {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
	}
	slices.Sort(want)
	if err := mesh.Await(ctx, func() error { return r.deployPicky(ctx, true) }); err != nil {
		return err
	}
	return mesh.Await(ctx, func() error {
		if _, err := r.home.Run(ctx, "rejects", pickyName, "--retry"); err != nil {
			return err
		}
		for _, sink := range []string{"first", "second"} {
			text, err := os.ReadFile(r.topology.Path(sink))
			if got := slices.Sorted(strings.FieldsSeq(string(text))); err != nil || !slices.Equal(got, want) {
				return fmt.Errorf("%s of %s has %d records, and not each of %d once", sink, pickyName, len(got), len(want))
			}
		}
		_, err := r.home.Run(ctx, "status", pickyName, "--check")
		return err
	})
}
