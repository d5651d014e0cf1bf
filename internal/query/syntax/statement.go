// The tree of a statement. Each field named At is an offset in its text.

package syntax

import "slices"

// A Query is one SELECT. A UNION is a Query that selects all from a Source.
type Query struct {
	Distinct bool
	Items    []Item
	Sources  []Source
	Unnests  []Unnest
	Within   *Span
	Where    *Expr
	GroupBy  []*Expr
	Having   *Expr
	Qualify  *Expr
	OrderBy  []*Expr // each a Sort
	Limit    *Limit

	// Its windows have a Size and a Slide, or a Gap, or a number of Rows.
	Size, Slide *Span
	Gap         *Span
	Rows        int64

	Final  bool  // EMIT FINAL
	Every  *Span // EMIT EVERY
	EmitAt int
}

// Windowed reports whether q has a WINDOW.
func (q *Query) Windowed() bool { return q.Size != nil || q.Gap != nil || q.Rows > 0 }

// An Item is one entry after STREAM.
type Item struct {
	Expr    *Expr
	Alias   string
	Exclude []*Expr // of a Star
	Text    string  // as it was written
	At      int
}

// A Source is what stands after FROM or JOIN. It is the stream of that Name, unless
// it has a Query, a Union or a Match.
type Source struct {
	Name   string
	Query  *Query // the same for each use of a name from WITH
	Union  []*Query
	ByName bool // of a Union
	Match  *Match

	Alias            string
	Left, Full, AsOf bool // a FULL JOIN is also Left
	On               *Expr
	At               int
}

// An Unnest gives a row for each element of an array.
type Unnest struct {
	Array              *Expr
	Alias, Name, Index string // as in AS alias(name, index); only Name is always set
	Left               bool
	On                 *Expr
}

// A Span is a length of time.
type Span struct {
	Ms     int64
	Months int64 // in place of Ms
	At     int
}

// A Limit is LIMIT and OFFSET.
type Limit struct{ Count, Offset int64 }

// Streams returns the names of the streams that q reads, each once.
func (q *Query) Streams() (names []string) {
	seen := map[*Query]bool{}
	var visit func(sources ...Source)
	visit = func(sources ...Source) {
		for _, s := range sources {
			switch {
			case s.Match != nil:
				visit(s.Match.Input)
			case s.Query == nil && s.Union == nil && !slices.Contains(names, s.Name):
				names = append(names, s.Name)
			}
			for _, inner := range append(s.Union, s.Query) {
				if inner != nil && !seen[inner] {
					seen[inner] = true
					visit(inner.Sources...)
				}
			}
		}
	}
	visit(q.Sources...)
	return names
}
