package frame

import (
	"time"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
	"github.com/wlsp2p/wlsp2p/internal/record"
)

// BeatInterval is the time between a worker's Beats.
const BeatInterval = time.Second

// MinLoadTime keeps a tight timeout for records from applying to a module's top
// level, which may have tables to build.
const MinLoadTime = 2 * time.Second

// Window is how many Chunks a source on goja may send beyond those that More has accounted for.
const Window = 8

// Limit tells a worker how much memory it may use.
type Limit struct{ Bytes int64 }

// Switch names the script that the messages after it are about.
type Switch struct{ Script int }

// Unload stops a script, whatever it is doing, and frees its memory.
type Unload struct{}

// More says that so many Chunks have been taken.
type More struct{ Chunks int }

// Load gives a worker a script.
type Load struct {
	Operator, Peer string
	Code           []byte // a bundle
	Params         []byte // JSON, or empty
	SkipErrors     bool
	Timeout        time.Duration
	Source         bool     // Open will follow, and no Job
	Zone           string   // an IANA name; empty is UTC
	Libraries      []string // of package library, to run before the bundle
	VirtualStart   int64    // in Unix milliseconds; 0 for the real clock
}

// Ready says that the module was evaluated.
type Ready struct{}

// Job asks for a Result.
type Job struct {
	work.Job
	Condemned []Fault // calls that ended earlier workers, to be failed without being run
	Announce  bool    // send Begin before each call
}

// Begin names the call that a worker is about to run.
type Begin struct{ Call int }

// Result answers a Job.
type Result struct {
	work.Result
	Elapsed time.Duration
}

// Open starts a source.
type Open struct {
	State []byte // JSON, or empty
}

// Chunk is what a source has emitted and logged.
type Chunk struct {
	Records []record.Record // without Offset and Meta
	Logs    []work.Log
	State   []byte // from which the source resumes after Records
	Ended   bool
}

// Beat shows that a worker is not frozen.
type Beat struct{}

// Rest says that a script on Node is not running, until the next Beat or Begin.
type Rest struct{}

type kind byte

const (
	kindLoad kind = iota + 1
	kindReady
	kindJob
	kindBegin
	kindResult
	kindOpen
	kindChunk
	kindFault
	kindBeat
	kindRest
	kindLimit
	kindSwitch
	kindUnload
	kindMore
)

func (*Load) kind() kind   { return kindLoad }
func (*Ready) kind() kind  { return kindReady }
func (*Job) kind() kind    { return kindJob }
func (*Begin) kind() kind  { return kindBegin }
func (*Result) kind() kind { return kindResult }
func (*Open) kind() kind   { return kindOpen }
func (*Chunk) kind() kind  { return kindChunk }
func (*Fault) kind() kind  { return kindFault }
func (*Beat) kind() kind   { return kindBeat }
func (*Rest) kind() kind   { return kindRest }
func (*Limit) kind() kind  { return kindLimit }
func (*Switch) kind() kind { return kindSwitch }
func (*Unload) kind() kind { return kindUnload }
func (*More) kind() kind   { return kindMore }

// message returns an empty message of kind k, or nil.
func (k kind) message() Message {
	switch k {
	case kindLoad:
		return new(Load)
	case kindReady:
		return new(Ready)
	case kindJob:
		return new(Job)
	case kindBegin:
		return new(Begin)
	case kindResult:
		return new(Result)
	case kindOpen:
		return new(Open)
	case kindChunk:
		return new(Chunk)
	case kindFault:
		return new(Fault)
	case kindBeat:
		return new(Beat)
	case kindRest:
		return new(Rest)
	case kindLimit:
		return new(Limit)
	case kindSwitch:
		return new(Switch)
	case kindUnload:
		return new(Unload)
	case kindMore:
		return new(More)
	}
	return nil
}

func (*Ready) fields(*codec)      {}
func (*Beat) fields(*codec)       {}
func (*Rest) fields(*codec)       {}
func (*Unload) fields(*codec)     {}
func (m *Limit) fields(c *codec)  { integer(c, &m.Bytes) }
func (m *Switch) fields(c *codec) { integer(c, &m.Script) }
func (m *More) fields(c *codec)   { integer(c, &m.Chunks) }
func (m *Begin) fields(c *codec)  { integer(c, &m.Call) }
func (m *Open) fields(c *codec)   { c.bytes(&m.State) }

func (m *Load) fields(c *codec) {
	c.string(&m.Operator)
	c.string(&m.Peer)
	c.bytes(&m.Code)
	c.bytes(&m.Params)
	c.bool(&m.SkipErrors)
	integer(c, &m.Timeout)
	c.bool(&m.Source)
	c.string(&m.Zone)
	list(c, &m.Libraries, c.string)
	c.optional(&m.VirtualStart)
}

func (m *Job) fields(c *codec) {
	integer(c, &m.Hook)
	var input, meta string
	var at int64
	list(c, &m.Calls, func(call *work.Call) {
		c.delta(&call.Time, &at)
		integer(c, &call.Key)
		c.repeated(&call.Input, &input)
		c.repeated(&call.Meta, &meta)
	})
	packed(c, m.Calls, func(call *work.Call) *[]byte { return &call.Data })
	list(c, &m.Keys, c.keyState)
	list(c, &m.Condemned, func(f *Fault) { f.fields(c) })
	c.bool(&m.Announce)
	c.optional(&m.Now)
}

func (m *Result) fields(c *codec) {
	integer(c, &m.Done)
	c.string(&m.Failure)
	var port string
	list(c, &m.Outputs, func(o *work.Output) {
		integer(c, &o.Call)
		c.repeated(&o.Port, &port)
	})
	packed(c, m.Outputs, func(o *work.Output) *[]byte { return &o.Data })
	list(c, &m.Keys, c.keyState)
	list(c, &m.Logs, c.log)
	integer(c, &m.Elapsed)
}

func (m *Chunk) fields(c *codec) {
	var port string
	list(c, &m.Records, func(r *record.Record) {
		integer(c, &r.Time)
		c.repeated(&r.Port, &port)
	})
	packed(c, m.Records, func(r *record.Record) *[]byte { return &r.Data })
	list(c, &m.Logs, c.log)
	c.bytes(&m.State)
	c.bool(&m.Ended)
}

func (m *Fault) fields(c *codec) {
	integer(c, &m.Call)
	c.string(&m.Cause)
	c.string(&m.Where)
}

func (c *codec) keyState(k *work.KeyState) {
	c.string(&k.Key)
	c.bytes(&k.State)
	integer(c, &k.Timer)
}

func (c *codec) log(l *work.Log) {
	c.string(&l.Level)
	c.string(&l.Text)
}
