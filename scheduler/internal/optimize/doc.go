// Package optimize holds the algorithms of the paper on utility-driven stream management.
//
//	§3, §4.1  the utility formula          utility.go, and mapping.Utility
//	§4.2      self-configuration           descend.go: a Descent maps a graph down the hierarchy
//	§4.3      self-optimization            trigger.go: Descent.Assess says whether to map anew
//	§4.3.1    the threshold approach       trigger.go, and budget.go for each coordinator's share
//	§4.3.2    constraint violation         the same two files
//
// A [Model] describes a topology as a graph with demands. With some sites to choose from it becomes
// a problem of package mapping, which does the arithmetic and the search. Beyond the paper are
// the shortlist in a large mesh (shortlist.go, scout.go, finds.go), reservations (reserve.go), and the
// check of a move that rank or load suggests (movecheck.go).
//
// A descent may outlast many decisions while it waits for link reports. Each decision takes its
// own copy with [Descent.Resume], and changes only that and the copies in its [Env].
package optimize
