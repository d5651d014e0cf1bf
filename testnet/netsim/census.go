package netsim

// How many links each daemon holds. This follows p2p/internal/link.

import "time"

// lingerFor is how long a link is held after its last mail.
const lingerFor = 10 * time.Second

// A census counts links, whichever end wants them. Its slices are by node.
type census struct {
	reasons  []map[int]int // to hold the link, by its other end
	measured [][]string
	most     []int
}

// countLinks begins a census. Mail from before is not in it.
func (w *world) countLinks() {
	w.census = &census{reasons: make([]map[int]int, w.nodes), measured: make([][]string, w.nodes), most: make([]int, w.nodes)}
	for node := range w.nodes {
		w.census.reasons[node] = map[int]int{}
	}
	for node, d := range w.daemons {
		w.hold(node, d.Near())
	}
}

// count adds a reason to hold a link, or takes one away.
func (c *census) count(a, b, change int) {
	for _, ends := range [][2]int{{a, b}, {b, a}} {
		held := c.reasons[ends[0]]
		if held[ends[1]] += change; held[ends[1]] == 0 || a == b {
			delete(held, ends[1])
		}
		c.most[ends[0]] = max(c.most[ends[0]], len(held)+ringNeighbours)
	}
}

// hold counts the links that a daemon measures, in place of the last.
func (w *world) hold(node int, near []string) {
	if c := w.census; c != nil {
		for _, id := range c.measured[node] {
			c.count(node, w.node[id], -1)
		}
		for _, id := range near {
			c.count(node, w.node[id], 1)
		}
		c.measured[node] = near
	}
}

// linger counts the link that some mail has taken.
func (w *world) linger(from, to int) {
	if c := w.census; c != nil {
		c.count(from, to, 1)
		w.at(w.now.Add(lingerFor), func() { c.count(from, to, -1) })
	}
}
