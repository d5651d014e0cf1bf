// Package load measures how busy stages and peers are. It decides nothing.
//
// [Gauges] turn instances' meters into rates. A [Reading] of them gives each stage's [Workload], from
// which the scheduler clones and retires (Web Liquid Streams §4.4), and its [Profile]. [Demands] follows
// the profiles through the graph, to the data rate of each edge that the utility paper's §4.1 takes as given.
// [Outside] smooths what other programs use of each peer. [Assign] divides a stage by its peers' strength.
package load
