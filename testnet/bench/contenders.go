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

var queries = map[job]string{
	light: "STREAM *, delay / distance AS perMile FROM flights WHEN delay > 0",
	keyed: "STREAM origin, COUNT(*) AS flights, AVG(delay) AS mean FROM flights GROUP BY origin EMIT FINAL",
	byID:  "STREAM id, COUNT(*) AS flights, AVG(delay) AS mean FROM flights GROUP BY id EMIT FINAL",
}

var asQuery = &contender{
	name: "wlsp2p query",
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		return s.command(ctx, s.binary, "query", queries[j], "--from", "flights=flights.jsonl")
	},
	stdout:  true,
	targets: map[job]float64{light: 0.5, keyed: 0.5},
	unable:  map[job]string{des: "it would call the script"},
}

var onGoja = &contender{
	name: "wlsp2p script on goja",
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		return s.command(ctx, s.binary, "run", j.name+".yaml")
	},
	targets: map[job]float64{light: 3, keyed: 5},
	fewer:   map[job]int{des: 50},
}

var onNode = &contender{
	name: "wlsp2p script on Node",
	command: func(ctx context.Context, s *session, j job) *exec.Cmd {
		return s.command(ctx, s.binary, "run", "--engine", "node", j.name+".yaml")
	},
	targets: map[job]float64{light: 1.6, des: 1.1},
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
