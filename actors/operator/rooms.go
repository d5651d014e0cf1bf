package operator

import "sync"

// Rooms divides a daemon's memory for keyed state among its instances. Each may take what the
// others leave. Once it is all taken, those that want more than an even share get even shares.
type Rooms struct {
	mu    sync.Mutex
	total int
	used  int
	rooms map[*room]bool
}

// NewRooms returns Rooms of so many bytes in all.
func NewRooms(total int) *Rooms { return &Rooms{total: total, rooms: map[*room]bool{}} }

// A room is one instance's part.
type room struct {
	*Rooms
	taken int
	wake  func() // makes the instance ask again
	woken bool
}

// ask is told how many bytes the instance takes, and returns how many it may.
func (r *room) ask(taken int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rooms[r] = true
	r.used, r.taken, r.woken = r.used+taken-r.taken, taken, false
	left := r.total - (r.used - taken)
	if taken <= left {
		return left
	}
	share := r.evenShare()
	for other := range r.rooms {
		// With some slack, or two that are at their shares would wake each other for every job.
		if other != r && taken <= share && other.taken > share+share/8 && !other.woken {
			other.woken = true
			other.wake()
		}
	}
	return max(left, share)
}

// evenShare divides what the small rooms leave among the others.
func (rs *Rooms) evenShare() int {
	rest, large := rs.total, 0
	for r := range rs.rooms {
		if r.taken < rs.total/len(rs.rooms)/2 {
			rest -= r.taken
		} else {
			large++
		}
	}
	return rest / max(large, 1)
}

func (r *room) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.used, r.taken = r.used-r.taken, 0
	delete(r.rooms, r)
}
