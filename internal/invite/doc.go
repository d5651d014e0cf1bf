// Package invite makes and checks invites, and the credentials that members
// get in exchange for them. It uses no network and no clock.
//
// A mesh is named by a hash of its founder's key. An invite is a key pair of
// its own, signed by an admin together with a role, labels and an expiry.
// Joining takes two more signatures: the bearer signs its own key with the
// invite's, and the daemon that admits it, its sponsor, countersigns with the
// time. Appended to the issuer's credential, these make the new member's.
//
// It promises that:
//
//   - A credential can be checked with nothing but the mesh's id.
//   - Only admins issue invites, so no chain grants more than its issuer has.
//   - A credential holds only the public half of each invite, and admits nobody.
//   - A signature made for one purpose or mesh is worthless for another.
//
// A valid credential shows where a peer's role came from. Whether the peer is
// still a member, and whether its sponsor was one, depends on what has happened
// since, and is for the caller to judge.
//
// As text, an invite is "wls1" and then, in unpadded URL-safe base64, a
// wire.Invitation followed by its big-endian CRC-32. It names its issuer by key
// and leaves the issuer's credential to the sponsor, so it does not grow with
// the chain.
package invite
