package wire

import (
	"reflect"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/wlsp2p/wlsp2p/internal/record"
)

func TestRecordsSurviveTheWire(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var offset uint64
		text := rapid.SampledFrom([]string{"", "errors", `{"path":"a"}`})
		records := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) record.Record {
			return record.Record{
				Data: rapid.SliceOfN(rapid.Byte(), 1, 9).Draw(t, "data"), Offset: rapid.Uint64Max(1<<40).Draw(t, "step"),
				Time: rapid.Int64().Draw(t, "time"), Port: text.Draw(t, "port"), Meta: text.Draw(t, "meta"),
			}
		}), 1, 20).Draw(t, "records")
		for i := range records {
			offset += records[i].Offset
			records[i].Offset = offset
		}
		arrived := new(Records)
		if err := proto.Unmarshal(Encode(Pack(records)), arrived); err != nil {
			t.Fatal(err)
		}
		if got, err := arrived.Unpack(); err != nil || !reflect.DeepEqual(got, records) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func FuzzUnpack(f *testing.F) {
	f.Add(Encode(Pack([]record.Record{{Data: []byte("1"), Offset: 3}, {Data: []byte("{}"), Offset: 4, Port: "bad"}})))
	f.Fuzz(func(t *testing.T, data []byte) {
		p := new(Records)
		if proto.Unmarshal(data, p) != nil {
			return
		}
		records, _ := p.Unpack()
		for i := 1; i < len(records); i++ {
			if records[i].Offset < records[i-1].Offset {
				t.Fatal("the offsets fall")
			}
		}
	})
}

func TestWhichListingIsTheTruth(t *testing.T) {
	rising := []*Listing{
		{Life: 1, CreatedMs: 9, Incarnation: "younger", Era: 5, Term: 9, Revision: 99},
		{Life: 1, CreatedMs: 1, Term: 1, Revision: 7},
		{Life: 1, CreatedMs: 1, Term: 2, Revision: 7},
		{Life: 1, CreatedMs: 1, Term: 2, Revision: 8},
		{Life: 1, CreatedMs: 1, Era: 1, Term: 1, Revision: 2},
		{Life: 2, CreatedMs: 50},
	}
	for i := 1; i < len(rising); i++ {
		if rising[i].Compare(rising[i-1]) <= 0 || rising[i-1].Compare(rising[i]) >= 0 {
			t.Errorf("%v does not outrank %v", rising[i], rising[i-1])
		}
	}
}
