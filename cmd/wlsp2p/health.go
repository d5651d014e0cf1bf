package main

// Connectors and buffers, as status shows them.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/wlsp2p/wlsp2p/node/api"
)

func printHealth(s api.Status) {
	rows := [][]string{{"CONNECTOR", "PEER", "HEALTH", "LAST ERROR"}}
	for _, name := range s.Order {
		for _, in := range slices.SortedFunc(slices.Values(s.Operators[name].Instances), func(a, b api.Instance) int { return strings.Compare(a.Peer, b.Peer) }) {
			if in.State == api.HealthOK && in.Detail != "" {
				in.State += ", " + in.Detail
			}
			if in.LastError != "" {
				line, _, _ := strings.Cut(in.LastError, "\n")
				in.LastError = humanize.Time(in.LastErrorTime) + ": " + line
			}
			if in.State != "" {
				rows = append(rows, []string{name, in.Peer, in.State, in.LastError})
			}
		}
	}
	printSection(rows)
}

func printBuffers(s api.Status) {
	rows := [][]string{{"BUFFER", "RECORDS", "SIZE", "DROPPED"}}
	for _, name := range s.Order {
		if b := s.Operators[name].Buffer; b != nil {
			size := fmt.Sprintf("%s of %s", humanize.Bytes(uint64(b.Bytes)), humanize.Bytes(uint64(b.Max)))
			rows = append(rows, []string{name, number(b.Records), size, number(b.Dropped)})
		}
	}
	printSection(rows)
}

// printSection prints a table after another, unless it has only its heading.
func printSection(rows [][]string) {
	if len(rows) > 1 {
		fmt.Println()
		table(rows)
	}
}
