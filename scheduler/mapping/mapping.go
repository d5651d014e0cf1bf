// Package mapping searches for the placement of a graph on a network that has the highest utility.
//
// It holds the arithmetic of the paper on utility-driven stream management: [Utility] is the formula
// of §4.1, which [Problem.Score] applies to the whole graph's critical path, and [Problem.Search] is
// what one coordinator does in the self-configuration of §4.2. [Problem.Settle] then lets rank choose
// among mappings that are about as good.
//
// It deals in numbers, not peers: a Problem has vertices that use CPU, edges
// that carry bytes, and sites with ways between them. A Score is what one Mapping
// of vertices to sites gives. Times are in seconds, and rates are for each second.
package mapping

import (
	"math"
	"slices"
)

// A Problem is a graph and a network. Its methods are for one goroutine.
type Problem struct {
	Vertices []Vertex // each after all that it reads
	Sites    []Site
	Way      func(from, to int) Way

	Leader int     // the site that takes commits
	Quorum float64 // how long it waits for other keepers

	// Worth gives the utility of a delay, and of the ratios of bandwidth and CPU.
	Worth func(delay, bandwidth, cpu float64) float64
	// A mapping that keeps these bounds beats any that does not. Zero is none.
	MaxDelay, MinBandwidth float64

	scratch
}

// scratch lets a score allocate nothing.
type scratch struct {
	links   []link
	ends    []uint64  // of each link, packed for a quick search
	hops    []int     // the link of each hop in the order of the vertices, or -1 within a site
	cores   []float64 // in use, by site
	arrival []arrival // by vertex
}

// A Vertex is a stage, or one clone of it.
type Vertex struct {
	Inputs  []Input
	Fits    []Fit   // by site
	Group   int     // unless it is 0, the vertices that have it need a site each
	Commits bool    // its output goes by way of the leader
	Output  float64 // bytes
}

// An Input is an edge.
type Input struct {
	From  int
	Bytes float64
}

// A Fit is how a vertex would do on a site.
type Fit struct {
	Allowed bool
	Cores   float64 // that it needs
	Most    float64 // cores that it can use
	Service float64 // the time of one record
	Rank    float64
}

// A Site is a peer, or stands for a cluster of them.
type Site struct {
	Cores  float64 // that are available
	Relays bool
}

// A Way is the network from one site to another.
type Way struct {
	Delay     float64
	Bandwidth float64 // that is available; +Inf if unknown

	// Queue is the further delay that has been seen behind so much Traffic of our own.
	Queue, Traffic float64
}

// Unreachable is the delay of a way that does not exist.
const Unreachable = 60.0

// Cut reports whether nothing gets through.
func (w Way) Cut() bool { return w.Delay >= Unreachable }

// A Mapping gives each vertex a site.
type Mapping struct {
	At     []int
	Relays []Relay
}

// A Relay takes all between two sites by way of a third.
type Relay struct{ A, B, Via int }

func (r Relay) joins(a, b int) bool { return r.A == a && r.B == b || r.A == b && r.B == a }

// Clone returns a mapping that shares nothing with m.
func (m Mapping) Clone() Mapping { return Mapping{slices.Clone(m.At), slices.Clone(m.Relays)} }

// Utility is the default worth of a mapping at priority 1, which is nothing from
// a delay of horizon on.
func Utility(horizon float64) func(delay, bandwidth, cpu float64) float64 {
	return func(delay, bandwidth, cpu float64) float64 {
		left := math.Max(0, 1-delay/horizon)
		return left * left * math.Min(bandwidth, cpu)
	}
}
