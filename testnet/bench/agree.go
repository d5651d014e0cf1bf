package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// agree checks that two texts have the same records, one a line. Spelling does not
// count: a query keeps a number as it was, where the loop writes 1.50 as 1.5, and
// Benthos sorts an object's members.
func agree(want, got string, ordered bool) error {
	wanted, found := slices.Collect(strings.Lines(want)), slices.Collect(strings.Lines(got))
	if len(found) != len(wanted) || len(wanted) == 0 {
		return fmt.Errorf("it wrote %d records, and the loop %d", len(found), len(wanted))
	}
	// Parsing is slow, so only the lines that differ are kept for it.
	var left, right []string
	for i := range wanted {
		if wanted[i] != found[i] {
			left, right = append(left, wanted[i]), append(right, found[i])
		}
	}
	if err := errors.Join(respell(left), respell(right)); err != nil {
		return err
	}
	if !ordered {
		slices.Sort(left)
		slices.Sort(right)
	}
	for i := range left {
		if left[i] != right[i] {
			return fmt.Errorf("it wrote\n%s\nand the loop\n%s", right[i], left[i])
		}
	}
	return nil
}

// respell gives equal values equal text.
func respell(lines []string) error {
	for i, line := range lines {
		var value any
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			return fmt.Errorf("%q is not a record: %w", line, err)
		}
		text, _ := json.Marshal(value) // what was parsed can be written
		lines[i] = string(text)
	}
	return nil
}

// hasLines checks the length of an output that is too large to compare.
func hasLines(paths []string, want int) error {
	got := 0
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = f.WriteTo(lineCounter{&got})
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	if got != want {
		return fmt.Errorf("it wrote %d records, and not %d", got, want)
	}
	return nil
}

type lineCounter struct{ lines *int }

func (c lineCounter) Write(data []byte) (int, error) {
	*c.lines += bytes.Count(data, []byte("\n"))
	return len(data), nil
}
