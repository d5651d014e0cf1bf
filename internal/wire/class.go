package wire

import "google.golang.org/protobuf/proto"

func (*Batch) class() Class  { return ClassData }
func (*Sample) class() Class { return ClassData }

func (*Delivery) class() Class { return ClassData }

// A probe asks about the batches before it, so it must not overtake them.
func (*Probe) class() Class { return ClassData }

// Nor may a probe overtake its commit.
func (*CommitProbe) class() Class { return ClassLedger }

// Relayed mail keeps the class of its body.
func (r *Relayed) class() Class {
	if body := r.NewBody(); body != nil {
		return ClassOf(body)
	}
	return ClassControl
}

// NewBody returns an empty message of r's type, or nil if that is not one that is relayed.
func (r *Relayed) NewBody() proto.Message {
	for _, m := range []proto.Message{(*Batch)(nil), (*Ack)(nil), (*Receipt)(nil), (*Probe)(nil), (*Timing)(nil)} {
		if string(proto.MessageName(m)) == r.Type {
			return m.ProtoReflect().New().Interface()
		}
	}
	return nil
}

func (*Commit) class() Class       { return ClassLedger }
func (*Parcel) class() Class       { return ClassLedger }
func (*Retrieved) class() Class    { return ClassLedger }
func (*Grant) class() Class        { return ClassLedger }
func (*Page) class() Class         { return ClassLedger }
func (*Code) class() Class         { return ClassLedger }
func (*Sources) class() Class      { return ClassLedger }
func (*Redeploy) class() Class     { return ClassLedger }
func (*RaftMessage) class() Class  { return ClassLedger }
func (*RejectsPage) class() Class  { return ClassLedger }
func (*TakeRejects) class() Class  { return ClassLedger }
func (*EndSession) class() Class   { return ClassLedger }
func (*SnapshotPage) class() Class { return ClassLedger }
