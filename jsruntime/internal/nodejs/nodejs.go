// Package nodejs starts workers on the machine's own Node, with every restriction
// that it offers. Their code is a tab's, from browser/src/script.
package nodejs

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

//go:generate node ../../../browser/node.mjs

// Code is what a worker must be sent first. It may read no file, not even that.
//
//go:embed worker.js
var Code string

// bootstrap is a block, since a script could see a top-level constant.
var bootstrap = fmt.Sprintf(`{
	const code = Buffer.alloc(%d);
	for (let at = 0, n = 0; at < code.length; at += n) (n = fs.readSync(0, code, at, code.length - at)) || process.exit(0);
	vm.runInThisContext(code.toString());
}`, len(Code))

// A Node is an installation that is new enough.
type Node struct {
	path       string
	permission string // the flag that turns the permission model on
}

// Find returns the node on the PATH.
func Find(ctx context.Context) (Node, error) {
	const remedy = "install Node 20.16 or later, or leave out --engine node"
	path, err := exec.LookPath("node")
	if err != nil {
		return Node{}, fmt.Errorf("there is no node on the PATH; %s", remedy)
	}
	// Version managers put a launcher on the PATH, which would not work without the environment.
	out, err := exec.CommandContext(ctx, path, "-p", `[process.version, !!process.getBuiltinModule,
		process.allowedNodeEnvironmentFlags.has("--permission"), process.execPath].join("\n")`).Output()
	facts := strings.SplitN(strings.TrimSpace(string(out)), "\n", 4)
	switch {
	case err != nil || len(facts) < 4:
		return Node{}, fmt.Errorf("%s does not run as Node does; %s", path, remedy)
	case facts[1] != "true":
		return Node{}, fmt.Errorf("%s is %s, which is too old; %s", path, facts[0], remedy)
	case facts[2] != "true":
		return Node{facts[3], "--experimental-permission"}, nil
	}
	return Node{facts[3], "--permission"}, nil
}

// Command returns the command that starts a worker with a heap of so many bytes.
func (n Node) Command(heap int64) *exec.Cmd {
	cmd := exec.Command(n.path,
		n.permission, // no files, processes, threads, addons or inspector
		"--disallow-code-generation-from-strings", "--no-addons", "--no-warnings",
		fmt.Sprint("--max-old-space-size=", heap>>20),
		"--single-threaded-gc", // a script's garbage dies young, and waking other threads for it costs more than it saves
		"-e", bootstrap,
	)
	cmd.Env = []string{} // the daemon's may hold secrets
	tie(cmd)
	return cmd
}

// Speed scores one core at running scripts on n.
func (n Node) Speed() (float64, error) {
	const heap = 128 << 20
	cmd := n.Command(heap)
	cmd.Args, cmd.Stdin = append(cmd.Args, "speed"), strings.NewReader(Code)
	out, err := cmd.CombinedOutput()
	score, notNumber := strconv.ParseFloat(string(out), 64)
	if err != nil || notNumber != nil {
		return 0, fmt.Errorf("%s cannot run a worker; leave out --engine node. It said: %.500s", n.path, out)
	}
	return score, nil
}
