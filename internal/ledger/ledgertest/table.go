// Package ledgertest has a ledger.Store in memory, for tests and the simulator.
package ledgertest

import (
	"bytes"
	"maps"
	"slices"
)

// A Table is a ledger.Store.
type Table map[string][]byte

// Get implements ledger.Store.
func (t Table) Get(key []byte) []byte { return bytes.Clone(t[string(key)]) }

// Set implements ledger.Store.
func (t Table) Set(key, value []byte) { t[string(key)] = append([]byte{}, value...) }

// Delete implements ledger.Store.
func (t Table) Delete(key []byte) { delete(t, string(key)) }

// DeleteRange implements ledger.Store.
func (t Table) DeleteRange(from, to []byte) {
	maps.DeleteFunc(t, func(k string, _ []byte) bool { return string(from) <= k && k < string(to) })
}

// Scan implements ledger.Store.
func (t Table) Scan(from, to []byte, visit func(key, value []byte) bool) {
	var keys []string
	for k := range t {
		if string(from) <= k && k < string(to) {
			keys = append(keys, k)
		}
	}
	slices.Sort(keys)
	for _, k := range keys {
		if !visit([]byte(k), t[k]) {
			return
		}
	}
}
