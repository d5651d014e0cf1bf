package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// A proc is a process as Linux's /proc shows it. One that has ended shows nothing.
type proc int

// needProc fails where figures from /proc would all be zero.
func needProc() error {
	if runtime.GOOS != "linux" {
		return errors.New("this benchmark reads Linux's /proc")
	}
	return nil
}

// read returns the contents of its files that match a pattern.
func (p proc) read(pattern string) (texts []string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/%s", p, pattern))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		texts = append(texts, string(data))
	}
	return texts
}

func (p proc) text(pattern string) string { return strings.Join(p.read(pattern), " ") }

func (p proc) arguments() []string { return strings.Split(p.text("cmdline"), "\x00") }

// children leaves out one that has yet to load its program, and so shows its parent's memory.
func (p proc) children() (found []proc) {
	for field := range strings.FieldsSeq(p.text("task/*/children")) {
		if pid, _ := strconv.Atoi(field); !slices.Equal(proc(pid).arguments(), p.arguments()) {
			found = append(found, proc(pid))
		}
	}
	return found
}

// megabytes returns a field of status or smaps_rollup.
func (p proc) megabytes(file, field string) float64 {
	_, line, _ := strings.Cut(p.text(file), "\n"+field+":")
	var kib float64
	_, _ = fmt.Sscan(line, &kib)
	return kib * 1024 / 1e6
}

// proportional counts each page that processes share in equal parts among them.
func (p proc) proportional() float64 { return p.megabytes("smaps_rollup", "Pss") }

// anonymous counts the pages that no file backs, such as the heap and the stacks.
func (p proc) anonymous() float64 { return p.megabytes("smaps_rollup", "Anonymous") }

func (p proc) peak() float64 { return p.megabytes("status", "VmHWM") }

func (p proc) familyPeak() float64 {
	mb := p.peak()
	for _, child := range p.children() {
		mb += child.familyPeak()
	}
	return mb
}

// written returns the bytes that it has caused to be sent to a disk.
func (p proc) written() (bytes float64) {
	_, line, _ := strings.Cut(p.text("io"), "\nwrite_bytes:")
	_, _ = fmt.Sscan(line, &bytes)
	return bytes
}

// cpu returns the seconds that its threads have run. They are counted in
// nanoseconds here, and in hundredths in stat; and a Go program keeps its threads.
func (p proc) cpu() (seconds float64) {
	for _, text := range p.read("task/*/schedstat") {
		var nanoseconds float64
		_, _ = fmt.Sscan(text, &nanoseconds)
		seconds += nanoseconds / 1e9
	}
	return seconds
}

// familyCPU is cpu with that of its children, whether or not they have ended. It counts in hundredths of a second.
func (p proc) familyCPU() (seconds float64) {
	const utime, cstime = 11, 14 // after the name
	stat := p.text("stat")
	for n, field := range strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]) {
		if ticks, _ := strconv.ParseFloat(field, 64); utime <= n && n <= cstime {
			seconds += ticks / 100
		}
	}
	return seconds + sum(each(p.children(), proc.familyCPU))
}

// each returns a reading of each of some processes.
func each(procs []proc, reading func(proc) float64) (figures []float64) {
	for _, p := range procs {
		figures = append(figures, reading(p))
	}
	return figures
}

func sum(figures []float64) (total float64) {
	for _, figure := range figures {
		total += figure
	}
	return total
}
