package main

import (
	"bufio"
	"bytes"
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

// prepare fills dir with the workloads, and with flights.jsonl of n records.
func prepare(dir string, n int) error {
	files, err := fs.Sub(workloads, "workloads")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	flights, err := exampleFlights()
	if err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(dir, "flights.jsonl"))
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	for id := range n {
		fmt.Fprintf(w, "{\"id\":%d,%s}\n", id, flights[id%len(flights)])
	}
	return errors.Join(w.Flush(), f.Close())
}

// exampleFlights returns the example's flights as the members of JSON objects.
// An invented name and position for each airport bring a record to about 175
// bytes, with text, integers and fractions.
func exampleFlights() (flights []string, err error) {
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
		flights = append(flights, fmt.Sprintf(
			`"date":%q,"delay":%s,"distance":%s,"origin":%q,"destination":%q,"airport":"%[4]s Municipal Airport","lat":%.8[6]f,"lon":%.8[7]f`,
			date, delay, distance, origin, destination, 25+float64(where>>16)/2731, -70-float64(where&0xffff)/1201))
	}
	return flights, nil
}
