// Package wire holds the messages that peers exchange and that ledgers store,
// generated from the .proto files beside it.
//
// Stored data uses these messages too, so a field's number and meaning never
// change. Delivery is best effort: any message may be lost, repeated or
// overtaken, and each protocol repeats what it needs.
package wire

//go:generate npx --no-install buf generate

import "google.golang.org/protobuf/proto"

// MaxMessage is the size of the largest message between daemons, in bytes.
const MaxMessage = 96 << 20

// MaxNumber is the most that a tab can hold exactly, even as the difference of two.
const MaxNumber = 1<<52 - 1

// An Address names an actor on a peer.
type Address struct {
	Peer  string // peer id
	Actor string
}

// Mail is a message that a step function wants sent.
type Mail struct {
	To   Address
	Body any
}

// A Class of messages has a queue and a stream of its own between two peers,
// so that it never waits behind another.
type Class uint8

// The classes.
const (
	ClassControl Class = iota // small and urgent
	ClassLedger               // commits, Raft entries, state and code
	ClassData                 // batches
)

// ClassOf returns the class that m travels in.
func ClassOf(m proto.Message) Class {
	if c, ok := m.(interface{ class() Class }); ok {
		return c.class()
	}
	return ClassControl
}

// Encode marshals a message that this program built or has parsed, which
// cannot fail. Equal messages give equal bytes.
func Encode(m proto.Message) []byte {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		panic(err)
	}
	return data
}
