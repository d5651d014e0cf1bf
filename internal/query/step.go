package query

// A Step is one operator of a compiled query. Its JSON is stored in ledgers.
type Step struct{}

// Check returns an error unless s can be run.
func (s *Step) Check() error { return nil }

// String says in one line what s does, in the words of the query.
func (s *Step) String() string { return "" }

// Shape is the same for two keyed steps if one can go on with the other's state and output.
func (s *Step) Shape() string { return "" }

// Timed reports whether s needs watermarks. Its keys' timers are then in event time.
func (s *Step) Timed() bool { return false }

// Impure reports whether s may answer the same record in two ways.
func (s *Step) Impure() bool { return false }

// Tables names the inputs of s that must be read to their end before any other.
func (s *Step) Tables() []string { return nil }

// A Selection is the part of a stream that a reader needs. The zero one is all of it.
type Selection struct {
	Filter []string `json:"filter,omitempty"` // conditions that all hold, in canonical form, sorted
	Fields []string `json:"fields,omitempty"` // top-level, sorted; none is every one
}
