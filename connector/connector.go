package connector

import (
	"context"
	"errors"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// A connector is made, which claims what it needs and changes nothing; opened, once its instance
// has its last checkpoint from the ledger; used from one goroutine; and closed.

// A Source reads records from outside the mesh.
type Source interface {
	// Open resumes after a checkpoint, or starts when it is empty. It returns
	// the checkpoint of where it now stands.
	Open(checkpoint []byte) ([]byte, error)
	// Read waits for a record, and returns it with those that are ready
	// behind it, up to limit. After the last one it returns io.EOF. A chunk
	// and an error never come together.
	Read(ctx context.Context, limit int) (work.Chunk, error)
	Close() error
}

// A Narrower is a Source that can save work if only some fields of its records are read.
type Narrower interface {
	// Narrow lets the Reads that follow leave out all other fields. With nil they leave out none.
	Narrow(fields []string)
}

// A Sink writes records outside the mesh.
type Sink interface {
	// Open discards what was written after a checkpoint, or starts when it is
	// empty. It returns the checkpoint of where it now stands.
	Open(checkpoint []byte) ([]byte, error)
	// Write returns once the records are durable, with the checkpoint that
	// follows them and any warnings.
	Write(records []record.Record) ([]byte, []work.Log, error)
	Close() error
}

// A Finisher is a Sink that has something to do once the whole topology has succeeded.
type Finisher interface {
	// Finish takes the last checkpoint. It may be called again, and without Open.
	Finish(checkpoint []byte) error
}

// A Roller is a Sink whose abilities say that it Rolls. It has keys in the ledger beside its checkpoint.
type Roller interface {
	// Restore comes before Open.
	Restore(state map[string][]byte)
	// Roll is called when it is due, and only when all that was written is committed. With all,
	// the sink is to publish every record, by this call and those that it then asks for.
	Roll(all bool) error
	// Progress follows each Write and each Roll.
	Progress() work.Progress
}

// ErrCommitFirst comes from a sink's Write with a checkpoint. No record has been
// written: they are to be given again once that checkpoint is committed.
var ErrCommitFirst = errors.New("the checkpoint must be committed first")
