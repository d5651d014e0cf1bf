package wire

import "encoding/binary"

const timerBytes = 8

// TimerPlace spells where a key's timer stands among all. Places sort by time, and then by key.
func TimerPlace(timer int64, key string) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(timer)^1<<63), key...)
}

// TimerAt undoes TimerPlace. The time of anything too short to be a place is 0.
func TimerAt(place []byte) (timer int64, key string) {
	if len(place) < timerBytes {
		return 0, ""
	}
	return int64(binary.BigEndian.Uint64(place) ^ 1<<63), string(place[timerBytes:])
}
