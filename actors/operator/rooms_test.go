package operator

import "testing"

func TestAnIdleInstanceIsWokenToShareItsRoom(t *testing.T) {
	rooms, woken := NewRooms(1000), 0
	first, second := &room{Rooms: rooms, wake: func() { woken++ }}, &room{Rooms: rooms}
	if got := first.ask(990); got != 1000 {
		t.Errorf("alone it may take %d", got)
	}
	if got := second.ask(300); got != 500 || woken != 1 {
		t.Errorf("the second may take %d, and the first was woken %d times", got, woken)
	}
	if got := first.ask(990); got != 700 {
		t.Errorf("the first may keep %d", got)
	}
	if first.leave(); second.ask(300) != 1000 {
		t.Error("the room of an instance that has ended is still taken")
	}
}
