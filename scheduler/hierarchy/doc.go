// Package hierarchy has the rules by which daemons cluster by the quality of their links, and
// their coordinators again, level upon level. This is the network partitioning of the paper on
// utility-driven stream management (§2.3). The protocol that applies the rules is in
// actors/coordinator/cluster.
//
// [Distance] turns a link into one number, and [Distances] holds those within a cluster. Its methods
// say how a cluster splits ([Distances.Halves], [Distances.Island]), which clusters merge
// ([Distances.Merger]), and who should coordinate ([Distances.Centre]). [Summarize] and [Combine]
// say what the peers beneath a coordinator could run. The Sound functions check another daemon's
// message; one that fails is dropped.
package hierarchy
