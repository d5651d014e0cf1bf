package mapping

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// chain returns a source on site 0, some operators, and a sink on site 1. Each
// vertex after the source is sent the next of bytes.
func chain(sites int, way func(from, to int) Way, bytes ...float64) (*Problem, Mapping) {
	p := &Problem{Sites: slices.Repeat([]Site{{Cores: 1, Relays: true}}, sites), Way: way, Worth: Utility(1)}
	m := Mapping{At: append([]int{0}, slices.Repeat([]int{1}, len(bytes))...)}
	for v := range m.At {
		vertex := Vertex{Fits: slices.Repeat([]Fit{{Allowed: v > 0 && v < len(bytes), Most: 1}}, sites)}
		if v > 0 {
			vertex.Inputs = []Input{{v - 1, bytes[v-1]}}
		}
		p.Vertices = append(p.Vertices, vertex)
	}
	return p, m
}

func uniform(delay, bandwidth float64) func(int, int) Way {
	return func(int, int) Way { return Way{Delay: delay, Bandwidth: bandwidth} }
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestAScoreByHand(t *testing.T) {
	p, m := chain(3, uniform(0.1, 100), 150, 50, 50)
	m.At = []int{0, 2, 0, 2}
	p.Vertices[1].Fits[2] = Fit{Cores: 0.75, Most: 1, Service: 0.05}
	p.Vertices[3].Fits[2] = Fit{Cores: 0.5, Most: 1}
	p.Vertices[2].Commits, p.Leader, p.Quorum = true, 1, 0.05
	// Three crossings, a commit there and back, a quorum and a service. Both edges from 0 to 2 share a link.
	s := p.Score(m)
	if !near(s.Delay, 0.6) || !near(s.Network, 0.55) || !near(s.Bandwidth, 0.5) || !near(s.CPU, 0.8) || !near(s.Utility, 0.4*0.4*0.5) {
		t.Errorf("%+v", s)
	}
}

func TestTheDelayIsThatOfTheCriticalPath(t *testing.T) {
	p, m := chain(3, func(from, to int) Way { return Way{Delay: 0.1 * float64(from+to), Bandwidth: 1} }, 0, 0)
	p.Vertices[1].Inputs, p.Vertices[2].Inputs, m.At = nil, []Input{{From: 0}, {From: 1}}, []int{0, 2, 1}
	if s, path := p.Score(m), p.Path(m); !near(s.Delay, 0.3) || !slices.Equal(path, []int{1, 2}) {
		t.Errorf("%v by %v", s.Delay, path)
	}
}

func TestFiltersGoBeforeAThinLinkAndExpansionsBehindIt(t *testing.T) {
	for _, effort := range []int{1000, 60} {
		p, start := chain(5, uniform(0.01, 100), 1000, 2000, 10, 500)
		if m, exhaustive := p.Search(start, effort); !slices.Equal(m.At, []int{0, 0, 0, 1, 1}) || exhaustive != (effort == 1000) {
			t.Errorf("with an effort of %d: %v, %v", effort, m, exhaustive)
		}
	}
}

func TestAQueueCountsOnlyAgainstTheLoadThatCausedIt(t *testing.T) {
	p, start := chain(2, func(int, int) Way { return Way{Delay: 0.01, Bandwidth: 1000, Queue: 2, Traffic: 1000} }, 1000, 10)
	if m, _ := p.Search(start, 100); p.Score(start).Utility != 0 || !near(p.Score(m).Delay, 0.01) {
		t.Errorf("%+v becomes %+v", p.Score(start), p.Score(m))
	}
}

func TestARelayIsUsedOnlyForAClearGain(t *testing.T) {
	for direct, want := range map[Way]int{
		{Delay: 0.2, Bandwidth: 100}: 1, {Delay: 0.021, Bandwidth: 100}: 0, {Delay: 0.001, Bandwidth: 1}: 1, {Delay: 5, Bandwidth: 100}: 1,
	} {
		p, start := chain(3, func(from, to int) Way {
			if from+to == 1 {
				return direct
			}
			return Way{Delay: 0.01, Bandwidth: 100}
		}, 10)
		if m, _ := p.Search(start, 100); len(m.Relays) != want || want == 1 && m.Relays[0] != (Relay{0, 1, 2}) {
			t.Errorf("beside %+v it chooses %v", direct, m.Relays)
		}
	}
}

func TestAGraphWithNothingToMoveIsReplannedWithARelay(t *testing.T) {
	p, start := chain(3, func(from, to int) Way {
		if from+to == 1 {
			return Way{Delay: 0.5, Bandwidth: 100}
		}
		return Way{Delay: 0.01, Bandwidth: 100}
	}, 10)
	if m, _ := p.Replan(start, 100); !slices.Equal(m.At, start.At) || !slices.Equal(m.Relays, []Relay{{A: 0, B: 1, Via: 2}}) {
		t.Errorf("got %v", m)
	}
}

func TestABoundComesBeforeUtility(t *testing.T) {
	p, start := chain(3, func(from, to int) Way { return Way{Delay: 0.05, Bandwidth: float64(100 * (from + to))} }, 10, 10)
	p.MinBandwidth, p.Sites[2].Relays = 150, false
	if m, _ := p.Search(start, 100); m.At[1] != 2 {
		t.Errorf("it chooses %v", m)
	}
}

func TestRankDecidesOnlyWhereTheNetworkDoesNot(t *testing.T) {
	for delay, want := range map[float64]int{0.005: 2, 0.05: 1} {
		p, best := chain(3, uniform(delay, 100), 10, 10)
		p.Worth, p.Vertices[1].Fits[2].Rank = Utility(0.2), 1
		if m := p.Settle(best, 0.02, 100); m.At[1] != want {
			t.Errorf("with links of %v s it chooses %v", delay, m)
		}
	}
}

func drawProblem(r *rand.Rand) (*Problem, Mapping) {
	const sites = 5
	var ways [sites][sites]Way
	for a := range sites {
		for b := range a {
			ways[a][b] = Way{Delay: 0.05 * r.Float64(), Bandwidth: 200 * r.Float64()}
			ways[b][a] = ways[a][b]
		}
	}
	bytes := make([]float64, 5)
	for i := range bytes {
		bytes[i] = 150 * r.Float64()
	}
	p, start := chain(sites, func(from, to int) Way { return ways[from][to] }, bytes...)
	for v := 1; v < len(bytes); v++ {
		cores := 0.6 * r.Float64()
		for site := range sites {
			p.Vertices[v].Fits[site] = Fit{Allowed: r.IntN(5) > 0 || site == start.At[v], Cores: cores, Most: 1, Rank: r.Float64()}
		}
	}
	p.Vertices[2].Group, p.Vertices[3].Group, start.At[2], p.Vertices[2].Fits[0].Allowed = 1, 1, 0, true
	return p, start
}

func TestNoSearchBreaksAConstraintOrLosesUtility(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		p, start := drawProblem(rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0)))
		best, _ := p.Search(start, rapid.IntRange(1, 700).Draw(r, "effort"))
		settled := p.Settle(best, 0.02, 100)
		for _, m := range []Mapping{best, settled} {
			for v, site := range m.At {
				if site != start.At[v] && !p.Vertices[v].Fits[site].Allowed || m.At[2] == m.At[3] {
					r.Fatalf("%v becomes %v", start, m)
				}
			}
		}
		if p.Score(start).Better(p.Score(best)) {
			r.Fatalf("%v is worse than %v", best, start)
		}
	})
}

