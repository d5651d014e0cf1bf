package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	library "github.com/parquet-go/parquet-go"

	"github.com/wlsp2p/wlsp2p/connector/format/parquet"
)

const parquetShare = 0.7 // of the bare program's rate

type parquetRow struct {
	Time     string  `json:"time" parquet:"time"`
	Host     string  `json:"host" parquet:"host"`
	Severity int64   `json:"severity" parquet:"severity"`
	N        int64   `json:"n" parquet:"n"`
	Took     float64 `json:"took" parquet:"took"`
	Message  string  `json:"message" parquet:"message"`
}

// parquetRate compares `wlsp2p run`, from JSON lines to a Parquet file, with a program that has only the
// library and knows the columns beforehand. It goes by CPU time, which other work on the machine changes least.
func (s *session) parquetRate(ctx context.Context) error {
	rows := make([]parquetRow, s.records)
	var lines []byte
	for n := range rows {
		at := time.UnixMilli(1_767_225_600_000 + 37*int64(n)).UTC().Format("2006-01-02T15:04:05.000Z")
		rows[n] = parquetRow{at, fmt.Sprint("host-", n%50), int64(n % 8), int64(n), float64(n%9973) + 0.25, fmt.Sprintf("GET /orders/%d answered for client %d", int64(n)*7919%100_000, n%977)}
		line, _ := json.Marshal(rows[n]) // which has only texts and numbers
		lines = append(append(lines, line...), '\n')
	}
	input, bareFile, ourFile, job := filepath.Join(s.dir, "rows.jsonl"), filepath.Join(s.dir, "bare.parquet"), filepath.Join(s.dir, "rows.parquet"), filepath.Join(s.dir, "parquet.yaml")
	topology := "operators: {in: {source: {type: file, path: rows.jsonl}}, out: {from: in, sink: {type: file, path: rows.parquet}}}"
	if err := errors.Join(needProc(), os.WriteFile(input, lines, 0o600), os.WriteFile(job, []byte(topology), 0o600)); err != nil {
		return err
	}
	fmt.Printf("%s records of %d bytes, with the same compression. Median of %d.\n\n", count(s.records), len(lines)/s.records, s.rounds)

	var structs, bare, ours []float64
	rate := func(into *[]float64, work func() error) error {
		self := proc(os.Getpid())
		before, err := self.cpu(), work()
		*into = append(*into, float64(s.records)/(self.cpu()-before))
		return err
	}
	for range s.rounds {
		err := errors.Join(
			rate(&structs, func() error {
				return writeParquet(bareFile, func(w rowWriter) error { _, err := w.Write(rows); return err })
			}),
			rate(&bare, func() error { return writeParquet(bareFile, func(w rowWriter) error { return copyLines(w, input) }) }),
		)
		run := exec.CommandContext(ctx, s.binary, "run", job)
		if said, runErr := run.CombinedOutput(); err != nil || runErr != nil {
			return fmt.Errorf("%w\n%s", errors.Join(err, runErr), said)
		}
		ours = append(ours, float64(s.records)/(run.ProcessState.UserTime()+run.ProcessState.SystemTime()).Seconds())
	}
	if got, err := library.ReadFile[parquetRow](ourFile); err != nil || !slices.Equal(got, rows) {
		return errors.Join(errors.New("the file does not hold each record once and in order"), err)
	}
	header("", "Records for a second of CPU", "`wlsp2p run` against it")
	row("`wlsp2p run`", threeDigits(median(ours)), "")
	row("The library, from the same JSON lines by encoding/json", threeDigits(median(bare)), fixed(median(ours)/median(bare), 2)+"×")
	row("The library, from structs in memory", threeDigits(median(structs)), fixed(median(ours)/median(structs), 2)+"×")
	if median(ours) < parquetShare*median(bare) {
		return errors.New("parquet misses its target")
	}
	return nil
}

type rowWriter = *library.GenericWriter[parquetRow]

func writeParquet(path string, fill func(rowWriter) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := library.NewGenericWriter[parquetRow](file, parquet.Options()...)
	return errors.Join(fill(w), w.Close(), file.Sync(), file.Close())
}

func copyLines(w rowWriter, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines, batch := bufio.NewScanner(bufio.NewReaderSize(file, 256<<10)), make([]parquetRow, 0, 1024)
	for more := true; more; batch = batch[:0] {
		for len(batch) < cap(batch) && more {
			if more = lines.Scan(); more {
				batch = append(batch, parquetRow{})
				err = errors.Join(err, json.Unmarshal(lines.Bytes(), &batch[len(batch)-1]))
			}
		}
		if _, writeErr := w.Write(batch); err != nil || writeErr != nil {
			return errors.Join(err, writeErr)
		}
	}
	return lines.Err()
}
