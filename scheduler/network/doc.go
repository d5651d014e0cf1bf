// Package network is what a topology knows of the links between peers. It decides nothing.
//
// [Subscriptions] say which daemons are asked about which links and clusters. Their answers are kept
// as [Reports], and [NewView] combines those into a [View]. A view gives the delay and the available
// bandwidth between any two peers, which the utility formula needs (the utility paper's §3). Where
// nobody has measured a link, it estimates along the hierarchy of coordinators (§2.3).
package network
