// Package scheduler decides which peers should run an operator, and which should keep a ledger.
//
// [Decide] is a pure function from a [Snapshot] to [Changes] and their reasons. It reads no clock
// and sends nothing. A snapshot has three parts, which are kept apart:
//
//   - the [Situation]: the time, the graph, the plan and the peers;
//   - the [Measurements]: rates made from instances' meters, and a network view made from link reports;
//   - the [Memory]: cool-downs, streaks, exclusions and the like, which Decide returns anew.
//
// A [Controller] holds the last two between decisions.
//
// Decide joins the algorithms of two papers: Web Liquid Streams (WLS), and the one on
// utility-driven stream management (UD). It filters the peers, ranks those that are left, maps the
// graph for the highest utility, and adapts that mapping as load and links change.
//
//	WLS §4.1     deployment constraints         filter.Unfit, filter.StandingOf
//	WLS §4.2     ranking function, Eq. (1)      rank.Weigh, rank.Of
//	WLS Alg. 1   peer ranking                   judge.go, then request.choose
//	WLS Alg. 2   migration decision             place.go, with request.reluctance; adaptation.upgrade
//	WLS §4.3     disconnection recovery         place.go, which replaces a peer that is lost
//	WLS §4.4     elastic parallelism            adaptation.clone and retire, from a load.Workload
//	UD §2.3      network partitioning           hierarchy; network.View is what a topology sees of it
//	UD §3, §4.1  utility formula                mapping.Utility, mapping.Problem.Score
//	UD §4.2      self-configuration             configure.go, optimize.Descent, mapping.Problem.Search
//	UD §4.3      self-optimization              remap.go, optimize.Descent.Assess
//	UD §4.3.1    threshold approach             optimize: trigger.go, budget.go
//	UD §4.3.2    constraint violation approach  the same two files
//
// Imports run one way. This package imports internal/optimize, which imports load, network and
// mapping. load imports rank, which imports filter; network imports hierarchy, which imports mapping.
package scheduler