func TestABoundedSearchComesCloseToTheOptimum(t *testing.T) {
	var found, optimum float64
	for seed := range uint64(200) {
		p, start := drawProblem(rand.New(rand.NewPCG(seed, 0)))
		for i := range p.Sites {
			p.Sites[i].Relays = false
		}
		bounded, _ := p.Search(start, 200)
		best, exhaustive := p.Search(start, 625)
		if !exhaustive || p.Score(bounded).Better(p.Score(best)) {
			t.Fatalf("seed %d: %v beats the optimum, %v", seed, bounded, best)
		}
		found, optimum = found+p.Score(bounded).Utility, optimum+p.Score(best).Utility
	}
	if found < 0.95*optimum {
		t.Errorf("it finds %.1f%% of the optimum", 100*found/optimum)
	}
}

func TestRelaysThatHelpOnlyTogetherAreFound(t *testing.T) {
	// Two sources, on 0 and 2, are equally far from the sink on 1, and close to it by way of 3.
	p, _ := chain(4, func(from, to int) Way {
		if max(from, to) == 3 {
			return Way{Delay: 0.01, Bandwidth: 100}
		}
		return Way{Delay: 0.2, Bandwidth: 100}
	}, 1, 1, 1)
	p.Vertices[1] = p.Vertices[0]
	p.Vertices[2].Inputs, p.Vertices[2].Fits[3].Allowed = []Input{{0, 1}, {1, 1}}, false
	if m, _ := p.Search(Mapping{At: []int{0, 2, 1, 1}}, 100); len(m.Relays) != 2 || !near(p.Score(m).Delay, 0.02) {
		t.Errorf("it chooses %v", m)
	}
}

func TestRankKeepsNoVertexOnABadLinkBesideTheCriticalPath(t *testing.T) {
	p, best := chain(4, func(from, to int) Way {
		return Way{Delay: []float64{2: 0.03, 0.1, 0.1}[max(from, to, 1)+1], Bandwidth: 1e6}
	}, 100, 100, 100)
	p.Vertices[1].Inputs, p.Vertices[1].Fits = nil, []Fit{3: {Service: 1}} // a second source, whose path is the longest
	p.Vertices[2].Inputs, p.Vertices[3].Inputs = []Input{{0, 100}}, []Input{{1, 1}, {2, 100}}
	p.Worth, p.Vertices[2].Fits[2].Rank, best.At[1] = Utility(3), 1, 3
	if m := p.Settle(best, 0.02, 100); m.At[2] != 1 {
		t.Errorf("it chooses %v", m)
	}
}

