package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A pinned package is installed once, in the user's cache and so outside the project's dependencies.
type pinned struct {
	name, version string
	steps         func(version string) [][]string // commands that install it in their working folder
}

var (
	cryptoJS       = pinned{"crypto-js", "4.2.0", fromNPM("crypto-js")}
	nodeREDPackage = pinned{"node-red", "4.1.18", fromNPM("node-red")}

	// The package is PyFlink's jars, which need no Python.
	flinkPackage = pinned{"flink", "2.2.0", fromConda("apache-flink-libraries", "--no-deps")}

	duckDBPackage = pinned{"duckdb", "1.5", fromConda("duckdb-cli")}

	// This is the engine, under the MIT licence, without Redpanda Connect's connectors and telemetry.
	benthosPackage = pinned{"benthos", "4.60.0", func(version string) [][]string {
		const module = "github.com/redpanda-data/benthos/v4"
		return [][]string{
			{"go", "mod", "init", "bench"},
			{"go", "get", module + "/public/service@v" + version},
			{"go", "build", "-mod=mod", "-o", "benthos", module + "/cmd/benthos"},
		}
	}}
)

func fromNPM(name string) func(string) [][]string {
	return func(version string) [][]string {
		return [][]string{{"npm", "install", "--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", name + "@" + version}}
	}
}

func fromConda(name string, flags ...string) func(string) [][]string {
	return func(version string) [][]string {
		create := []string{"micromamba", "create", "--yes", "--quiet", "--prefix", "./env", "--override-channels", "--channel", "conda-forge"}
		return [][]string{slices.Concat(create, flags, []string{name + "=" + version})}
	}
}

func (p pinned) dir() string {
	cache, _ := os.UserCacheDir() // install reports its absence
	return filepath.Join(cache, "wlsp2p-bench", p.name+"-"+p.version)
}

func (p pinned) install(ctx context.Context, _ *session) error {
	if _, err := os.UserCacheDir(); err != nil {
		return err
	}
	if _, err := os.Stat(p.dir()); err == nil {
		return nil
	}
	steps := p.steps(p.version)
	if err := need(steps[0][0]); err != nil {
		return err
	}
	progress("installing %s %s in %s", p.name, p.version, p.dir())
	partial := p.dir() + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o700)); err != nil {
		return err
	}
	for _, step := range steps {
		cmd := exec.CommandContext(ctx, step[0], step[1:]...)
		cmd.Dir = partial
		if _, err := costOf(cmd); err != nil {
			return err
		}
	}
	return os.Rename(partial, p.dir())
}

// provideCryptoJS lets the scripts import it, if one of the jobs does.
func (s *session) provideCryptoJS(ctx context.Context, jobs ...job) error {
	if !slices.Contains(jobs, des) {
		return nil
	}
	if err := cryptoJS.install(ctx, s); err != nil {
		return err
	}
	return s.link(filepath.Join(cryptoJS.dir(), "node_modules"), "node_modules")
}

var providers = map[string]string{
	"node": "Node.js 20.16 or later", "npm": "Node.js with npm", "java": "a JDK, 17 or later", "javac": "a JDK, 17 or later",
	"micromamba": "micromamba, which fetches Flink and DuckDB from conda-forge", "taskset": "util-linux", "go": "Go",
}

// need says which of some programs are missing, and what to install.
func need(programs ...string) (err error) {
	for _, program := range programs {
		if _, missing := exec.LookPath(program); missing != nil {
			err = errors.Join(err, fmt.Errorf("%s is not on PATH: install %s", program, providers[program]))
		}
	}
	return err
}
