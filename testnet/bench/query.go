package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const queryTarget = 1.0 // times the bare loop's CPU time

var queries = map[string]string{
	"light": "STREAM *, delay / distance AS perMile FROM flights WHEN delay > 0",
	"keyed": "STREAM origin, COUNT(*) AS flights, AVG(delay) AS mean FROM flights GROUP BY origin EMIT FINAL",
}

// query compares the CPU time of `wlsp2p query` with that of a bare Node loop.
func query(ctx context.Context, binary, dir string) error {
	ratios, err := raceBoth(ctx, dir, "wlsp2p query", func(workload string) (time.Duration, error) {
		out, err := os.Create(filepath.Join(dir, "out.jsonl"))
		if err != nil {
			return 0, err
		}
		spent, err := cpuTime(ctx, dir, out, binary, "query", queries[workload], "--from", "flights=flights.jsonl")
		return spent, errors.Join(err, out.Close())
	})
	if err != nil {
		return err
	}
	if max(ratios["light"], ratios["keyed"]) > queryTarget {
		return errors.New("a query takes more CPU time than the loop")
	}
	fmt.Println("\nThe outputs agree, and neither query takes more CPU time than the loop.")
	return nil
}