func TestWithRoomForAllAPlanIsAsQuickAsAnyMapping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const sites = 6
		var delays [sites][sites]float64
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for a := range sites {
			for b := range a {
				delays[a][b] = 0.1 * r.Float64()
				delays[b][a] = delays[a][b]
			}
		}
		p, start := chain(sites, func(from, to int) Way { return Way{Delay: delays[from][to], Bandwidth: 100} }, 1, 1, 1)
		p.Vertices[0].Fits[0].Allowed, p.Vertices[3].Fits[1].Allowed = true, true
		best, _ := p.Search(start, 1000)
		if plan := p.Plans([]int{0, 1, 2, 3, 4, 5})[0]; p.Score(plan).Delay > p.Score(best).Delay+1e-5 {
			t.Fatalf("%v is slower than %v", plan, best)
		}
	})
}

func TestAPlanKeepsClonesApartAndRelaysOffSitesThatHaveNone(t *testing.T) {
	p, start := chain(4, func(from, to int) Way {
		if from == 3 || to == 3 {
			return Way{Delay: 0.001, Bandwidth: 100}
		}
		return Way{Delay: 0.1, Bandwidth: 100}
	}, 1, 1, 1)
	p.Vertices[0].Fits[0].Allowed, p.Vertices[3].Fits[1].Allowed = true, true
	p.Vertices[1].Group, p.Vertices[2].Group, p.Sites[3].Relays, start.At[1] = 1, 1, false, 2
	if m, _ := p.Replan(start, 0); m.At[1] == m.At[2] || slices.ContainsFunc(m.Relays, func(r Relay) bool { return r.Via == 3 }) {
		t.Errorf("it chooses %v", m)
	}
}

func TestRelaysAreWorthTheCPUThatTheyBringWithinReach(t *testing.T) {
	short := Score{Utility: 0.75, Delay: 0.07, Bandwidth: 1, CPU: 0.75}
	if !worthRelaying(Score{Utility: 1, Delay: 0.07, Bandwidth: 1, CPU: 1}, short) || worthRelaying(short, short) {
		t.Error("only the mapping that has its CPU should be")
	}
}

func TestSitesAreOrderedByTheQuickestWayThroughThem(t *testing.T) {
	// 0 reaches 1 quickly by way of both 3 and 4, and of neither alone.
	p, m := chain(5, func(from, to int) Way {
		if pair := [2]int{min(from, to), max(from, to)}; pair == [2]int{0, 3} || pair == [2]int{3, 4} || pair == [2]int{1, 4} {
			return Way{Delay: 0.01}
		} else if from == 2 || to == 2 {
			return Way{Delay: 0.05}
		}
		return Way{Delay: 0.3}
	}, 1)
	if got := p.OnTheWay(m); len(got) != 3 || got[2] != 2 {
		t.Errorf("got %v", got)
	}
}

func TestSitesBehindAGoodRelayComeAfterTheNextGoodOne(t *testing.T) {
	// 3 hangs off 2. The way through it is shorter than that through 4, which is nearer to the source.
	delays := [][]float64{{0, 0.3, 0.05, 0.06, 0.01}, {0.3, 0, 0.05, 0.06, 0.2}, {0.05, 0.05, 0, 0.01, 0.3}, {0.06, 0.06, 0.01, 0, 0.3}, {0.01, 0.2, 0.3, 0.3, 0}}
	p, m := chain(5, func(from, to int) Way { return Way{Delay: delays[from][to]} }, 1)
	if got := p.OnTheWay(m); !slices.Equal(got, []int{2, 4, 3}) {
		t.Errorf("got %v", got)
	}
}

func TestRelaysThatEachGainLittleAreNotAllDropped(t *testing.T) {
	const relay = 5 // saves 3 ms of about 400 on each of four edges, which is 1% of the utility
	p, m := chain(6, func(from, to int) Way {
		if from == relay || to == relay {
			return Way{Delay: 0.0485, Bandwidth: 100}
		}
		return Way{Delay: 0.1, Bandwidth: 100}
	}, 1, 1, 1, 1)
	m.At = []int{0, 1, 2, 3, 4}
	for site := range 4 {
		m.Relays = append(m.Relays, Relay{site, site + 1, relay})
	}
	pruned := p.prune(m)
	if share := p.Score(pruned).Utility / p.Score(m).Utility; share < 1-relayGain || len(pruned.Relays) == 4 {
		t.Errorf("%v has %.3f of the utility", pruned.Relays, share)
	}
}
