package lab

// Runs bare.js, which is the yardstick for tabs.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	esbuild "github.com/evanw/esbuild/pkg/api"

	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// LoopInChromium runs the bare loop in an empty tab of the lab's browser, and
// returns the tweets that it encrypts in a second.
func (l *Lab) LoopInChromium(ctx context.Context) (rate float64, err error) {
	loop, err := l.loop()
	if err != nil {
		return 0, err
	}
	tab, err := l.Browser.Open(ctx, "about:blank", mesh.TabOptions{Name: l.Name("blank")})
	if err != nil {
		return 0, err
	}
	err = tab.Evaluate(ctx, loop, &rate)
	return rate, errors.Join(err, tab.Close(ctx))
}

// LoopInNode runs the same bundle in Node.
func (l *Lab) LoopInNode(ctx context.Context) (rate float64, err error) {
	loop, err := l.loop()
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, "node")
	cmd.Stdin = strings.NewReader("console.log(JSON.stringify(" + loop + "))")
	out, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("the loop in Node: %w", err)
	}
	err = json.Unmarshal(out, &rate)
	return rate, err
}

// loop returns a JavaScript expression whose value is the rate.
func (l *Lab) loop() (string, error) {
	built := esbuild.Build(esbuild.BuildOptions{
		EntryPoints: []string{filepath.Join(l.root, folder, "bare.js")},
		Bundle:      true, Format: esbuild.FormatIIFE, GlobalName: "bare",
	})
	if len(built.Errors) > 0 {
		return "", fmt.Errorf("bundling bare.js: %s", built.Errors[0].Text)
	}
	return fmt.Sprintf("(() => { %s; return bare.measure(%q); })()", built.OutputFiles[0].Contents, key), nil
}
