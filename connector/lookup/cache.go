package lookup

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	maxCached      = 100_000
	maxCachedBytes = 64 << 20
)

// An answer may be read once it is no longer coming.
type answer struct {
	coming sync.WaitGroup
	body   []byte // JSON
	err    error

	expires time.Time // zero while it is coming
	size    int
}

// A cache keeps answers for a while, and lets records share one that is coming.
type cache struct {
	keep time.Duration
	get  func(url string) ([]byte, error)

	mu      sync.Mutex
	answers *simplelru.LRU[string, *answer]
	bytes   int
}

func newCache(keep time.Duration, get func(string) ([]byte, error)) *cache {
	c := &cache{keep: keep, get: get}
	c.answers, _ = simplelru.NewLRU(maxCached, func(_ string, a *answer) { c.bytes -= a.size }) // whose size is positive
	return c
}

// ask does not wait.
func (c *cache) ask(url string) *answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a, ok := c.answers.Get(url); ok && (a.expires.IsZero() || time.Now().Before(a.expires)) {
		return a
	}
	a := &answer{}
	if c.answers.Remove(url); c.keep > 0 {
		c.answers.Add(url, a)
	}
	a.coming.Go(func() {
		a.body, a.err = c.get(url)
		c.settle(url, a)
	})
	return a
}

// settle keeps an answer that has come, unless it is an error.
func (c *cache) settle(url string, a *answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held, _ := c.answers.Peek(url); held != a {
		return
	}
	if a.err != nil {
		c.answers.Remove(url)
		return
	}
	a.expires, a.size = time.Now().Add(c.keep), len(url)+len(a.body)
	for c.bytes += a.size; c.bytes > maxCachedBytes; {
		c.answers.RemoveOldest()
	}
}
