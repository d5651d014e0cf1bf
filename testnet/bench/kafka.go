package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wlsp2p/wlsp2p/connector/testserver/kafkaserver"
	"github.com/wlsp2p/wlsp2p/testnet/internal/mesh"
)

// bareKafkaCommand makes this program the bare library: `in` or `out`, the brokers, and a file.
const bareKafkaCommand = "bare-kafka"

var kafkaTopologies = map[string]string{
	"out": "operators: {in: {source: {type: file, path: %[2]q}}, out: {from: in, sink: {type: kafka, brokers: %[1]q, topic: bench}}}",
	"in":  "operators: {in: {source: {type: kafka, brokers: %q, topic: bench}}, out: {from: in, sink: {type: file, path: %q}}}",
}

// A kafkaRun is the seconds of one program's runs in one direction.
type kafkaRun struct{ wall, cpu []float64 }

// kafka copies a file to a topic and back, by `wlsp2p run` and by franz-go with its defaults.
func (s *session) kafka(ctx context.Context) error {
	var lines bytes.Buffer
	for n := range s.records {
		fmt.Fprintf(&lines, `{"sensor":"s%03d","n":%d,"time":%d,"value":%d.5,"unit":"celsius"}`+"\n", n%1000, n, 1_700_000_000_000+int64(n), n%40)
	}
	if err := os.WriteFile(filepath.Join(s.dir, "kafka-out.jsonl"), lines.Bytes(), 0o600); err != nil {
		return err
	}
	bare, ours := map[string]kafkaRun{}, map[string]kafkaRun{}
	for range s.rounds {
		if err := errors.Join(s.kafkaRound(ctx, true, lines.Bytes(), bare), s.kafkaRound(ctx, false, lines.Bytes(), ours)); err != nil {
			return err
		}
	}
	fmt.Printf("\n%s messages of %d bytes, in 4 partitions of kfake. Median of %d.\n\n", count(s.records), lines.Len()/s.records-1, s.rounds)
	header("Kafka", "franz-go, a second", "wlsp2p run", "franz-go, CPU µs each", "wlsp2p run")
	for _, way := range []string{"in", "out"} {
		b, o, n := bare[way], ours[way], float64(s.records)
		row(way, count(int(n/median(b.wall))), count(int(n/median(o.wall))), threeDigits(median(b.cpu)/n*1e6), threeDigits(median(o.cpu)/n*1e6))
		s.wantAtLeast("Kafka "+way+", against the bare library's rate", median(b.wall)/median(o.wall), 0.7, "×")
	}
	return nil
}

func (s *session) kafkaRound(ctx context.Context, bare bool, lines []byte, runs map[string]kafkaRun) error {
	cluster, err := kafkaserver.New(1, kfake.SeedTopics(4, "bench"))
	if err != nil {
		return err
	}
	defer cluster.Close()
	back := filepath.Join(s.dir, "kafka-in.jsonl")
	defer os.Remove(back)
	for _, way := range []string{"out", "in"} {
		path, topology := filepath.Join(s.dir, "kafka-"+way+".jsonl"), filepath.Join(s.dir, "kafka.yaml")
		if err := os.WriteFile(topology, fmt.Appendf(nil, kafkaTopologies[way], cluster.Brokers(), path), 0o600); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, s.binary, "run", topology)
		if bare {
			cmd = exec.CommandContext(ctx, os.Args[0], bareKafkaCommand, way, cluster.Brokers(), path)
		}
		cmd.Env = append(os.Environ(), "TMPDIR="+s.dir)
		wall, err := timeUntil(ctx, cmd, way == "in", path, int64(len(lines)))
		if err != nil {
			return err
		}
		runs[way] = kafkaRun{append(runs[way].wall, wall.Seconds()), append(runs[way].cpu, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())}
	}
	got, err := os.ReadFile(back)
	sorted := func(text []byte) []string { return slices.Sorted(strings.Lines(string(text))) }
	if err == nil && !slices.Equal(sorted(got), sorted(lines)) {
		err = errors.New("the file that comes back from Kafka does not hold each message once")
	}
	return err
}

// timeUntil runs a command to its end, or if it has none, until a file has a size.
func timeUntil(ctx context.Context, cmd *exec.Cmd, endless bool, path string, size int64) (time.Duration, error) {
	var said bytes.Buffer
	cmd.Stderr = &said
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	var err error
	if endless {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
		defer cancel()
		err = mesh.Await(ctx, func() error {
			if info, err := os.Stat(path); err != nil || info.Size() < size {
				return errors.Join(err, errors.New("the file is not whole"))
			}
			return nil
		})
		defer cmd.Wait()         //nolint:errcheck // it is killed
		defer cmd.Process.Kill() //nolint:errcheck // which fails only if it has ended
	} else if err = cmd.Wait(); err != nil {
		err = fmt.Errorf("%w\n%s", err, &said)
	}
	return time.Since(began), err
}

// bareKafka keeps no position, checks no record, and has no transactions.
func bareKafka(way, brokers, path string) error {
	ctx := context.Background()
	if way == "in" {
		client, err := kgo.NewClient(kgo.SeedBrokers(brokers), kgo.ConsumeTopics("bench"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		if err != nil {
			return err
		}
		file, err := os.Create(path)
		for lines := []byte(nil); err == nil; lines = lines[:0] {
			for m := range client.PollFetches(ctx).RecordsAll() {
				lines = append(append(lines, m.Value...), '\n')
			}
			_, err = file.Write(lines)
		}
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers), kgo.DefaultProduceTopic("bench"))
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		client.Produce(ctx, &kgo.Record{Value: bytes.Clone(lines.Bytes())}, nil)
	}
	return errors.Join(lines.Err(), client.Flush(ctx))
}
