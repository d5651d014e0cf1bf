// Package discovery lets daemons that have lost each other meet again on their LAN, whatever
// addresses they have now. Only a daemon that misses a member sends or listens.
//
// A beacon is one UDP packet to a multicast group that no router passes on:
//
//	nonce (8 bytes) | the sender's IP address (16) | its TCP port (2) | 32 tags of 8 bytes
//
// Each tag is for one missing member. It is an HMAC-SHA256 of what comes before the tags, keyed by the
// sender's credential and that member's, which only members are shown. Spare tags are random. So to
// anybody else a beacon names no mesh and no peer, and two beacons have only the address in common.
// A beacon only leads to a dial, in which the daemon must still prove its key.
package discovery

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"slices"
)

const (
	nonceSize  = 8
	headSize   = nonceSize + 16 + 2
	tagSize    = 8
	maxTags    = 32
	beaconSize = headSize + maxTags*tagSize
)

func tag(head, from, to []byte) []byte {
	mac := hmac.New(sha256.New, slices.Concat([]byte("wlsp2p beacon"), from, to))
	mac.Write(head)
	return mac.Sum(nil)[:tagSize]
}

// encode returns a beacon from a daemon at an address, for the first of some members. All are given by their credentials.
func encode(at netip.AddrPort, from []byte, to [][]byte) []byte {
	beacon, ip := make([]byte, beaconSize), at.Addr().As16()
	rand.Read(beacon)
	copy(beacon[nonceSize:], ip[:])
	binary.BigEndian.PutUint16(beacon[headSize-2:], at.Port())
	for i, member := range to[:min(len(to), maxTags)] {
		copy(beacon[headSize+i*tagSize:], tag(beacon[:headSize], from, member))
	}
	return beacon
}

// decode returns the address in a beacon, if that is from one member and for another.
func decode(beacon, from, to []byte) (at netip.AddrPort, ok bool) {
	if len(beacon) != beaconSize {
		return at, false
	}
	want := tag(beacon[:headSize], from, to)
	for got := range slices.Chunk(beacon[headSize:], tagSize) {
		ok = ok || hmac.Equal(got, want)
	}
	ip := netip.AddrFrom16([16]byte(beacon[nonceSize:]))
	return netip.AddrPortFrom(ip.Unmap(), binary.BigEndian.Uint16(beacon[headSize-2:])), ok
}
