package connector

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/topology"
)

func FuzzSecretsKeepTheirMeaningAndAreRedacted(f *testing.F) {
	for _, secret := range []string{"hunter2", "p@ss/w#rd?&= %41", "q\"uo\\te\n", "ünï:côde+"} {
		f.Add(secret)
	}
	f.Fuzz(func(t *testing.T, secret string) {
		secret = "Z" + secret + "Z" // so that none of it is in the text around it
		spec := topology.Remote{URL: "postgres://u:${S}@h/db?x=${S}", Token: "${S}", Headers: map[string]string{"A": "$${S} ${S}"}}
		got, secrets, lacks := Resolve(spec, func(string) string { return secret })
		u, err := url.Parse(got.URL)
		if err != nil || lacks != nil {
			t.Fatal(err, lacks)
		}
		if password, _ := u.User.Password(); password != secret || u.Host != "h" || u.Query().Get("x") != secret || got.Headers["A"] != "${S} "+secret {
			t.Errorf("it resolves to %+v", got)
		}
		if spec.Headers["A"] != "$${S} ${S}" {
			t.Error("the value has entered the topology")
		}
		text := fmt.Sprintf("%s, %s, %q, %s, %s", got.URL, u, got.Token, url.QueryEscape(secret), url.PathEscape(secret))
		if shown := secrets.Redact(text); strings.Contains(shown, "Z") {
			t.Errorf("%s is shown as %s", text, shown)
		}
	})
}

func TestPasswordsInsideURLsAreRedacted(t *testing.T) {
	env := map[string]string{"DB": "postgres://u:s%40cret@h/db", "HOOK": "https://h/T0/s@cret"}
	for _, text := range []string{"${DB}", "${HOOK}", "mqtt://u:s@cret@h", "nats://s%40cret@h", "postgres://h/db?a=1&password=s%40cret"} {
		got, secrets, _ := Resolve(topology.Remote{URL: text}, func(name string) string { return env[name] })
		_, path, _ := strings.Cut(got.URL, "://h")
		if shown := secrets.Redact(got.URL + " " + path); strings.Contains(shown, "cret") {
			t.Errorf("%s is shown as %s", text, shown)
		}
	}
	if _, _, lacks := Resolve(topology.Remote{URL: "${DB}", Token: "${B}${A}"}, func(name string) string { return env[name] }); !slices.Equal(lacks, []string{"A", "B"}) {
		t.Errorf("it lacks %v", lacks)
	}
}

