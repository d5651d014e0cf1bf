package replica

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/golang/snappy"
	"google.golang.org/protobuf/proto"

	"github.com/wlsp2p/wlsp2p/internal/ledger"
	"github.com/wlsp2p/wlsp2p/internal/wire"
)

// A Disk is a store whose writes take effect together, at Commit.
type Disk interface {
	ledger.Store
	// Commit returns the first error that any call has met. Without sync, a
	// crash may forget this commit and those after it, but no part of one.
	Commit(sync bool) error
	// Rollback forgets the writes since the last Commit, and releases every frozen view.
	Rollback()
	// Freeze returns the store as of the last Commit, until release is called.
	Freeze() (view ledger.Reader, release func())
	// Reclaim says that much of a range is deleted by the next Commit, and that its room is wanted back.
	Reclaim(from, to []byte)
	// Purge follows a Commit, and leaves nothing in the store's files that has been deleted or
	// overwritten. It cannot be done while a view is frozen.
	Purge() (done bool, err error)
}

// format is the version of the layout below, and of the messages stored in it.
// In format 2 no deploy is stored with secrets written out, ledgers have rejects, patches and an
// index of timers and may be stopped, and logs are compressed.
const format = 2

// The keys of a store.
//
//	format                    the format, in decimal
//	purge                     present until the store has been purged
//	c/ NAME                   Listing
//	g/ INCARNATION            Replica
//	l/ INCARNATION / INDEX    an entry of the Raft log, which may be compressed
//	p/ INCARNATION / ID       Parcel, likewise
//	s/ INCARNATION / SLOT ... the keys of a ledger
//	w/ INCARNATION            when a mirror's copy was last vouched for, as a varint of Unix milliseconds
const (
	formatKey     = "format"
	purgeKey      = "purge"
	listingPrefix = "c/"
	replicaPrefix = "g/"
	parcelPrefix  = "p/"
)

func logPrefix(incarnation string) []byte { return []byte("l/" + incarnation + "/") }

func logKey(incarnation string, index uint64) []byte {
	return binary.BigEndian.AppendUint64(logPrefix(incarnation), index)
}

func wholeKey(incarnation string) []byte { return []byte("w/" + incarnation) }

func slotsPrefix(incarnation string) []byte { return []byte("s/" + incarnation + "/") }

func slotPrefix(incarnation string, slot uint32) []byte {
	return fmt.Append(slotsPrefix(incarnation), slot)
}

// load checks the format, and reads the catalog and the groups.
func (k *Keeper) load() error {
	stored := k.disk.Get([]byte(formatKey))
	found, err := strconv.Atoi(string(stored))
	switch {
	case stored != nil && err != nil:
		return fmt.Errorf("%w: its format reads %q", ledger.ErrDamaged, stored)
	case found > format:
		return fmt.Errorf("the store has format %d, and this wlsp2p reads up to %d; run a newer wlsp2p", found, format)
	case found < format:
		k.disk.Set([]byte(formatKey), []byte(strconv.Itoa(format)))
	}
	if found == 1 || k.disk.Get([]byte(purgeKey)) != nil { // of the ledgers that it has dropped
		k.purgeSoon()
	}

	k.catalog = catalog{listings: map[string]*wire.Listing{}, unsynced: map[string]bool{}}
	for _, l := range readAll[wire.Listing](k, []byte(listingPrefix)) {
		k.catalog.listings[l.Name] = l
		k.tell(ledger.Listed{New: l})
	}
	for _, r := range readAll[wire.Replica](k, []byte(replicaPrefix)) {
		switch {
		case r.Dropped:
			k.dropped[r.Incarnation] = r
		case found == 1: // its log may have any deploy since its first
			r.Exposed = true
			k.startGroup(r)
		default:
			k.openGroup(r)
		}
	}
	k.loadShelves()
	return k.err
}

// message is a pointer to a T that is one.
type message[T any] interface {
	*T
	proto.Message
}

// readEach yields the messages under a prefix.
func readEach[T any, M message[T]](k *Keeper, prefix []byte) iter.Seq[M] {
	return func(yield func(M) bool) {
		from, to := ledger.Range(prefix)
		k.disk.Scan(from, to, func(key, value []byte) bool {
			m := M(new(T))
			if err := decode(value, m); err != nil {
				k.fail(fmt.Errorf("key %q: %w", key, err))
				return false
			}
			return yield(m)
		})
	}
}

// readAll is readEach for a caller that writes to the disk as it goes through them.
func readAll[T any, M message[T]](k *Keeper, prefix []byte) []M {
	return slices.Collect(readEach[T, M](k, prefix))
}

// compressed begins a value that is a block of Snappy. No message begins with it.
const compressed = 0

// deflate compresses a parcel, or an entry of a log. Records are alike, so it usually comes to a quarter.
func (k *Keeper) deflate(value []byte) []byte {
	if !k.limits.Compress {
		return value
	}
	packed := make([]byte, 1+snappy.MaxEncodedLen(len(value)))
	if packed = packed[:1+len(snappy.Encode(packed[1:], value))]; len(packed) < len(value) {
		return packed
	}
	return value
}

func decode(value []byte, m proto.Message) (err error) {
	if len(value) > 0 && value[0] == compressed {
		if value, err = snappy.Decode(nil, value[1:]); err != nil {
			return err
		}
	}
	return proto.Unmarshal(value, m)
}

// A slot is the part of a store that holds one ledger.
type slot struct {
	store  ledger.Store
	prefix []byte
}

func (s slot) key(key []byte) []byte { return slices.Concat(s.prefix, key) }

func (s slot) Get(key []byte) []byte       { return s.store.Get(s.key(key)) }
func (s slot) Set(key, value []byte)       { s.store.Set(s.key(key), value) }
func (s slot) Delete(key []byte)           { s.store.Delete(s.key(key)) }
func (s slot) DeleteRange(from, to []byte) { s.store.DeleteRange(s.key(from), s.key(to)) }
func (s slot) clear()                      { s.store.DeleteRange(ledger.Range(s.prefix)) }

func (s slot) Scan(from, to []byte, visit func(key, value []byte) bool) {
	s.store.Scan(s.key(from), s.key(to), func(key, value []byte) bool { return visit(key[len(s.prefix):], value) })
}
