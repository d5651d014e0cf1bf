package main

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wlsp2p/wlsp2p/examples"
)

//go:embed workloads
var workloads embed.FS

func copyWorkloads(dir string) error {
	files, err := fs.Sub(workloads, "workloads")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

func (s *session) path(name string) string { return filepath.Join(s.dir, name) }

// link makes a name in the session's folder stand for target.
func (s *session) link(target, name string) error {
	return errors.Join(os.RemoveAll(s.path(name)), os.Symlink(target, s.path(name)))
}

// feed makes flights.jsonl an input of n records. Each size is written once.
func (s *session) feed(n int) error {
	input := s.path(fmt.Sprintf("flights-%d.jsonl", n))
	if _, err := os.Stat(input); err != nil {
		if err := writeFlights(input, n); err != nil {
			return err
		}
	}
	return s.link(input, "flights.jsonl")
}

// convert has DuckDB write flights.jsonl in the format of another name, unless it has already.
func (s *session) convert(ctx context.Context, name string) error {
	if _, err := os.Stat(s.path(name)); err == nil {
		return nil
	}
	_, err := costOf(s.copyWithDuckDB(ctx, "FROM 'flights.jsonl'", name))
	return err
}

// writeFlights syncs the file, so that no measurement shares the disk with it.
func writeFlights(path string, n int) error {
	flights, err := exampleFlights()
	if err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	for id := range n {
		fmt.Fprintf(w, "{\"id\":%d,%s}\n", id, flights[id%len(flights)].members)
	}
	return errors.Join(w.Flush(), f.Sync(), f.Close())
}

// checkLength checks that a job has written as many records as n flights call for.
func (s *session) checkLength(j job, n int) error {
	flights, err := exampleFlights()
	if err != nil {
		return err
	}
	delayed, origins := 0, map[string]bool{}
	for id := range n {
		f := flights[id%len(flights)]
		if origins[f.origin] = true; f.delayed {
			delayed++
		}
	}
	switch j {
	case light:
		n = delayed
	case keyed:
		n = len(origins)
	}
	return hasLines(s.outputFiles(), n)
}

type flight struct {
	members string // of its JSON object, but for the id
	origin  string
	delayed bool
}

// exampleFlights returns the example's flights. An invented name and position
// for each airport bring a record to about 175 bytes,
// with text, integers and fractions.
func exampleFlights() (flights []flight, err error) {
	data, err := examples.Files.ReadFile("late-flights/flights.csv")
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, row := range rows[1:] {
		date, delay, distance, origin, destination := row[0], row[1], row[2], row[3], row[4]
		where := crc32.ChecksumIEEE([]byte(origin))
		members := fmt.Sprintf(
			`"date":%q,"delay":%s,"distance":%s,"origin":%q,"destination":%q,"airport":"%[4]s Municipal Airport","lat":%.8[6]f,"lon":%.8[7]f`,
			date, delay, distance, origin, destination, 25+float64(where>>16)/2731, -70-float64(where&0xffff)/1201)
		flights = append(flights, flight{members, origin, delay != "0" && delay[0] != '-'})
	}
	return flights, nil
}
