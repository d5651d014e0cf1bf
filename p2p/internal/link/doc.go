// Package link keeps authenticated connections to those members of a mesh that
// a daemon needs, and keeps everybody else out.
//
// A new connection can do two things: ask to join, and open a link. Any other
// stream waits until the connection is a link, and a connection that does not
// become one is closed after a few seconds.
//
// The side that dialled opens a link with a wire.LinkHello, and the other side
// answers in kind. Both may dial at once, so the peer with the lower id picks the
// connection to keep, and says so with its first heartbeat. From then on each side
// sends a wire.Roster as a heartbeat, at the pace that package liveness sets, and
// at once with news that must not be missed. Heartbeats also measure the link.
//
// A daemon keeps links to its neighbours, and to the peers named to Keep. It dials any
// other when there is mail for it, and lets the link go when there has been none for a while.
//
// Two daemons that cannot dial each other link through a relay, and replace that
// link by a direct one when they can.
//
// Peers that speak different versions of the protocol refuse each other, at admission
// and at every link.
//
// A link belongs to one run of one peer. It ends when its connection closes,
// when the peer stays silent, and when either side stops being a member.
//
// A tab always dials. It opens its link with a wire.TabHello, which admits it too,
// and answers each wire.TabNews with a wire.TabBeat. Daemons tell the mesh which
// tabs they are linked to, so that any of them can reach any tab.
//
// [Net] assembles the parts. Each of these uses only those before it:
//
//   - [Table] holds the current links, and who is alive.
//   - [Prober] measures them.
//   - relays runs libp2p's circuit relay and hole punching over them.
//   - [Tabs] speaks to tabs.
//   - [Membership] changes the roster, and gives each daemon a dialer.
//   - daemonLinks speaks to daemons.
//   - dialer connects to them.
//   - heartbeat does the periodic work.
//
// Connections come from package transport, and package admission decides who may join.
package link
