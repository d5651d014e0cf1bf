package sql

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/wlsp2p/wlsp2p/connector"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A tableReader emits what has changed in a query's rows since the last poll, as internal/record's table.go describes.
//
// It has the last rows only in memory. After a restart it goes on if they are still the same, and else begins a new edition.
type tableReader struct {
	*source
	rows map[string]int // how often the joins hold each; nil until the first poll
	mark tableMark
}

// A tableMark is the checkpoint of a table.
type tableMark struct {
	Edition int64  `json:"edition"`
	Digest  uint64 `json:"digest,omitempty"` // of the rows, in any order; none amid a change
}

func (m tableMark) encode() []byte {
	text, _ := json.Marshal(m) // which has only numbers
	return text
}

func (t *tableReader) poll(ctx context.Context, queue *connector.Queue) error {
	all, err := t.readAll(ctx)
	if err != nil {
		return err
	}
	digest := uint64(1)
	for _, row := range all {
		digest += hashOf(row)
	}
	if t.rows == nil {
		_ = json.Unmarshal(queue.Checkpoint(), &t.mark) // any other checkpoint means a new edition too
		if t.mark.Digest != digest {
			t.mark.Edition = max(time.Now().UnixMilli(), t.mark.Edition+1)
		}
	}
	if t.rows == nil || t.mark.Digest != digest {
		changes, err := t.compare(all)
		if err == nil && t.mark.Digest != digest {
			t.mark.Digest = digest
			err = putPages(ctx, queue, append(changes, record.Whole(t.mark.Edition)), tableMark{Edition: t.mark.Edition}.encode(), t.mark.encode())
		}
		if err != nil {
			return err
		}
	}
	if t.Spec.ReadOnce() {
		return connector.ErrEnded
	}
	return nil
}

// compare takes the rows that there are now, and returns the records that remove those that have gone and add the new.
func (t *tableReader) compare(all [][]byte) (changes []record.Record, _ error) {
	var added []record.Record
	rows, now := make(map[string]int, len(all)), time.Now().UnixMilli()
	comes, goes := record.TableMeta(t.mark.Edition, false), record.TableMeta(t.mark.Edition, true)
	for _, row := range all {
		if rows[string(row)]++; rows[string(row)] <= t.rows[string(row)] {
			continue
		}
		if err := record.Validate(row); err != nil {
			return nil, connector.Fatal(fmt.Errorf("a row of the table cannot be a record: %w: %s", err, record.Excerpt(row)))
		}
		added = append(added, record.Record{Data: row, Time: now, Meta: comes})
	}
	for row, had := range t.rows {
		for range had - rows[row] {
			changes = append(changes, record.Record{Data: []byte(row), Time: now, Meta: goes, Port: record.GonePort})
		}
	}
	t.rows = rows
	return append(changes, added...), nil
}
