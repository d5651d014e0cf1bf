package api

// UtilityDetail is what a topology's placement is worth, and what that follows from.
type UtilityDetail struct {
	Now           float64 `json:"now"`
	Best          float64 `json:"best"` // of the mappings that are known
	Priority      float64 `json:"priority"`
	PriorityCause string  `json:"priority_cause"`
	DelayMs       float64 `json:"delay_ms"`   // along the critical path
	HorizonMs     float64 `json:"horizon_ms"` // the delay at which it is worth nothing; 0 under a user's formula
	Bandwidth     float64 `json:"bandwidth"`  // capacity over demand on the tightest link, up to 1
	CPU           float64 `json:"cpu"`        // likewise on the tightest peer

	Path    []string `json:"path"` // the critical one, as OPERATOR@PEER
	Why     string   `json:"why"`
	Moves   []string `json:"moves"` // that would make it the best
	Relays  []string `json:"relays"`
	Budgets []Budget `json:"budgets"`
}

// A Budget is one coordinator's part of what `reconfigure:` allows.
type Budget struct {
	Coordinator string   `json:"coordinator"`
	Operators   []string `json:"operators"`
	Unit        string   `json:"unit"` // utility or ms
	Allowed     float64  `json:"allowed"`
	Used        float64  `json:"used"`
}

// A Profile is what has been measured of an operator.
type Profile struct {
	Rate   float64 `json:"rate"`    // records a second that it is to handle, or a source to make
	CostUs float64 `json:"cost_us"` // of one record, on a core of speed 1
	Ratio  float64 `json:"ratio"`   // bytes out for each byte in; 0 for a source
}
