package connector

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

// withMultiline returns the keys of a source, and `multiline` too if it can read lines.
func withMultiline(keys []Key) []Key {
	if slices.ContainsFunc(keys, func(k Key) bool {
		return k.Name == topology.KeyFormat.Name && slices.Contains(k.Choices, topology.FormatLines)
	}) {
		return append(slices.Clip(keys), topology.KeyMultiline)
	}
	return keys
}

// starts holds each expression of `multiline` that has been deployed, compiled.
var starts sync.Map

// joinLines gives a record for each line of a payload that matches start, with the lines after it that do not.
func joinLines(start string, payload []byte, meta string) (records []record.Record, _ error) {
	compiled, ok := starts.Load(start)
	if !ok {
		expression, err := regexp.Compile(start)
		if err != nil {
			return nil, err
		}
		compiled, _ = starts.LoadOrStore(start, expression)
	}
	var texts [][]byte
	for line := range bytes.Lines(bytes.TrimPrefix(payload, byteOrderMark)) {
		if line = bytes.TrimRight(line, "\r\n"); texts == nil || compiled.(*regexp.Regexp).Match(line) {
			texts = append(texts, bytes.Clone(line))
		} else {
			texts[len(texts)-1] = append(append(texts[len(texts)-1], '\n'), line...)
		}
		if len(texts) > maxPayloadRecords {
			return nil, fmt.Errorf("it has more than the limit of %d records", maxPayloadRecords)
		}
	}
	now := time.Now().UnixMilli()
	for _, text := range texts {
		if records = append(records, record.Record{Data: record.AppendQuoted(nil, bytes.TrimRight(text, " \t\n")), Time: now, Meta: meta}); len(records[len(records)-1].Data) > record.MaxSize {
			return nil, record.ErrTooLarge
		}
	}
	if record.Size(records) > work.MaxResult { // which one commit must hold
		return nil, fmt.Errorf("as JSON its lines exceed the limit of %d MB", work.MaxResult>>20)
	}
	return records, nil
}

// Oversized returns the message for input that is beyond a limit, of which only the start is at hand. It follows `on_error`.
func (e Env) Oversized(err error, start []byte, meta string) Message {
	m := e.Unreadable(err, start)
	if m.unread != nil {
		m.unread.Cut, m.Records[0].Meta = true, meta
	}
	return m
}
