package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/wlsp2p/wlsp2p/node"
	"github.com/wlsp2p/wlsp2p/node/testfile"
)

// logsShown is how many lines of a failed case's log are printed.
const logsShown = 20

func (o *options) test() *cobra.Command {
	var watch bool
	var t node.TestOptions
	cmd := &cobra.Command{
		Use:   "test [FILE…]",
		Short: "Run the cases in *.test.yaml, in virtual time and with no connector",
		Long: "Run the cases in NAME.test.yaml on the topology NAME.yaml. No connector is opened, and time is virtual.\n" +
			"Name test files, topologies or folders; the default is every test under the working folder.",
		Example: "  wlsp2p test\n  wlsp2p test topology.test.yaml --case silent --watch",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{"."}
			}
			if watch {
				return o.watchTests(cmd.Context(), args, t)
			}
			return o.runTests(cmd.Context(), args, t)
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "run them again whenever a test, a topology or a script changes")
	cmd.Flags().StringVar(&t.Case, "case", "", "run only the cases whose names hold this `TEXT`")
	setFlag(cmd, &t.Set)
	return cmd
}

// runTests goes on after a file that has a mistake, and reports that at the end.
func (o *options) runTests(ctx context.Context, args []string, t node.TestOptions) error {
	paths, err := findTests(args)
	if err != nil {
		return invalid{err}
	}
	all, failed := []testfile.Outcome{}, 0
	var mistakes error
	for _, path := range paths {
		if t.OnFile != nil {
			t.OnFile(path)
		}
		outcomes, err := node.Test(ctx, path, t)
		if ctx.Err() != nil {
			return errors.New("the tests were interrupted")
		}
		if len(outcomes) > 0 && !o.json {
			fmt.Println(printable(path))
		}
		for _, outcome := range outcomes {
			if !outcome.Passed {
				failed++
			}
			if !o.json {
				fmt.Println(printable(describeCase(outcome)))
			}
		}
		all, mistakes = append(all, outcomes...), errors.Join(mistakes, err)
	}
	cases := english.Plural(len(all), "case", "")
	switch err := o.print(all, func() {}); {
	case err != nil:
		return err
	case mistakes != nil:
		return invalid{mistakes}
	case len(all) == 0:
		return invalid{fmt.Errorf("no case has %q in its name", t.Case)}
	case failed > 0:
		return fmt.Errorf("%d of %s failed", failed, cases)
	case !o.json:
		fmt.Println(cases, "passed.")
	}
	return nil
}

func describeCase(o testfile.Outcome) string {
	lines := []string{"  ok    " + o.Name}
	if !o.Passed {
		lines = append([]string{fmt.Sprintf("  FAIL  %s (%s:%d)", o.Name, o.File, o.Line)}, o.Failures...)
		for _, l := range o.Logs[max(len(o.Logs)-logsShown, 0):] {
			if !strings.HasPrefix(l.Text, "skipped: ") { // which the notes have
				lines = append(lines, fmt.Sprintf("log of %s: %s", l.Operator, l.Text))
			}
		}
	}
	for _, text := range o.Notes {
		lines = append(lines, "note: "+text)
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n        ")
}

// findTests returns the test files that are named, that stand beside a topology that is named, or that lie under a folder.
func findTests(args []string) (paths []string, _ error) {
	for _, arg := range args {
		found, err := testsAt(arg)
		if err != nil {
			return nil, err
		}
		for _, path := range found {
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths, nil
}

func testsAt(arg string) (paths []string, _ error) {
	info, err := os.Stat(arg)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", arg, errors.Unwrap(err))
	}
	if _, isTest := testfile.Stem(arg); isTest {
		return []string{filepath.Clean(arg)}, nil
	}
	if !info.IsDir() {
		beside := strings.TrimSuffix(arg, filepath.Ext(arg)) + ".test.yaml"
		if _, err := os.Stat(beside); err != nil {
			return nil, fmt.Errorf("%s has no tests; write them in %s", arg, beside)
		}
		return []string{filepath.Clean(beside)}, nil
	}
	err = fs.WalkDir(os.DirFS(arg), ".", func(name string, entry fs.DirEntry, err error) error {
		switch _, isTest := testfile.Stem(name); {
		case err != nil:
			return fmt.Errorf("looking for tests in %s: %w", arg, err)
		case name == ".":
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case isTest && entry.Name()[0] != '.': // editors and macOS leave hidden twins
			paths = append(paths, filepath.Join(arg, name))
		}
		return nil
	})
	if err == nil && paths == nil {
		err = fmt.Errorf("there is no *.test.yaml under %s; `wlsp2p init` writes one to start from", arg)
	}
	return paths, err
}
