// Package link keeps one authenticated connection to every other member
// of a mesh, and keeps everybody else out.
//
// A new connection can do two things: ask to join, and open a link. Any other
// stream waits until the connection is a link, and a connection that does not
// become one is closed after a few seconds.
//
// The side that dialled opens a link with a wire.LinkHello and its roster, and
// the other side answers in kind. Both may dial at once, so the peer with the
// lower id picks the connection to keep, and says so with its first heartbeat.
// From then on each side sends a wire.Roster twice a second (once, if the peer
// is far and the link idle), as a heartbeat, and
// at once with news that must not be missed. Heartbeats also measure the link.
//
// Two daemons that cannot dial each other have a host carry their connection, and
// replace it by a direct one when they can.
//
// Peers that speak different versions of the protocol refuse each other, at admission
// and at every link.
//
// A link belongs to one run of one peer. It ends when its connection closes,
// when the peer falls silent, and when either side stops being a member.
//
// A tab always dials. It opens its link with a wire.TabHello, which admits it too,
// and answers each wire.TabNews with a wire.TabBeat. Daemons tell each other which
// tabs they are linked to, so that any of them can reach any tab.
//
// [Net] assembles the parts. Each of these uses only those before it:
//
//   - [Table] holds the current links.
//   - [Prober] measures them.
//   - circuits carries links between daemons that cannot dial each other.
//   - [Tabs] speaks to tabs.
//   - [Membership] changes the roster, and says which daemons to dial.
//   - daemonLinks speaks to daemons.
//   - dialer connects to them.
//   - heartbeat does the periodic work.
//
// Connections come from package transport, and package admission decides who may join.
package link