func FuzzDecodeGivesOnlyValidRecords(f *testing.F) {
	for _, payload := range []string{"\uFEFF{\n \"a\": 1\n}", "1\r\n\n2", "\xff", "", "[1,\r2]"} {
		f.Add([]byte(payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, format := range []string{topology.FormatJSON, topology.FormatJSONL, topology.FormatLines} {
			records, err := Decode(format, payload, "")
			if err != nil {
				records = []record.Record{Skipped(err, payload, "")}
			}
			for _, r := range records {
				if err := record.Validate(r.Data); err != nil || strings.ContainsAny(string(r.Data), "\r\n") {
					t.Errorf("as %s it gives %q: %v", format, r.Data, err)
				}
			}
		}
	})
}

func TestAMessageCannotOutgrowACommit(t *testing.T) {
	env := Env{Spec: &topology.Connector{Format: topology.FormatLines}, SkipErrors: true}
	for name, m := range map[string]Message{
		"escapes":    env.Parse("t", []byte(strings.Repeat(strings.Repeat("\x01", 1<<20)+"\n", 6)), nil),
		"long topic": env.Parse(strings.Repeat("t", 65535), []byte("1"), nil),
	} {
		if r := m.Records[0]; len(m.Records) != 1 || r.Port != record.ErrorsPort || len(r.Meta) > 2*maxTopic {
			t.Errorf("%s: it gives %d records of %d bytes, with a meta of %d", name, len(m.Records), record.Size(m.Records), len(r.Meta))
		}
	}
}

type receiverFunc func(context.Context, *Queue) error

func (f receiverFunc) Receive(ctx context.Context, in *Queue) error { return f(ctx, in) }

func connect(t *testing.T, env Env, r Receiver) *Queue {
	env.Spec = &topology.Connector{Format: topology.FormatJSON}
	in := NewQueue(t.Context(), env, r)
	in.Open(nil, 0)
	t.Cleanup(func() { in.Close() })
	return in
}

func TestAPayloadThatCannotBeReadFollowsOnError(t *testing.T) {
	for skip, want := range map[bool]string{false: "1 record, acks [0]", true: "4 record, acks [0 1 2 3]"} {
		synctest.Test(t, func(t *testing.T) {
			var acks []int
			in := connect(t, Env{SkipErrors: skip}, receiverFunc(func(ctx context.Context, in *Queue) error {
				for n, payload := range []string{"1", "{oops", "\xff", "2"} {
					_ = in.Take(ctx, "a/b", []byte(payload), func() { acks = append(acks, n) })
				}
				<-ctx.Done()
				return nil
			}))
			synctest.Wait()
			chunk, err := in.Read(t.Context(), 100)
			if err != nil || acks != nil || chunk.Records[0].Meta != `{"topic":"a/b"}` {
				t.Fatal(chunk, err, acks)
			}
			in.Acknowledge(1)
			if got := fmt.Sprint(len(chunk.Records), " record, acks ", acks); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			if !skip {
				if _, err := in.Read(t.Context(), 100); err == nil || !strings.Contains(err.Error(), "{oops") {
					t.Errorf("the next read gives %v", err)
				}
			}
		})
	}
}

func TestAnOfferIsTakenOnlyWhileTheInstanceReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := NewQueue(t.Context(), Env{}, nil)
		message := func(data string) Message { return Message{Records: []record.Record{{Data: []byte(data)}}} }
		if in.Offer(t.Context(), message("1")) {
			t.Error("an offer is taken under backpressure")
		}
		go in.Offer(t.Context(), message("2"))
		if chunk, _ := in.Read(t.Context(), 10); len(chunk.Records) != 1 || string(chunk.Records[0].Data) != "2" {
			t.Errorf("it reads %v", chunk)
		}
	})
}

func TestASourceThatCannotCommitDoesNotConnectAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connections := make(chan bool, 1000)
		in := connect(t, Env{}, Wary(receiverFunc(func(ctx context.Context, in *Queue) error {
			connections <- true
			return errors.Join(in.Take(ctx, "t", []byte("1"), nil), errors.New("thrown out"))
		})))
		if _, err := in.Read(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
		if time.Sleep(time.Hour); len(connections) != 1 {
			t.Errorf("it has connected %d times", len(connections))
		}
		in.Acknowledge(1)
		if time.Sleep(time.Second); len(connections) == 1 {
			t.Error("it does not connect after its commit")
		}
	})
}

// A table is a Transactor that does to each commit what its fault says.
type table struct {
	rows     []string
	progress string
	commits  int
	fault    func(items []Item) (stored bool, err error)
}

func (d *table) Claim(context.Context, Fence) (string, error) { return d.progress, nil }
func (d *table) Close() error                                 { return nil }

func (d *table) Commit(_ context.Context, _ Fence, items []Item, progress string) error {
	d.commits++
	stored, err := d.fault(items)
	for _, it := range items {
		if stored {
			d.rows, d.progress = append(d.rows, string(it.Data)), progress
		}
	}
	return err
}

func (d *table) write(t *testing.T, env Env, n int) work.Written {
	records, places := make([]record.Record, n), make([]work.Place, n)
	for i := range n {
		records[i].Data, places[i] = fmt.Append(nil, i), work.Place{Lane: "in", Offset: uint64(i / 2), Index: uint64(i % 2)}
	}
	env.Health = NewHealth(func(string, error) {}, nil)
	return NewBatcher(env, Once(env, d)).Write(t.Context(), records, places)
}

func TestACommitWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &table{fault: func([]Item) (bool, error) { return true, errors.New("the connection is lost") }}
		if w := d.write(t, Env{}, 2*MaxItems+1); w.Left != 0 || len(d.rows) != 2*MaxItems+1 || d.commits != 3 {
			t.Errorf("after %d commits it has %d rows: %+v", d.commits, len(d.rows), w)
		}
	})
}

func TestARefusedRecordIsFoundAndFollowsOnError(t *testing.T) {
	d := &table{fault: func(items []Item) (bool, error) {
		if slices.ContainsFunc(items, func(it Item) bool { return string(it.Data) == "77" }) {
			return false, Rejected(errors.New("a constraint"))
		}
		return true, nil
	}}
	synctest.Test(t, func(t *testing.T) {
		if w := d.write(t, Env{}, 100); len(d.rows) != 77 || w.Left != 23 || !strings.Contains(w.Failure, "a constraint (on record 77)") {
			t.Errorf("it has %d rows: %+v", len(d.rows), w)
		}
		if w := d.write(t, Env{SkipErrors: true}, 100); len(d.rows) != 77 || w.Left != 22 || len(w.Refused) != 1 || len(w.Logs) != 1 {
			t.Errorf("under skip it should stop behind the record, until that is committed, and has %d rows: %+v", len(d.rows), w)
		}
	})
}

func TestARefusalIsReportedOnceAndBeforeTheRestOfItsOffsetIsWritten(t *testing.T) {
	d := &table{fault: func(items []Item) (bool, error) {
		if slices.ContainsFunc(items, func(it Item) bool { return string(it.Data) == "bad" }) {
			return false, Rejected(errors.New("a constraint"))
		}
		return true, nil
	}}
	write := func(checkpoint []byte) work.Written { // by a new instance
		env := Env{SkipErrors: true, Health: NewHealth(func(string, error) {}, nil)}
		o := NewBatcher(env, Once(env, d))
		if err := o.Open(t.Context(), checkpoint); err != nil {
			t.Fatal(err)
		}
		records := []record.Record{{Data: []byte("bad")}, {Data: []byte("its twin")}, {Data: []byte("the next")}}
		return o.Write(t.Context(), records, []work.Place{{Lane: "in"}, {Lane: "in", Index: 1}, {Lane: "in", Offset: 1}})
	}
	write(nil) // whose reject is lost in a crash
	w := write(nil)
	if len(w.Refused) != 1 || len(d.rows) != 0 {
		t.Fatalf("it has the rows %q: %+v", d.rows, w)
	}
	if w = write(w.Checkpoint); len(w.Refused) != 0 || w.Left != 0 || w.Checkpoint != nil || len(d.rows) != 2 {
		t.Errorf("after the reject's commit it has the rows %q: %+v", d.rows, w)
	}
}

func TestRetriesBackOffAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, began := &table{fault: func([]Item) (bool, error) { return false, errors.New("it is down") }}, time.Now()
		w := d.write(t, Env{Retry: &topology.Retry{For: time.Hour}}, 1)
		if took := time.Since(began); took < time.Hour || took > time.Hour+longestPause || d.commits > 800 || !strings.Contains(w.Failure, "it is down; gave up") {
			t.Errorf("after %d tries in %v of virtual time: %+v", d.commits, took, w)
		}
	})
}

// Servers keep these, so a later release must give the same.
func TestAnIDNeverChanges(t *testing.T) {
	o := NewBatcher(Env{Incarnation: "x", Operator: "out"}, nil)
	if got := o.id(work.Place{Lane: "in/0@0.0", Offset: 7, Index: 1}); got != "8324130ce6282c26b39631607b043d11" {
		t.Errorf("the id is %s", got)
	}
}
