package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
)

var loop = &contender{
	name: "bare Node loop",
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		return s.command(ctx, "node", "bare.mjs", j.name, "flights.jsonl", "out.jsonl")
	},
}

// queries has those of the jobs, by name.
var queries = map[string]string{
	light.name: "STREAM *, delay / distance AS perMile FROM flights WHEN delay > 0",
	keyed.name: "STREAM origin, COUNT(*) AS flights, AVG(delay) AS mean FROM flights GROUP BY origin EMIT FINAL",
	byID.name:  "STREAM id, COUNT(*) AS flights, AVG(delay) AS mean FROM flights GROUP BY id EMIT FINAL",
}

var asQuery = &contender{
	name: "wlsp2p query",
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		return s.command(ctx, s.binary, "query", queries[j.name], "--from", "flights="+j.input)
	},
	stdout:  true,
	targets: []bound{{light, duckDB, 0.5}, {keyed, duckDB, 0.5}, {keyed, loop, 0.5}, {keyedCSV, duckDB, 0.8}, {keyedParquet, duckDB, 1.5}},
	unable:  map[job]string{des: "it would call the script"},
}

var onGoja = &contender{
	name: "wlsp2p script on goja",
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		return s.command(ctx, s.binary, "run", j.name+".yaml")
	},
	targets: []bound{{light, loop, 1.5}, {keyed, loop, 2.5}},
	fewer:   map[job]int{des: 50},
}

var onNode = &contender{
	name: "wlsp2p script on Node",
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		return s.command(ctx, s.binary, "run", "--engine", "node", j.name+".yaml")
	},
	targets: []bound{{light, loop, 1.4}, {des, loop, 1.1}},
}

var duckDBQueries = map[string]string{
	light.name: "SELECT *, delay / distance AS perMile FROM '%s' WHERE delay > 0",
	keyed.name: "SELECT origin, COUNT(*) AS flights, AVG(delay) AS mean FROM '%s' GROUP BY origin",
}

var duckDB = &contender{
	name:    "DuckDB " + duckDBPackage.version,
	install: duckDBPackage.install,
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		return s.copyWithDuckDB(ctx, fmt.Sprintf(duckDBQueries[j.name], j.input), "out.jsonl")
	},
	unable: map[job]string{des: "it runs no JavaScript"},
}

// copyWithDuckDB returns the command that writes a query's result to a file, in the format that its name says.
func (s *session) copyWithDuckDB(ctx context.Context, query, file string) *exec.Cmd {
	program := filepath.Join(duckDBPackage.dir(), "env", "bin", "duckdb")
	return s.command(ctx, program, "-no-init", "-c", fmt.Sprintf("SET autoinstall_known_extensions = false; COPY (%s) TO '%s'", query, file))
}

var nodeRED = &contender{
	name:    "Node-RED " + nodeREDPackage.version,
	install: nodeREDPackage.install,
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		red := filepath.Join(nodeREDPackage.dir(), "node_modules", "node-red", "red.js")
		cmd := s.command(ctx, "node", red, "--no-telemetry", "--userDir", "node-red", "--settings", s.path("node-red/settings.cjs"))
		cmd.Env = append(cmd.Env, "WORKLOAD="+j.name)
		return cmd
	},
	once: true,
}

var flink = &contender{
	name: "Flink SQL " + flinkPackage.version,
	install: func(ctx context.Context, s *session) error {
		if err := need("java", "javac"); err != nil {
			return err
		}
		if err := flinkPackage.install(ctx, s); err != nil {
			return err
		}
		_, err := costOf(s.command(ctx, "javac", "-cp", flinkJars(), "flink/Job.java", "flink/Nexmark.java"))
		return err
	},
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		classes := flinkJars() + string(filepath.ListSeparator) + "flink"
		return s.command(ctx, "java", "-Djava.io.tmpdir="+s.dir, "-cp", classes, "Job", j.name, s.dir, fmt.Sprint(runtime.NumCPU()))
	},
	once:      true,
	unordered: true,
	unable:    map[job]string{des: "it runs no JavaScript"},
}

func flinkJars() string { return filepath.Join(flinkPackage.dir(), "env", "pyflink", "lib", "*") }

var warmFlink = &contender{
	name: flink.name + ", warm", install: flink.install, command: flink.command, unable: flink.unable, once: true, warms: flink,
}

var benthos = &contender{
	name:    "Benthos " + benthosPackage.version,
	install: benthosPackage.install,
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		return s.command(ctx, filepath.Join(benthosPackage.dir(), "benthos"), "run", "benthos/"+j.name+".yaml")
	},
	once:      true,
	unordered: true,
	unable:    map[job]string{keyed: "it aggregates a batch or a window, not a whole input", des: "its core runs no JavaScript"},
}
