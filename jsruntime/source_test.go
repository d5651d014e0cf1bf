package jsruntime

import (
	"context"
	"errors"
	"io"
	"strconv"
	"testing"
	"time"
)

const endlessCounter = `export function start(ctx) {
	ctx.state ??= { n: 0, pad: "x".repeat(ctx.params.pad ?? 0) };
	for (;;) ctx.emit(ctx.state.n++);
}`

// count reads at least n numbers that follow on from next. It returns the
// number after them, and the checkpoint.
func count(t *testing.T, source *ScriptSource, next, n int) (int, []byte) {
	t.Helper()
	var checkpoint []byte
	for end := next + n; next < end; {
		chunk, err := source.Read(t.Context(), 10)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range chunk.Records {
			if string(r.Data) != strconv.Itoa(next) || r.Time == 0 {
				t.Fatalf("got %s at time %d, want %d", r.Data, r.Time, next)
			}
			next++
		}
		checkpoint = chunk.Checkpoint
	}
	return next, checkpoint
}

func TestSourceResumesExactly(t *testing.T) {
	t.Parallel()
	for _, params := range []string{`{}`, `{"pad":5000}`} {
		config := configure(t, endlessCounter)
		config.Params = []byte(params)
		var next int
		var checkpoint []byte
		for range 3 {
			source := open(t, config, checkpoint)
			next, checkpoint = count(t, source, next, 1000)
			_ = source.Close()
		}
	}
}

func TestSourceIsHeldUpWithoutTimingOut(t *testing.T) {
	t.Parallel()
	config := configure(t, `export function start(ctx) { for (;;) ctx.emit("x".repeat(1e5)) }`)
	config.Timeout = 500 * time.Millisecond
	source := open(t, config, nil)
	waitFor(t, "a record", source.worker.Ready)
	time.Sleep(3 * config.Timeout) // the pause is what is being tested
	resumed := time.Now().UnixMilli()
	for early := 0; ; {
		chunk, err := source.Read(t.Context(), 1)
		if err != nil || early > 20 {
			t.Fatalf("after %d records from before the pause ended: %v", early, err)
		}
		if early += len(chunk.Records); chunk.Records[0].Time >= resumed {
			return
		}
	}
}

func TestRunawaySourceDeliversItsRecordsAndFails(t *testing.T) {
	t.Parallel()
	config := configure(t, "export function start(ctx) {\nctx.emit(0);\nfor (;;) ctx.params;\n}")
	config.Timeout, config.SkipErrors = 500*time.Millisecond, true
	source := open(t, config, nil)
	count(t, source, 0, 1)
	_, err := source.Read(t.Context(), 1)
	expectError(t, err, "operator op: op.ts:3:…timeout…")
}

func TestEndedSourceStaysEnded(t *testing.T) {
	t.Parallel()
	config := configure(t, `export function start(ctx) {
		ctx.state = "x".repeat(5000); // large, so that the record waits for the end of its turn
		setTimeout(ctx.emit, 0, 0);
	}`)
	_, checkpoint := count(t, open(t, config, nil), 0, 1)
	if _, err := open(t, config, checkpoint).Read(t.Context(), 1); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want the end", err)
	}
}

func TestCancelledReadLosesNothing(t *testing.T) {
	t.Parallel()
	source := open(t, configure(t, endlessCounter), nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	next := 0
	for {
		chunk, err := source.Read(ctx, 1)
		if next += len(chunk.Records); errors.Is(err, context.Canceled) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	count(t, source, next, 1000)
}

func TestSourceErrors(t *testing.T) {
	t.Parallel()
	config := configure(t, "export default () => {}")
	_, err := config.pool.NewSource(t.Context(), config.Config)
	expectError(t, err, "operator op: …does not export start…")

	source, err := config.pool.NewSource(t.Context(), configure(t, endlessCounter).Config)
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	_, err = source.Open([]byte{checkpointVersion + 1, 0})
	expectError(t, err, "operator op: its stored position…--reset op")
}
