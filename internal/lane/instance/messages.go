package instance

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/plan"
	"github.com/wlsp2p/wlsp2p/internal/query/eventtime"
	"github.com/wlsp2p/wlsp2p/internal/record"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// Effects are what a step wants done.
type Effects struct {
	Mail  []wire.Mail
	Tasks []Task
}

// A Task is slow work, on a script or a connector. Its outcome comes back as a
// message: the one named below, or Failed.
type Task interface{ task() }

// The tasks.
type (
	// Prepare starts a script or claims a connector's file, and changes
	// nothing outside. Waiting may come before its Prepared.
	Prepare struct{ Code []byte }
	// Open resumes a source or sink: Opened.
	Open struct {
		Checkpoint []byte
		Taken      uint64      // the records that a source has committed in all, errors included
		Clock      *wire.Clock // of a source that works out its own watermark, at that checkpoint

		State map[string][]byte // the keys of a sink that rolls files
	}
	// Read reads from a source: a work.Chunk, or Exhausted.
	Read struct {
		Fields []string // if not nil, its records need have no others
	}
	// Acknowledge tells a network source that the first so many of its chunks
	// are committed: Acknowledged. It overlaps with Read.
	Acknowledge struct{ Chunks uint64 }
	// Write writes to a sink, durably: Wrote.
	Write struct {
		Records []record.Record
		Places  []work.Place // parallel to Records, for a network sink
	}
	// Roll has a sink publish what it has written, which is all committed, and close the files
	// that are due, or with All every one that is not yet published: Rolled.
	Roll struct{ All bool }
	// Finish tells a file sink that the whole topology has succeeded: Finished. It may
	// be repeated, also by a later instance, and comes without an Open to one that has
	// nothing left to write, unless it rolls files.
	Finish struct{ Checkpoint []byte }
	// Run runs a script or a lookup: Ran. These tasks overlap.
	Run struct {
		ID  uint64
		Job work.Job
	}
)

func (Prepare) task()     {}
func (Open) task()        {}
func (Read) task()        {}
func (Acknowledge) task() {}
func (Write) task()       {}
func (Roll) task()        {}
func (Finish) task()      {}
func (Run) task()         {}

// The outcomes of tasks.
type (
	// Prepared answers Prepare.
	Prepared struct{}
	// Waiting says why Prepare is taking long.
	Waiting struct{ Reason string }
	// Opened answers Open. It also answers a Write of which nothing may be written
	// until this checkpoint is committed, as when a sink begins a new file.
	Opened struct {
		Checkpoint []byte
		Forecast   *eventtime.Forecast // from the checkpoint on, if its stage Scans
	}
	// Exhausted answers Read at the end of the input.
	Exhausted struct{}
	// Acknowledged answers Acknowledge.
	Acknowledged struct{}
	// Wrote answers Write.
	Wrote work.Written
	// Rolled answers Roll.
	Rolled work.Progress
	// Finished answers Finish.
	Finished struct{}
	// Lacks answers Prepare on a daemon that does not have some variables.
	Lacks struct{ Variables []string }
	// Ran answers Run.
	Ran struct {
		ID     uint64
		Result work.Result
		Took   time.Duration
	}
	// Failed answers any task, and fails the topology.
	Failed struct{ Reason string }
)

// Health says, at any time, that a connector or a lookup works, or why it does not.
type Health struct{ Detail, Problem string }

// Notice is something that a connector has done or found, and that its user should know
// although it goes on. It is logged, shown in the status, and published as an event.
type Notice struct{ Text string }

// Assigned is the first message to an instance, and follows each wire.Assign.
type Assigned struct {
	*plan.Placement
	Supervisor string // peer id
	Term       uint64
	Round      uint64
	Complete   bool // as in wire.Assign
}

// Inquire asks the daemon's peer actor for a topology's *wire.Listing.
type Inquire struct{ Topology string }

// Dismissed is the last message to an instance.
type Dismissed struct {
	// Restarts says that the topology goes on, and has no other instance of the stage yet,
	// as in an update. So the next may well start on this peer.
	Restarts bool
}
