// Package p2p makes a program a daemon of a closed peer-to-peer mesh: it founds or
// joins one, keeps a directory of the members, and lets actors on different
// daemons reach each other. Browser tabs join as guests, through /p2p on any daemon.
//
// It promises that:
//
//   - Only members take part. A stranger gets no gossip and no protocol but admission.
//   - No peer is special. Any host can admit, any admin can invite and revoke, and
//     the founder may disappear for good.
//   - A closed connection shows in the directory at once, the silence of a peer that shares
//     work in a second, and any death within five. Members that can reach each other, or a
//     common host, find each other again.
//   - A daemon's links and idle traffic do not grow with the mesh.
//   - The sender of every message from another peer is authenticated.
//   - A secret is in no gossip. It reaches only admins and the daemons that may use
//     it, sealed to each.
//   - Nobody is contacted but members and the daemons that an invite lists. A daemon that
//     misses a member also looks for it on its own LAN.
//
// Delivery is best effort. Everything is logged through ipfs/go-log, libp2p's own
// output included, and normal operation prints nothing at its default level.
package p2p
