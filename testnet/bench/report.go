package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/wlsp2p/wlsp2p/testnet/experiments/lab"
)

// progress writes to standard error, which leaves standard output to the Markdown.
func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, "["+format+"]\n", args...) }

// header begins a table.
func header(titles ...string) {
	row(titles...)
	fmt.Println(strings.Repeat("|---", len(titles)) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// fixed writes a figure with so many decimals.
func fixed(figure float64, decimals int) string { return fmt.Sprintf("%.*f", decimals, figure) }

// threeDigits writes a figure to three digits, or as a whole number if it has more.
func threeDigits(figure float64) string {
	if figure >= 100 {
		return fixed(figure, 0)
	}
	return fmt.Sprintf("%.3g", figure)
}

// count writes a number with commas.
func count(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func median(figures []float64) float64 { return lab.Quantile(figures, 0.5) }

func inMillis(d time.Duration) float64 { return d.Seconds() * 1e3 }

// A verdict is a row of the table of targets.
type verdict struct {
	what, figure, target string
	met                  bool
}

// wantAtMost notes a figure that should not exceed limit.
func (s *session) wantAtMost(what string, figure, limit float64, unit string) {
	s.verdicts = append(s.verdicts, verdict{what, threeDigits(figure) + unit, fmt.Sprint("≤ ", limit, unit), figure <= limit})
}

// wantAtLeast notes a figure that should reach limit.
func (s *session) wantAtLeast(what string, figure, limit float64, unit string) {
	s.verdicts = append(s.verdicts, verdict{what, threeDigits(figure) + unit, fmt.Sprint("≥ ", limit, unit), figure >= limit})
}

// printVerdicts prints the table of targets, and fails if any is missed.
func (s *session) printVerdicts() error {
	if len(s.verdicts) == 0 {
		return nil
	}
	fmt.Print("\n## Targets\n\n")
	header("", "Measured", "Target", "")
	missed := 0
	for _, v := range s.verdicts {
		word := "met"
		if !v.met {
			word = "**missed**"
			missed++
		}
		row(v.what, v.figure, v.target, word)
	}
	if missed > 0 {
		return fmt.Errorf("%d of %d targets are missed", missed, len(s.verdicts))
	}
	return nil
}

func printMachine(ctx context.Context) error {
	processors, errInfo := cpu.InfoWithContext(ctx)
	cores, errCores := cpu.CountsWithContext(ctx, false)
	memory, errMemory := mem.VirtualMemoryWithContext(ctx)
	kernel, errKernel := host.KernelVersionWithContext(ctx)
	if err := errors.Join(errInfo, errCores, errMemory, errKernel); err != nil || len(processors) == 0 {
		return errors.Join(errors.New("cannot tell what machine this is"), err)
	}
	fmt.Printf("%s, %d threads on %d cores, %.0f GB; %s %s on %s; %s; %s; %s.\n",
		processors[0].ModelName, runtime.NumCPU(), cores, float64(memory.Total)/(1<<30), runtime.GOOS, kernel, runtime.GOARCH,
		runtime.Version(), versionOf(ctx, "Node ", "node"), versionOf(ctx, "", "java"))
	return nil
}

// versionOf returns the first line that a program prints for --version.
func versionOf(ctx context.Context, prefix, program string) string {
	out, err := exec.CommandContext(ctx, program, "--version").Output()
	if err != nil {
		return "no " + program
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return prefix + line
}
