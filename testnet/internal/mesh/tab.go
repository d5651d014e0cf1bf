package mesh

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// TabOptions say how to open a link. Only the name is needed.
type TabOptions struct {
	Name      string // that no other tab of the browser has had
	Cores     int
	Transport string  // webtransport, webrtc-direct or websocket
	Slowdown  float64 // how many times as long its scripts take

	Width, Height int // of the window, in pixels
	Dark          bool
}

// A Tab is a page in a Browser. It starts with a full battery, on charge, and
// has a camera that shows a test pattern.
type Tab struct {
	Name string

	driver *driver
	gone   atomic.Bool
}

// Open opens a link in a new tab. It does not wait for the page to load.
func (b *Browser) Open(ctx context.Context, link string, o TabOptions) (*Tab, error) {
	link, err := o.addTo(link)
	if err != nil {
		return nil, err
	}
	t := &Tab{Name: o.Name, driver: b.driver}
	b.mu.Lock()
	taken := slices.ContainsFunc(b.tabs, func(other *Tab) bool { return other.Name == t.Name })
	if !taken {
		b.tabs = append(b.tabs, t)
	}
	b.mu.Unlock()
	if taken {
		return nil, fmt.Errorf("%s has had a tab named %q already", b.Name, t.Name)
	}
	return t, t.do(ctx, "open", link, map[string]any{"width": cmp.Or(o.Width, 800), "height": cmp.Or(o.Height, 600), "dark": o.Dark})
}

func (o TabOptions) addTo(link string) (string, error) {
	u, err := url.Parse(link)
	if err != nil {
		return "", err
	}
	query := u.Query()
	query.Set("name", o.Name)
	if o.Cores > 0 {
		query.Set("cores", strconv.Itoa(o.Cores))
	}
	if o.Transport != "" {
		query.Set("transport", o.Transport)
	}
	if o.Slowdown > 0 {
		query.Set("slowdown", fmt.Sprint(o.Slowdown))
	}
	u.RawQuery = query.Encode()
	return u.String(), nil
}

func (t *Tab) do(ctx context.Context, verb string, args ...any) error {
	return t.driver.ask(ctx, nil, t.Name, verb, args...)
}

// Close closes the tab as a visitor does.
func (t *Tab) Close(ctx context.Context) error {
	t.gone.Store(true)
	return t.do(ctx, "close")
}

// Kill ends the processes of the page and its workers with no warning.
func (t *Tab) Kill(ctx context.Context) error {
	t.gone.Store(true)
	return t.do(ctx, "kill")
}

// Freeze stops the processes of the page and its workers. The browser keeps
// their connections open. Until Thaw, to freeze or kill another tab of the same
// browser takes 15 s, since Chromium waits for this one when asked for processes.
func (t *Tab) Freeze(ctx context.Context) error { return t.do(ctx, "freeze") }

// Thaw undoes Freeze.
func (t *Tab) Thaw(ctx context.Context) error { return t.do(ctx, "thaw") }

// Reload reloads the page. It does not wait for it to load.
func (t *Tab) Reload(ctx context.Context) error { return t.do(ctx, "reload") }

// Click waits until a CSS selector finds something that can be clicked, and clicks it.
func (t *Tab) Click(ctx context.Context, selector string) error { return t.do(ctx, "click", selector) }

// Fill replaces the text of a field or an editor. Like Click, it sees into shadow roots.
func (t *Tab) Fill(ctx context.Context, selector, text string) error {
	return t.do(ctx, "fill", selector, text)
}

// Select chooses the option of a <select> that has a value.
func (t *Tab) Select(ctx context.Context, selector, value string) error {
	return t.do(ctx, "select", selector, value)
}

// Press gives something the focus, and presses a key, such as Enter.
func (t *Tab) Press(ctx context.Context, selector, key string) error {
	return t.do(ctx, "press", selector, key)
}

// Evaluate awaits a JavaScript expression in the page, and decodes its JSON into
// result, unless that is nil.
func (t *Tab) Evaluate(ctx context.Context, expression string, result any) error {
	return t.driver.ask(ctx, result, t.Name, "evaluate", expression)
}

// Text returns the visible text of all that a CSS selector finds now, a line each.
func (t *Tab) Text(ctx context.Context, selector string) (string, error) {
	var texts []string
	if err := t.Evaluate(ctx, fmt.Sprintf("[...document.querySelectorAll(%q)].map((e) => e.innerText)", selector), &texts); err != nil {
		return "", err
	}
	if len(texts) == 0 {
		return "", fmt.Errorf("%s has no %s", t.Name, selector)
	}
	return strings.Join(texts, "\n"), nil
}

// AwaitText waits until a CSS selector finds something, with some words in it.
func (t *Tab) AwaitText(ctx context.Context, selector, words string) error {
	return Await(ctx, func() error {
		text, err := t.Text(ctx, selector)
		if err == nil && !strings.Contains(text, words) {
			return fmt.Errorf("%s of %s says %q, and not %q", selector, t.Name, text, words)
		}
		return err
	})
}

// SetBattery sets what navigator.getBattery reports, which only a secure page has.
func (t *Tab) SetBattery(ctx context.Context, percent float64, charging bool) error {
	return t.do(ctx, "battery", percent, charging)
}

// Move gives the tab a motion sensor, which reads this acceleration, in m/s²
// with gravity, until the next call. Only a secure page can read it.
func (t *Tab) Move(ctx context.Context, x, y, z float64) error { return t.do(ctx, "move", x, y, z) }
